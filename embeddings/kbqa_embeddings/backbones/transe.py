"""TransE (Bordes et al. 2013): −‖h + r − t‖, in L2 or L1."""

import torch
from torch import Tensor

from kbqa_embeddings.backbones.base import Backbone, dot, with_one
from kbqa_embeddings.backbones.euclidean import negative_root, negative_squares
from kbqa_embeddings.recipe import Recipe


class TransE(Backbone):
    is_distance = True

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.norm = recipe.norm

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        return heads + relations

    def keys(self, tails: Tensor) -> Tensor:
        return tails if self.norm == 1 else with_one(torch.cat([tails, -0.5 * dot(tails, tails)], -1))

    def score(self, queries: Tensor, relations: Tensor, keys: Tensor) -> Tensor:
        if self.norm == 2:
            return negative_root(negative_squares(queries, with_one(queries), keys))
        if torch.jit.is_tracing():  # The ONNX exporter turns every cdist into L2.
            return -(queries.unsqueeze(2) - keys).abs().sum(-1)
        return -torch.cdist(queries.flatten(0, 1), keys, p=1).view(*queries.shape[:2], -1)
