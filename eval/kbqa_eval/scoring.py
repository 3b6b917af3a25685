"""Score a model on labelled questions."""

from os import PathLike
from typing import Any

import numpy as np

from kbqa.model import Model, load
from kbqa_data import read_questions
from kbqa_data.errors import KbqaError
from kbqa_eval.outcomes import Outcomes, gold_standard, judge
from kbqa_eval.probes import declined_share, probe

MEASURES = {
    "mention_accuracy": "mention",
    "candidate_recall": "candidate",
    "relation_accuracy": "relation",
    "pooled_relation_accuracy": "pooled_relation",
    "subject_accuracy": "subject",
    "accuracy": "both",
    "answer_accuracy": "answer",
}
_BINS = 10
_LEAST_WITH_ANSWERS = 0.5


def mean(values: np.ndarray) -> float | None:
    """Over the questions whose labels can say."""
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None


def summarise(outcomes: Outcomes) -> dict[str, float | None]:
    summary = {name: mean(outcomes[column]) for name, column in MEASURES.items()}
    if np.isnan(outcomes["answer"]).mean() > _LEAST_WITH_ANSWERS:
        summary["answer_accuracy"] = None  # The few that have answers would not stand for the rest.
    return summary


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float | None:
    """The gap between confidence and accuracy, averaged over ten equal ranges of confidence by their sizes."""
    bins = (confidence * _BINS).astype(int).clip(max=_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right)) if len(right) else None


def accuracy_by_coverage(confidence: np.ndarray, right: np.ndarray, questions: int) -> list[dict[str, float]]:
    """Accuracy when only the most confident tenths of all `questions` are answered, up to those that were."""
    order = (-confidence).argsort(kind="stable")
    sizes = sorted({min(len(order), round(questions * tenth / 10)) for tenth in range(1, 11)} - {0})
    return [
        {
            "coverage": size / questions,
            "accuracy": float(right[order[:size]].mean()),
            "confidence": float(confidence[order[size - 1]]),
        }
        for size in sizes
    ]


def score(
    model: Model | str | PathLike[str], questions: Any, *, split: str | None = None, seed: int = 0
) -> dict[str, Any]:
    """Each stage's accuracy under a forced best guess, then how well `ask` declines. All are fractions."""
    opened = model if isinstance(model, Model) else load(model)
    rows = read_questions(questions, split).to_list()
    unanswerable = [row["question"] for row in rows if not (row["answers"] or row["relation"])]
    golds = gold_standard(opened.knowledge, [row for row in rows if row["answers"] or row["relation"]])
    report: dict[str, Any] = {
        "questions": len(rows),
        "unanswerable_declined": declined_share(opened, unanswerable),
    }
    if not golds:
        if not unanswerable:
            raise KbqaError("There are no questions to score.")
        return report
    outcomes = judge(opened, golds)
    answered = (outcomes["declined"] == 0) & ~np.isnan(outcomes["said_right"])
    confidence, right = outcomes["confidence"][answered], outcomes["said_right"][answered]
    pooled = ~np.isnan(outcomes["pooled_relation"])
    return (
        report
        | summarise(outcomes)
        | {
            "pooled_questions": int(pooled.sum()),
            "pooled_accuracy": mean(outcomes["both"][pooled]),
            "declined": mean(outcomes["declined"]),
            "answered_accuracy": mean(right),
            "right_or_declined": mean(np.fmax(outcomes["declined"], outcomes["said_right"])),
            "calibration_error": calibration_error(confidence, right),
            "coverage": accuracy_by_coverage(confidence, right, len(golds)),
            **probe(opened, golds, seed),
        }
    )
