"""What embeddings say about facts: the missing part of one, its truth, and which entities are alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kbqa.links.lookup import Lookup
from kbqa_data.errors import KbqaError
from kbqa_data.graph import Graph
from kbqa_embeddings import Embeddings
from kbqa_embeddings.calibration import Calibration, calibrate, evidence

if TYPE_CHECKING:
    from kbqa_embeddings.ranking import Scores

PARTS = ("head", "relation", "tail")


@dataclass(frozen=True)
class Named:
    id: str
    name: str


@dataclass(frozen=True)
class Scored(Named):
    score: float


@dataclass(frozen=True)
class Candidate(Scored):
    known: bool
    """The graph already holds the fact that it would complete."""


@dataclass(frozen=True)
class Ranking:
    head: Named | None
    relation: Named | None
    tail: Named | None
    missing: str
    candidates: list[Candidate]


@dataclass(frozen=True)
class Verdict:
    head: Named
    relation: Named
    tail: Named
    true: bool
    known: bool
    probability: float
    """What the embeddings alone say, also of a known fact."""
    calibrated_on: str


@dataclass(frozen=True)
class Neighbourhood:
    entity: Named
    nearest: list[Scored]


class Links:
    def __init__(self, graph: Graph, embeddings: Embeddings, calibration: Calibration | None = None) -> None:
        self.graph, self.embeddings = graph, embeddings
        self._given_calibration = calibration
        entities = Lookup.of_entities(graph)
        self._lookups = (entities, Lookup.of_relations(graph), entities)

    @cached_property
    def calibration(self) -> Calibration:
        return self._given_calibration or calibrate(self.embeddings, self.graph.facts)

    @cached_property
    def _scores(self) -> "Scores":
        from kbqa_embeddings.ranking import Scores  # It imports torch, which `nearest` does without.

        return Scores(self.embeddings)

    @cached_property
    def _present(self) -> np.ndarray:
        """False for entities without a fact: those removed from a model keep their rows."""
        return np.bincount(self.graph.facts[:, ::2].ravel(), minlength=self.graph.entity_count) > 0

    def predict(
        self,
        *,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        limit: int = 10,
    ) -> Ranking | Verdict:
        """Given two parts of a fact by name or id, rank the third. Given all three, judge the fact."""
        texts = (head, relation, tail)
        if texts.count(None) > 1:
            raise KbqaError(
                "Give two of head, relation and tail to rank the third, or all three to judge a fact."
            )
        given = {part: self._lookups[part].find(text) for part, text in enumerate(texts) if text is not None}
        facts = self.graph.facts
        for part, position in given.items():
            facts = facts[facts[:, part] == position]
        if None not in texts:
            fact = np.array([list(given.values())], np.int32)
            probability = float(self.calibration.probabilities(self.embeddings, fact)[0])
            known = len(facts) > 0
            ends = (self._named(0, given[0]), self._named(1, given[1]), self._named(2, given[2]))
            return Verdict(*ends, known or probability > 0.5, known, probability, self.calibration.basis)
        missing = texts.index(None)
        scores = self._relation_scores(given[0], given[2]) if missing == 1 else self._end_scores(given)
        completing = set(facts[:, missing].tolist())
        candidates = [
            Candidate(*self._label(missing, best), float(scores[best]), best in completing)
            for best in _best(scores, limit)
        ]
        first, middle, last = (self._named(part, given[part]) if part in given else None for part in range(3))
        return Ranking(first, middle, last, PARTS[missing], candidates)

    def _end_scores(self, given: dict[int, int]) -> np.ndarray:
        start, relation = (given[0], 2 * given[1]) if 0 in given else (given[2], 2 * given[1] + 1)
        _, scores = next(self._scores.blocks(np.array([start]), np.array([relation])))
        return np.where(self._present, scores.numpy()[0], -np.inf)

    def _relation_scores(self, head: int, tail: int) -> np.ndarray:
        """Scores of different relations are not on one scale, but their shares among all entities are."""
        facts = np.array([(head, relation, tail) for relation in range(self.graph.relation_count)], np.int32)
        return evidence(self.embeddings, facts)[:, 2:].sum(1)

    def nearest(self, entity: str, *, limit: int = 10) -> Neighbourhood:
        """Other entities, by the cosine of their vectors."""
        position = self._lookups[0].find(entity)
        vectors = self.embeddings.entity_rows[:, self.embeddings.entity_alignment]
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1e-12)
        cosines = np.where(self._present, vectors @ vectors[position] / lengths / lengths[position], -np.inf)
        cosines[position] = -np.inf
        nearest = [Scored(*self._label(0, best), float(cosines[best])) for best in _best(cosines, limit)]
        return Neighbourhood(self._named(0, position), nearest)

    def _label(self, part: int, position: int) -> tuple[str, str]:
        graph = self.graph
        if part == 1:
            return graph.relation_ids[position], graph.relation_names[position][0]
        return graph.entity_ids[position].as_py(), graph.entity_names[position].as_py()

    def _named(self, part: int, position: int) -> Named:
        return Named(*self._label(part, position))


def _best(scores: np.ndarray, limit: int) -> list[int]:
    if limit < 1:
        raise KbqaError(f"The limit must be at least 1, not {limit}.")
    top = np.sort(np.argpartition(-scores, min(limit, len(scores)) - 1)[:limit])
    return [int(best) for best in top[np.argsort(-scores[top], kind="stable")] if scores[best] > -np.inf]
