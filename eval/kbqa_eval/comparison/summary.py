"""From rows of per-question outcomes to accuracies, and their differences from `none`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kbqa.settings import CONTROLS
from kbqa_eval.comparison.rows import decode_column
from kbqa_eval.outcomes import Outcomes, rightness
from kbqa_eval.scoring import MEASURES, mean

_RESAMPLES = 4000
Measure = Callable[[Outcomes], np.ndarray]


def _where(measure: Measure, column: str, value: int) -> Measure:
    return lambda outcomes: np.where(outcomes[column] == value, measure(outcomes), np.nan)


def _column(name: str) -> Measure:
    return lambda outcomes: outcomes[name]


def _with_a_pool(outcomes: Outcomes) -> np.ndarray:
    return np.where(np.isnan(outcomes["pooled_relation"]), np.nan, rightness(outcomes))


VIEWS: dict[str, tuple[str, dict[str, Measure]]] = {
    "Full system": (
        "whole",
        {
            "accuracy": rightness,
            "first answer": _column("answer"),
            "pair new in test": _where(rightness, "new_pair", 1),
            "with a pool": _with_a_pool,
        },
    ),
    "Full system, by how often training saw the relation": (
        "whole",
        {
            name: _where(rightness, "relation_seen", level)
            for level, name in enumerate(("never", "rarely (1 to 9)", "often"))
        },
    ),
    "Embeddings alone": ("whole", {"KEQA weights": _column("keqa"), "learned weights": _column("learned")}),
    "Missing facts": (
        "missing",
        {
            "all questions": _column("answer"),
            "empty look-ups": _where(_column("answer"), "empty", 1),
            "empty, given the pair": _column("inference"),
        },
    ),
}
"""Each view's graph, and its measures."""


def bootstrap_interval(values: np.ndarray, groups: np.ndarray) -> list[float]:
    """95% for the mean of one value per question, drawing whole groups of questions. NaN counts for nothing.

    Questions about one fact stand or fall together, and in some sets one fact is asked for a hundred times.
    """
    counted = ~np.isnan(values)
    totals = np.column_stack([np.bincount(groups[counted], values[counted]), np.bincount(groups[counted])])
    # Few groups differ in sum and size, so the counts of each kind are resampled.
    kinds, counts = np.unique(totals[totals[:, 1] > 0], axis=0, return_counts=True)
    drawn = np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), _RESAMPLES)
    sums, sizes = (drawn @ kinds).T
    return np.quantile(sums / sizes, [0.025, 0.975]).tolist()


def _per_question(by_seed: list[np.ndarray]) -> np.ndarray:
    """The mean over the seeds under which each question counts: a question is one draw, however often asked."""
    return np.ma.masked_invalid(by_seed).mean(axis=0).filled(np.nan)


def _cell(
    own: dict[int, np.ndarray], baseline: dict[int, np.ndarray], groups: np.ndarray
) -> dict[str, Any] | None:
    values = _per_question(list(own.values()))
    if np.isnan(values).all():
        return None
    cell = {
        "value": mean(values),
        "interval": bootstrap_interval(values, groups),
        "questions": int((~np.isnan(values)).sum()),
        "by_seed": [mean(column) for column in own.values()],
    }
    if paired := [own[seed] - baseline[seed] for seed in own if seed in baseline]:
        differences = _per_question(paired)
        cell |= {
            "difference": mean(differences),
            "difference_interval": bootstrap_interval(differences, groups),
        }
    return cell


def _verdict(cells: dict[str, dict[str, Any]]) -> str:
    intervals = {
        f"{name} ({measure})": cell["difference_interval"]
        for name, own in cells.items()
        for measure, cell in own.items()
        if name not in CONTROLS and "difference_interval" in cell
    }

    def count(side: str, labels: list[str]) -> str:
        listed = f": {', '.join(labels)}" if len(labels) <= 8 else ""
        return f"Clearly {side} `none` in {len(labels)} of {len(intervals)} cells{listed}."

    gains = [label for label, (low, _) in intervals.items() if low > 0]
    losses = [label for label, (_, high) in intervals.items() if high < 0]
    sentences = [
        count("above", gains)
        if gains
        else "Embeddings add nothing here: no backbone is above `none` with an interval clear of zero."
    ]
    if gains and any(
        cell.get("difference_interval", [0])[0] > 0 for cell in cells.get("random", {}).values()
    ):
        sentences.append("So is `random`, so learning the graph is not what helps.")
    if losses:
        sentences.append(count("below", losses))
    if gains or losses:
        sentences.append("Chance alone puts 1 cell in 40 on each side.")
    return " ".join(sentences)


def summarise_rows(rows: list[dict[str, Any]], names: list[str], groups: np.ndarray) -> dict[str, Any]:
    done = [row for row in rows if "error" not in row]
    outcomes: dict[tuple[str, str], dict[int, Outcomes]] = {}
    for row in done:
        columns = {name: decode_column(text) for name, text in row["outcomes"].items()}
        if np.isnan(columns["answer"]).mean() > 0.5:
            columns["answer"][:] = np.nan
        outcomes.setdefault((row["graph"], row["backbone"]), {})[row["seed"]] = columns

    def by_seed(graph: str, name: str, measure: Measure) -> dict[int, np.ndarray]:
        return {seed: measure(columns) for seed, columns in outcomes.get((graph, name), {}).items()}

    views = {}
    for title, (graph, measures) in VIEWS.items():
        cells = {
            name: {
                label: cell
                for label, measure in measures.items()
                if (
                    cell := _cell(
                        by_seed(graph, name, measure),
                        by_seed(graph, "none", measure) if name != "none" else {},
                        groups,
                    )
                )
            }
            for name in names
            if (graph, name) in outcomes
        }
        if cells:
            views[title] = {"rows": cells, "verdict": _verdict(cells)}
    return {
        "seeds": sorted({row["seed"] for row in done}),
        "views": views,
        "backbones": {
            name: _backbone(
                [row for row in rows if row["backbone"] == name], outcomes.get(("whole", name), {})
            )
            for name in names
        },
        "environment": rows[0]["environment"] if rows else {},
    }


def _backbone(rows: list[dict[str, Any]], outcomes: dict[int, Outcomes]) -> dict[str, Any]:
    done = [row for row in rows if "error" not in row]
    main = [row for row in done if row["graph"] == "whole"] or done

    def average(values: list[float | None]) -> float | None:
        return mean(np.array(values, float))

    return {
        "failures": [
            f"{row['graph']} graph, seed {row['seed']}: {row['error']}" for row in rows if "error" in row
        ],
        "validation_accuracy": average([row["validation_accuracy"] for row in main]),
        "validation_inference": average([row.get("validation_inference") for row in done]),
        "link_mrr": average([row["link_mrr"] for row in main]),
        "embedding_seconds": average([row["seconds"].get("embeddings", 0) for row in main]),
        "build_seconds": average([sum(row["seconds"].values()) for row in main]),
        "device": main[0]["device"] if main else None,
        "stages": {
            name: average([mean(columns[column]) for columns in outcomes.values()])
            for name, column in MEASURES.items()
            if column != "answer"
        },
        "errors": main[0]["errors"] if main else {},
    }
