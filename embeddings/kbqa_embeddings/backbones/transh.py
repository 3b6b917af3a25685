"""TransH (Wang et al. 2014): −‖Ph + r − Pt‖, where P projects onto the relation's hyperplane."""

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from kbqa_embeddings.backbones.base import Backbone, dot, products, with_one
from kbqa_embeddings.backbones.euclidean import negative_root, negative_squares
from kbqa_embeddings.recipe import Recipe


class TransH(Backbone):
    """A relation's row is its translation, then the normal of its hyperplane."""

    is_distance = True

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.relation_width = 2 * self.dimension

    def _normals(self, relations: Tensor) -> Tensor:
        return normalize(relations[..., self.dimension :], dim=-1)

    def _project(self, vectors: Tensor, relations: Tensor) -> Tensor:
        normals = self._normals(relations)
        return vectors - dot(vectors, normals) * normals

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        return self._project(heads, relations) + relations[..., : self.dimension]

    def keys(self, tails: Tensor) -> Tensor:
        return with_one(torch.cat([tails, -0.5 * dot(tails, tails)], -1))

    def score(self, queries: Tensor, relations: Tensor, keys: Tensor) -> Tensor:
        # ‖Pt‖² = ‖t‖² − (w·t)²
        along_normals = products(pad(self._normals(relations), (0, 2)), keys)
        unprojected = negative_squares(queries, with_one(self._project(queries, relations)), keys)
        return negative_root(unprojected.add_(along_normals.square()))
