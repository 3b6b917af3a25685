"""TransD (Ji et al. 2015): −‖Mh + r − Mt‖², where M = rp epᵀ + I depends on the relation and the entity."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from kbqa_embeddings.backbones.base import Backbone, dot, products, with_one
from kbqa_embeddings.backbones.euclidean import negative_squares
from kbqa_embeddings.recipe import Recipe


class TransD(Backbone):
    """Each row is a vector, then its projection vector."""

    is_distance = True

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.entity_width = self.relation_width = 2 * self.dimension

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        vectors, projections = heads.split(self.dimension, -1)
        translations, directions = relations.split(self.dimension, -1)
        return vectors + dot(vectors, projections) * directions + translations

    def keys(self, tails: Tensor) -> Tensor:
        vectors, projections = tails.split(self.dimension, -1)
        return with_one(torch.cat([vectors, dot(vectors, projections), -0.5 * dot(vectors, vectors)], -1))

    def score(self, queries: Tensor, relations: Tensor, keys: Tensor) -> Tensor:
        # Mt = t + s rp with s = tp·t, so ‖Mt‖² = ‖t‖² + s (2 rp·t + s ‖rp‖²).
        directions = relations[..., self.dimension :]
        growth = products(pad(torch.cat([2 * directions, dot(directions, directions)], -1), (0, 2)), keys)
        pulled_back = with_one(torch.cat([queries, dot(queries, directions)], -1))
        return negative_squares(queries, pulled_back, keys) - growth * keys[:, self.dimension].to(
            growth.dtype
        )
