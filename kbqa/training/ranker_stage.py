"""Fit the ranker, the gate that declines, and the confidence."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch

from kbqa import ranker
from kbqa.ranker import Ranking
from kbqa.readings import DEGREE_FEATURES, FEATURES, PRIOR_WEIGHTS
from kbqa.settings import Settings
from kbqa.training.export import export
from kbqa.training.networks import Perceptron
from kbqa.training.perceptrons import apply, fit_classifier, fit_listwise
from kbqa.training.trials import Lack, Trial
from kbqa.vectors import Vectors

_CLASS_SHARES = np.array([0.62, 0.14, 0.14, 0.1])
_MOST_DECLINED = 0.035
"""Of answerable validation questions; it leaves room for those whose fact seems to be missing."""
_ENOUGH_FOR_A_THRESHOLD = 200
_USUAL_THRESHOLD = 0.35
"""Below even odds, because real questions look stranger than the generated ones that taught the gate."""
_SHOWN_EXAMPLES = 6


def write_perceptron(model: Perceptron, path: Path) -> None:
    export(model, (torch.zeros(2, model.linear.in_features),), path)


def write_ranker(
    fitting: list[Trial], calibration: list[Trial], vectors: Vectors | None, settings: Settings, folder: Path
) -> dict[str, Any]:
    """Returns what the calibration questions showed."""
    scorer = _fit_scorer([trial for trial in fitting if trial.lack is not Lack.SUBJECT], vectors, settings)

    def rank(trial: Trial) -> Ranking:
        scores = apply(scorer, ranker.evidence(trial.encodings, trial.readings, vectors))[:, 0]
        return Ranking.of(trial.readings, scores, len(trial.examples))

    gate = _fit_gate(fitting, [rank(trial) for trial in fitting], settings.seed)
    columns = []
    for trial in calibration:
        ranking = rank(trial)
        answerable = ranker.answerability(
            trial.encodings, ranking, apply(gate, ranker.gate_features(trial.encodings, ranking))
        )
        forced = np.append(trial.right, False)[ranking.forced()]
        columns.append(
            (
                answerable,
                ranker.confidence_features(ranking, answerable),
                ranking.of_best(trial.right),
                forced,
            )
        )
    answerable, features, right, forced = map(np.concatenate, zip(*columns, strict=True))
    examples = [example for trial in calibration for example in trial.examples]
    least = _USUAL_THRESHOLD
    if len(examples) >= _ENOUGH_FOR_A_THRESHOLD and not examples[0].generated:
        least = float(np.clip(np.quantile(answerable, _MOST_DECLINED), 0.1, 0.9))
    # One imagined success and failure keep a few flawless questions from teaching certainty.
    padded = np.concatenate([features, features.mean(axis=0, keepdims=True).repeat(2, axis=0)])
    weights = np.append(np.where(answerable >= least, 1, 0.1), [1, 1])
    confidence = fit_classifier(padded, np.append(right, [False, True]), weights, 2, 0, settings.seed)

    for name, model in (("ranker", scorer), ("gate", gate), ("confidence", confidence)):
        write_perceptron(model, folder / f"{name}.onnx")
    (folder / "ranker.json").write_text(json.dumps({"least_answerable": least}))
    surest = np.flatnonzero(right & (answerable > 0.9) & (features[:, 0] > 2))
    return {
        "validation": {
            "questions": len(examples),
            "labelled": not examples[0].generated,
            "accuracy": float(forced.mean()),
        },
        "examples": [examples[row].words.text for row in surest[:_SHOWN_EXAMPLES]],
    }


def _fit_scorer(trials: list[Trial], vectors: Vectors | None, settings: Settings) -> Perceptron:
    offsets = np.cumsum([0, *(len(trial.examples) for trial in trials)])
    return fit_listwise(
        np.concatenate([ranker.evidence(trial.encodings, trial.readings, vectors) for trial in trials]),
        np.concatenate(
            [trial.readings.question + offset for trial, offset in zip(trials, offsets, strict=False)]
        ),
        np.concatenate([trial.right for trial in trials]),
        settings.seed,
        () if settings.degree_features else tuple(map(FEATURES.index, DEGREE_FEATURES)),
        {FEATURES.index(name): weight for name, weight in PRIOR_WEIGHTS.items()},
    )


def _fit_gate(trials: list[Trial], rankings: list[Ranking], seed: int) -> Perceptron:
    features, labels, generated = [], [], []
    for trial, ranking in zip(trials, rankings, strict=True):
        answerable = np.array([bool(example.pairs) for example in trial.examples])
        if trial.lack is Lack.SUBJECT:
            label, teaches = np.full(len(answerable), ranker.UNKNOWN_SUBJECT), answerable
        else:
            other = [
                ranker.UNKNOWN_RELATION if example.foreign else ranker.TWO_STEPS for example in trial.examples
            ]
            # A question whose subject was not retrieved shows neither an answerable one nor an absent subject.
            reachable = np.bincount(trial.readings.question, trial.right, len(answerable)) > 0
            label, teaches = np.where(answerable, ranker.ANSWERABLE, other), reachable | ~answerable
        teaches &= ranking.best >= 0
        features.append(ranker.gate_features(trial.encodings, ranking)[teaches])
        labels.append(label[teaches])
        generated.append(np.array([example.generated for example in trial.examples])[teaches])
    classes, is_generated = np.concatenate(labels), np.concatenate(generated)
    # Generated questions are looser than real ones, and would teach the gate to let too much through.
    labelled = (~is_generated & (classes == ranker.ANSWERABLE)).sum()
    weights = np.where(is_generated & (classes == ranker.ANSWERABLE), 50 / (50 + labelled), 1)
    weights *= (_CLASS_SHARES / (np.bincount(classes, weights, len(_CLASS_SHARES)) + 20))[classes]
    return fit_classifier(np.concatenate(features), classes, weights, len(_CLASS_SHARES), 16, seed)
