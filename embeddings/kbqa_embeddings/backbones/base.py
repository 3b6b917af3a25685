"""What a backbone is: a query made of head and relation, scored against a block of entities."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from kbqa_embeddings.recipe import Recipe


class Backbone(nn.Module):
    """Works on rows, never on ids. A row holds all the parameters of one entity or one directed relation.

    Examples come in G groups of n that share a relation, and N is the number of candidate tails.
    Higher scores are better. Rows start near zero, so a factor that should start at one is stored less one.
    """

    is_distance: ClassVar[bool] = False
    """Scores are never positive, so the logistic losses add the margin to them."""
    scores_by_relation: ClassVar[bool] = False
    """`score` has much to do for each relation, so ranking keeps a relation's queries together."""
    needs_float32: ClassVar[bool] = False

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.dimension = self.entity_width = self.relation_width = recipe.dimension
        # The columns that a question aligns with.
        self.entity_alignment = self.relation_alignment = slice(0, recipe.dimension)
        # Both kinds of row start with this many columns that stand for a point of the Poincaré ball.
        self.ball_width = 0

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        """(G, n, entity_width), (G, 1, relation_width) -> (G, n, k): where the tail should be."""
        raise NotImplementedError

    def keys(self, tails: Tensor) -> Tensor:
        """(N, entity_width) -> (N, any): the work on candidates that no query has a part in."""
        return tails

    def score(self, queries: Tensor, relations: Tensor, keys: Tensor) -> Tensor:
        """(G, n, k), (G, 1, relation_width), (N, any) -> (G, n, N)."""
        return products(queries, keys)

    def magnitudes(self, rows: Tensor) -> Tensor:
        """For each column, the size of the factor that it belongs to. N3 penalises their cubes."""
        return rows.abs()

    def forward(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        """(B, entity_width), (B, relation_width), (N, entity_width) -> (B, N)."""
        relations = relations.unsqueeze(1)
        return self.score(self.query(heads.unsqueeze(1), relations), relations, self.keys(tails)).squeeze(1)


def products(left: Tensor, right: Tensor) -> Tensor:
    """(..., k), (N, k) -> (..., N): every dot product."""
    ranking = torch.is_inference_mode_enabled() and not torch.jit.is_tracing()
    if ranking and left.is_cpu and left.dtype == torch.float32 and torch.backends.mkldnn.is_available():
        # oneDNN, which torch does not pick for float32, is up to three times as fast as MKL on AMD.
        return torch.ops.mkldnn._linear_pointwise(left.contiguous(), right.contiguous(), None, "none", [], "")
    return nn.functional.linear(left, right)


def dot(left: Tensor, right: Tensor) -> Tensor:
    """(..., k), (..., k) -> (..., 1)."""
    return (left * right).sum(-1, keepdim=True)


def with_one(vectors: Tensor) -> Tensor:
    """A further column of ones, so that a product also adds a term of the other side's."""
    return torch.cat([vectors, torch.ones_like(vectors[..., :1])], -1)


def drop(values: Tensor, rate: float) -> Tensor:
    """Dropout in steps of 1/256. Torch's own draws a whole number for each value, which is slow on a CPU."""
    threshold = min(round(rate * 256), 255)
    if threshold == 0:
        return values
    count = values.numel()
    words = torch.empty(-(-count // 8), dtype=torch.int64, device=values.device).random_(-(2**63), None)
    kept = words.view(torch.uint8)[:count].view(values.shape).ge_(threshold)
    return values * kept.to(values.dtype).mul_(256 / (256 - threshold))
