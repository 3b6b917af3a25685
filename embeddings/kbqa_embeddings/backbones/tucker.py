"""TuckER (Balažević et al. 2019): a core tensor multiplied by r, h and t."""

import torch
from torch import Tensor, nn

from kbqa_embeddings.backbones.base import Backbone, drop
from kbqa_embeddings.recipe import Recipe


class TuckER(Backbone):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        size, self.feature_dropout = self.dimension, recipe.feature_dropout
        self.relation_width = recipe.relation_dimension
        self.relation_alignment = slice(0, self.relation_width)
        # Indexed by relation, head and tail. It starts out as DistMult, which learns fast.
        self.core = nn.Parameter(
            torch.diag_embed(torch.randn(self.relation_width, size)) / self.relation_width**0.5
        )

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        rate = self.feature_dropout * self.training
        if heads.shape[1] == 1 and not rate:  # A relation's matrix does not pay for one head.
            return (relations.transpose(1, 2) * heads).flatten(1).unsqueeze(1) @ self.core.flatten(0, 1)
        matrices = drop(relations @ self.core.flatten(1), rate)
        return heads @ matrices.view(-1, self.dimension, self.dimension)
