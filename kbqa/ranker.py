"""Choose among a question's readings, and decide whether to answer at all."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kbqa.encoder import IMPOSSIBLE, Encodings, Kind
from kbqa.network import Network
from kbqa.ragged import Floats, Ints, best_of_each, group_max
from kbqa.readings import FEATURES, Readings
from kbqa.vectors import Vectors

ANSWERABLE, UNKNOWN_SUBJECT, UNKNOWN_RELATION, TWO_STEPS = range(4)
"""The gate's classes."""
GATE_FEATURES = (
    *("mention", "mention_probability", "words", "letters", "overlapped", "similarity", "inexact", "partial"),
    *("shortened", "name_covered", "relation", "label_similarity", "label_covered", "found", "plausible"),
    *("left_out", "taken_in", "capitals_left_out", "slips", "one_slip", "explained", "unexplained"),
)
_GATE_COLUMNS = np.array([FEATURES.index(name) for name in GATE_FEATURES])


@dataclass(frozen=True)
class Ranking:
    readings: Readings
    scores: Floats
    probability: Floats
    """Of each reading, if the question is answerable."""
    best: Ints
    """Each question's likeliest reading, or -1."""

    @classmethod
    def of(cls, readings: Readings, scores: Floats, questions: int) -> "Ranking":
        weights = np.exp(scores - group_max(readings.question, scores, questions, -np.inf)[readings.question])
        probability = weights / np.bincount(readings.question, weights, questions)[readings.question]
        best = np.full(questions, -1)
        winners = best_of_each(readings.question, scores, 1)
        best[readings.question[winners]] = winners
        return cls(readings, scores, probability, best)

    def forced(self, expect_missing: bool = False) -> Ints:
        """The best guess for questions known to be answerable: a fact in the graph, unless many are missing."""
        handicap = 1.5 if expect_missing else -1000.0
        return Ranking.of(
            self.readings, self.scores + handicap * (self.readings.size == 0), len(self.best)
        ).best

    def of_best(self, values: np.ndarray) -> np.ndarray:
        """The value at each question's best reading; zero where it has none."""
        return np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)])[self.best]


@dataclass(frozen=True)
class Verdicts:
    ranking: Ranking
    gate: Floats
    """(questions, 4) log-probabilities."""
    answerable: Floats
    """The probability that the question is a simple one about this graph."""
    accepted: np.ndarray
    confidence: Floats
    """The probability that the best reading is right."""


def evidence(encodings: Encodings, readings: Readings, vectors: Vectors | None) -> Floats:
    if vectors is None:
        return readings.features
    return np.concatenate([readings.features, vectors.agreement(encodings, readings)], axis=1)


def gate_features(encodings: Encodings, ranking: Ranking) -> Floats:
    surest_mention = encodings.mention_start.max(axis=1) + encodings.mention_end.max(axis=1)
    whole = np.array([encodings.known_relation.clip(-10, 10), surest_mention]).T
    return np.concatenate([ranking.of_best(ranking.readings.features)[:, _GATE_COLUMNS], whole], axis=1)


def answerability(encodings: Encodings, ranking: Ranking, gate: Floats) -> Floats:
    return np.exp(gate[:, ANSWERABLE] + encodings.kind[:, Kind.SIMPLE]) * (ranking.best >= 0)


def confidence_features(ranking: Ranking, answerable: Floats) -> Floats:
    """Log-odds, on which a straight line calibrates well."""
    shares = np.array([ranking.of_best(ranking.probability), answerable]).T.clip(1e-3, 1 - 1e-3)
    relation = ranking.of_best(ranking.readings.features[:, FEATURES.index("either_direction")])
    return np.column_stack([np.log(shares / (1 - shares)), relation.clip(IMPOSSIBLE / 3)]).astype(np.float32)


class Ranker:
    def __init__(self, folder: Path, vectors: Vectors | None) -> None:
        self._vectors = vectors
        self._score, self._gate, self._confidence = (
            Network(folder / f"{name}.onnx") for name in ("ranker", "gate", "confidence")
        )
        self._least_answerable = json.loads((folder / "ranker.json").read_bytes())["least_answerable"]

    def __call__(self, encodings: Encodings, readings: Readings) -> Verdicts:
        scores = self._score(evidence(encodings, readings, self._vectors))[0][:, 0]
        ranking = Ranking.of(readings, scores, len(encodings))
        gate = self._gate(gate_features(encodings, ranking))[0]
        answerable = answerability(encodings, ranking, gate)
        confidence = np.exp(self._confidence(confidence_features(ranking, answerable))[0][:, 1])
        return Verdicts(ranking, gate, answerable, answerable >= self._least_answerable, confidence)
