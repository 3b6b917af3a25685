"""TuckER (Balažević et al. 2019): a core tensor multiplied by r, h and t."""

import torch
from torch import Tensor, nn

from kbqa_embeddings.backbones.base import Backbone
from kbqa_embeddings.recipe import Recipe


class TuckER(Backbone):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        size = self.dimension
        self.relation_width = recipe.relation_dimension
        self.relation_alignment = slice(0, self.relation_width)
        # Indexed by relation, head and tail. Diagonal slices make it start out as DistMult, which learns fast.
        self.core = nn.Parameter(
            torch.diag_embed(torch.randn(self.relation_width, size)) / self.relation_width**0.5
        )

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        if heads.shape[1] == 1:  # A relation's matrix does not pay for one head.
            return (relations.transpose(1, 2) * heads).flatten(1).unsqueeze(1) @ self.core.flatten(0, 1)
        return heads @ (relations @ self.core.flatten(1)).view(-1, self.dimension, self.dimension)
