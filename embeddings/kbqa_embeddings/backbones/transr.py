"""TransR (Lin et al. 2015): −‖hM + r − tM‖², in a relation space of its own size."""

import torch
from torch import Tensor

from kbqa_embeddings.backbones.base import Backbone, products, with_one
from kbqa_embeddings.backbones.euclidean import negative_squares, squared_columns
from kbqa_embeddings.recipe import Recipe

MATRIX_SCALE = 0.05
"""A step moves all of a matrix's entries at once, so they move less than a vector's."""


class TransR(Backbone):
    """A relation's row is its translation, then (Mᵀ − I) / MATRIX_SCALE."""

    is_distance = scores_by_relation = True
    identity: Tensor

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.space = recipe.relation_dimension
        self.relation_width = self.space * (1 + self.dimension)
        self.relation_alignment = slice(0, self.space)
        self.register_buffer("identity", torch.eye(self.space, self.dimension), persistent=False)

    def _matrices(self, relations: Tensor) -> Tensor:
        offsets = relations[..., self.space :].reshape(-1, self.space, self.dimension)
        return self.identity + MATRIX_SCALE * offsets

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        return heads @ self._matrices(relations).transpose(1, 2) + relations[..., : self.space]

    def score(self, queries: Tensor, relations: Tensor, keys: Tensor) -> Tensor:
        matrices = self._matrices(relations)
        lengths = squared_columns(products(matrices, keys))
        return negative_squares(queries, queries @ matrices, with_one(keys)) - lengths
