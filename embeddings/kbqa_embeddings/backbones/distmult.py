"""DistMult (Yang et al. 2015): ⟨h, r, t⟩."""

from torch import Tensor

from kbqa_embeddings.backbones.base import Backbone


class DistMult(Backbone):
    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        return heads * relations
