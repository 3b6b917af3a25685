"""Guess the objects of a fact that the graph lacks."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from kbqa.clues import Tally, gather_clues
from kbqa.network import Network
from kbqa.ragged import Floats, Ints
from kbqa.store.knowledge import Knowledge
from kbqa.vectors import Vectors

NOTHING = np.zeros(0, np.int64)
_COMPARED_SUBJECTS = 2000
_VOTERS = 100
_VOTE_SHARPNESS = 6
_REMEMBERED_GUESSES = 512


def guess_features(
    knowledge: Knowledge, vectors: Vectors | None, subject: int, relation: int, objects: Ints, clues: Floats
) -> Floats:
    """A row for each object, and a last one for "none of these"."""
    if vectors is not None:
        clues = np.column_stack([clues, *_embedding_clues(knowledge, vectors, subject, relation, objects)])
    features = np.zeros((len(objects) + 1, clues.shape[1] + 1), np.float32)
    features[:-1, :-1], features[-1, -1] = clues, 1
    return features


def _embedding_clues(
    knowledge: Knowledge, vectors: Vectors, subject: int, relation: int, objects: Ints
) -> tuple[Floats, ...]:
    """The backbone's opinion of each object, and a vote of the relation's subjects that lie nearest this one."""
    scores = vectors.score_objects(subject, relation, objects)
    standard = (scores - scores.mean()) / (scores.std() + 1e-6)
    others = knowledge.schema.range_of(relation ^ 1)[0][:_COMPARED_SUBJECTS]
    others = others[others != subject]
    likeness = vectors.likeness(subject, others)
    nearest = (-likeness).argsort(kind="stable")[:_VOTERS]
    voters, voted, _ = knowledge.neighbours(others[nearest], relation, _VOTERS)
    weights = np.exp(_VOTE_SHARPNESS * (likeness[nearest] - 1))
    return (
        standard,
        standard - standard.max(),
        np.log1p((-scores).argsort(kind="stable").argsort()),
        scores - np.logaddexp.reduce(scores),
        vectors.likeness(subject, objects),
        np.log1p(30 * Tally.of(voted, weights[voters], subject, len(voted)).at(objects)),
    )


class Guesser:
    def __init__(self, path: Path, knowledge: Knowledge, vectors: Vectors | None) -> None:
        self._knowledge, self._vectors = knowledge, vectors
        self.guess = lru_cache(_REMEMBERED_GUESSES)(self._guess)
        # A graph with too few facts to learn from has no guesser.
        self._network = Network(path) if path.exists() else None

    def _guess(self, subject: int, relation: int) -> tuple[Ints, Floats]:
        """Objects with their probabilities, best first. Numbers, dates and other values are never guessed."""
        if self._knowledge.schema.literal_share[relation] > 0.5:
            return NOTHING, np.zeros(0)
        objects, clues = gather_clues(self._knowledge, subject, relation, NOTHING)
        if self._network is None or not len(objects):
            return NOTHING, np.zeros(0)
        features = guess_features(self._knowledge, self._vectors, subject, relation, objects, clues)
        scores = self._network(features)[0][:, 0]
        probabilities = np.exp(scores - np.logaddexp.reduce(scores))[:-1]
        order = (-probabilities).argsort(kind="stable")
        return objects[order], probabilities[order]
