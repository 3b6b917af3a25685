"""Train a graph's embeddings, report on them, and save them as a run."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from kbqa.links.runs import Location, run_folder
from kbqa_data import Dataset, read_dataset
from kbqa_data.columns import save_columns
from kbqa_data.folders import Writer, kind_of
from kbqa_data.options import DEFAULT_OPTIONS, ReadOptions
from kbqa_embeddings import (
    Diverged,
    Embeddings,
    Recipe,
    choose_device,
    default_recipe,
    evaluate,
    named_recipe,
    train,
)
from kbqa_embeddings.calibration import Calibration, calibrate
from kbqa_embeddings.cluster import is_leader
from kbqa_embeddings.directions import are_among
from kbqa_embeddings.relation_kinds import mrr_by_kind

VALID_SAMPLE = 5000
MOST_EXTENSION = 30
"""A time limit lets the default recipe's epochs grow by up to this factor."""


def embed(
    graphs: Any,
    output: Location,
    *,
    backbone: str = "complex",
    recipe: str | None = None,
    minutes: float | None = None,
    seed: int = 0,
    device: str = "auto",
    options: ReadOptions = DEFAULT_OPTIONS,
    **settings: Any,
) -> dict[str, Any] | None:
    """Train embeddings, rank the test split if there is one, and save the run. Returns its report.

    `settings` override the recipe's. Under torchrun only the first process saves; the others return None.
    """
    folder = run_folder(output)
    # Mistakes in the arguments show before the graph is read.
    folder.check_writable()
    choose_device(device)
    chosen = (named_recipe(recipe, backbone) if recipe else Recipe(backbone)).changed(settings)
    dataset = read_dataset(graphs, options)
    graph = dataset.graph
    unseen = [dataset.splits[split] for split in ("valid", "test") if split in dataset.splits]
    facts = graph.facts[~are_among(graph.facts, np.concatenate(unseen))] if unseen else graph.facts
    if not recipe:
        default = default_recipe(backbone, graph.entity_count, len(facts))
        chosen = replace(default, epochs=default.epochs * (MOST_EXTENSION if minutes else 1)).changed(
            settings
        )

    def trained(checkpoint: Path | None) -> Embeddings:
        sizes, valid = (graph.entity_count, graph.relation_count), dataset.splits.get("valid")
        return train(
            facts,
            *sizes,
            chosen,
            valid=valid,
            seed=seed,
            minutes=minutes,
            device=device,
            checkpoint=checkpoint,
        )

    if not is_leader():
        trained(None)
        return None
    with folder.writing() as writer:
        try:
            embeddings = trained(writer.work("embeddings"))
        except Diverged as error:
            if kind_of(folder.path):  # A finished run is worth more than the start of a failed one.
                raise Diverged(f"{error} The run in {output} is as it was.", error.last_good) from error
            _publish(writer, dataset, error.last_good, seed, device)
            raise Diverged(f"{error} Its last good state is in {output}.", error.last_good) from error
        return _publish(writer, dataset, embeddings, seed, device)


def _publish(
    writer: Writer, dataset: Dataset, embeddings: Embeddings, seed: int, device: str
) -> dict[str, Any]:
    graph = dataset.graph
    calibration = calibrate(embeddings, graph.facts, dataset.negatives.get("valid"))
    report = {
        "backbone": embeddings.recipe.backbone,
        "entities": graph.entity_count,
        "relations": graph.relation_count,
        "facts": len(graph.facts),
        "data_checksum": dataset.checksum,
        "parameters": embeddings.parameter_count,
        "train_seconds": embeddings.training["seconds"],
        "training": embeddings.training,
        "recipe": asdict(embeddings.recipe),
        "seed": seed,
        "valid": _valid_results(dataset, embeddings, device),
        "test": _test_results(dataset, embeddings, calibration, device),
    }
    parts = {"graph": writer.new_part(), "embeddings": writer.new_part(), "calibration": writer.new_part()}
    save_columns(graph, parts["graph"])
    save_columns(calibration, parts["calibration"])
    embeddings.save(parts["embeddings"])
    writer.publish(parts, report)
    writer.clear_work()
    return report


def _valid_results(dataset: Dataset, embeddings: Embeddings, device: str) -> dict[str, float] | None:
    """The figures to choose settings by."""
    if not len(dataset.splits.get("valid", ())):
        return None
    sample = np.random.default_rng(0).permutation(dataset.splits["valid"])[:VALID_SAMPLE]
    return evaluate(embeddings, sample, dataset.graph.facts, device).metrics


def _test_results(
    dataset: Dataset, embeddings: Embeddings, calibration: Calibration, device: str
) -> dict[str, Any] | None:
    none = dataset.graph.facts[:0]
    test, false = dataset.splits.get("test", none), dataset.negatives.get("test", none)
    if not len(test):
        return None
    evaluation = evaluate(embeddings, test, dataset.graph.facts, device)
    results: dict[str, Any] = evaluation.metrics | {
        "by_kind": mrr_by_kind(evaluation.ranks, test, dataset.graph.facts)
    }
    if len(false):
        probabilities = calibration.probabilities(embeddings, np.concatenate([test, false]))
        labels = np.arange(len(probabilities)) < len(test)
        results["true_or_false"] = {
            "facts": len(labels),
            "accuracy": float(((probabilities > 0.5) == labels).mean()),
            "brier_score": float(((probabilities - labels) ** 2).mean()),
        }
    return results
