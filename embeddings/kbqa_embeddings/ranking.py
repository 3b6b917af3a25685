"""Filtered ranking in both directions, in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kbqa_data.errors import KbqaError
from kbqa_data.graph import Facts
from kbqa_data.progress import progress
from kbqa_embeddings.devices import choose_device
from kbqa_embeddings.directions import KnownTails, Positions, directed
from kbqa_embeddings.embeddings import Embeddings

BLOCK_SCORES = 2**22
TIE_TOLERANCE = 1e-6
"""Relative. Equal vectors can score a few float32 digits apart, depending on their place in a product."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    ranks: NDArray[np.float64]
    """(n, 2): the rank of each fact's tail, then of its head."""

    @property
    def mrr(self) -> float:
        return float((1 / self.ranks).mean())

    @property
    def metrics(self) -> dict[str, float]:
        hits = {f"hits_at_{k}": float((self.ranks <= k).mean()) for k in (1, 3, 10)}
        return {"mrr": self.mrr, "mean_rank": float(self.ranks.mean())} | hits


class Scores:
    """The scores of candidates, by default all entities, as tails of (head, directed relation) pairs."""

    def __init__(self, embeddings: Embeddings, device: str = "cpu", among: Positions | None = None) -> None:
        self._device = choose_device(device)
        self._backbone = embeddings.scorer().to(self._device)
        self._entities, self._relations = (
            torch.from_numpy(np.require(rows, np.float32, ["C", "W"])).to(self._device)
            for rows in (embeddings.entity_rows, embeddings.relation_rows)
        )
        self._keys = self._backbone.keys(self._entities if among is None else self._entities[among])

    def blocks(self, heads: np.ndarray, relations: np.ndarray) -> Iterator[tuple[Positions, Tensor]]:
        """Positions of some pairs, with their (pairs, candidates) scores, until all are covered."""
        size = int(np.clip(BLOCK_SCORES // len(self._keys), 16, 1024))
        order = np.argsort(relations, kind="stable")
        changes = np.flatnonzero(np.diff(relations[order])) + 1
        edges = changes.tolist() if self._backbone.scores_by_relation else []
        for start, stop in pairwise([0, *edges, len(order)]):
            for first in range(start, stop, size):
                pairs = order[first : min(first + size, stop)]
                yield pairs, self._score(heads[pairs], relations[pairs])

    @torch.inference_mode()
    def _score(self, heads: np.ndarray, relations: np.ndarray) -> Tensor:
        if self._backbone.scores_by_relation:
            heads, relations = heads[None], relations[:1, None]
        else:
            heads, relations = heads[:, None], relations[:, None]
        relation_rows = self._relations[torch.from_numpy(relations)]
        queries = self._backbone.query(self._entities[torch.from_numpy(heads)], relation_rows)
        return self._backbone.score(queries, relation_rows, self._keys).flatten(0, 1)


def _count_per_row(flags: Tensor | np.ndarray) -> np.ndarray:
    if isinstance(flags, Tensor):
        return flags.sum(1).cpu().numpy()
    # Several times as fast as any sum along an axis.
    return np.bitwise_count(np.packbits(flags, axis=1)).sum(1, dtype=np.uint32)


@torch.inference_mode()
def filtered_ranks(
    scores: Tensor, tails: Positions, known: tuple[Positions, Positions]
) -> NDArray[np.float64]:
    """The rank of each row's tail among the entities not known to be true. Ties get their mean rank.

    `scores` is overwritten. A score that is not a number ranks last.
    """
    rows = np.arange(len(tails))
    true = scores[rows, tails].unsqueeze(1)
    scores[known] = scores[rows, tails] = -torch.inf
    slack = true.abs() * TIE_TOLERANCE
    values, high, low = (
        tensor.numpy() if tensor.is_cpu else tensor for tensor in (scores, true + slack, true - slack)
    )
    ranks = 1 + (_count_per_row(values > high) + _count_per_row(values >= low)) / 2
    return np.where(true.isfinite().cpu().numpy()[:, 0], ranks, scores.shape[1])


def evaluate(
    embeddings: Embeddings, facts: Facts, known_facts: Facts | KnownTails, device: str = "auto"
) -> Evaluation:
    """Rank the tail and the head of each fact among all entities, leaving out the other known ones."""
    if len(facts) == 0:
        raise KbqaError("There are no facts to rank. Give at least one.")
    known = known_facts if isinstance(known_facts, KnownTails) else KnownTails(known_facts)
    heads, relations, tails = directed(facts).T
    ranks = np.empty(len(heads))
    with progress("Ranking", total=len(heads), unit=" queries") as bar:
        for pairs, scores in Scores(embeddings, device).blocks(heads, relations):
            ranks[pairs] = filtered_ranks(scores, tails[pairs], known.of(heads[pairs], relations[pairs]))
            bar.update(len(pairs))
    return Evaluation(ranks.reshape(-1, 2))
