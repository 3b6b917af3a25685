"""Guess the objects of a fact that the graph lacks."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from kbqa.clues import gather_clues
from kbqa.network import Network
from kbqa.ragged import Floats, Ints
from kbqa.store.knowledge import Knowledge
from kbqa.vectors import Vectors

NOTHING = np.zeros(0, np.int64)


def guess_features(
    vectors: Vectors | None, subject: int, relation: int, objects: Ints, clues: Floats
) -> Floats:
    """A row for each object, and a last one for "none of these"."""
    if vectors is not None:
        scores = vectors.score_objects(subject, relation, objects)
        standard = (scores - scores.mean()) / (scores.std() + 1e-6)
        ranks = (-scores).argsort(kind="stable").argsort()
        clues = np.column_stack([clues, standard, standard - standard.max(), np.log1p(ranks)])
    features = np.zeros((len(objects) + 1, clues.shape[1] + 1), np.float32)
    features[:-1, :-1], features[-1, -1] = clues, 1
    return features


class Guesser:
    def __init__(self, path: Path, knowledge: Knowledge, vectors: Vectors | None) -> None:
        self._knowledge, self._vectors = knowledge, vectors
        self.clues: Callable[[int, int], tuple[Ints, Floats]] = partial(
            gather_clues, knowledge, hidden=NOTHING
        )
        # A graph with too few facts to learn from has no guesser.
        self._network = Network(path) if path.exists() else None

    def __call__(self, subject: int, relation: int) -> tuple[Ints, Floats]:
        """Objects with their probabilities, best first. Numbers, dates and other values are never guessed."""
        if self._knowledge.schema.literal_share[relation] > 0.5:
            return NOTHING, np.zeros(0)
        objects, clues = self.clues(subject, relation)
        if self._network is None or not len(objects):
            return NOTHING, np.zeros(0)
        scores = self._network(guess_features(self._vectors, subject, relation, objects, clues))[0][:, 0]
        probabilities = np.exp(scores - np.logaddexp.reduce(scores))[:-1]
        order = (-probabilities).argsort(kind="stable")
        return objects[order], probabilities[order]
