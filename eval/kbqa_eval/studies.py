"""How link prediction responds to one setting at a time."""

import json
import logging
import tomllib
from dataclasses import replace
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from kbqa.newcomers import starting_rows
from kbqa.store.facts import FactIndex, both_directions, unpack
from kbqa.training.stages import fingerprint
from kbqa_data import Dataset, read_dataset
from kbqa_data.errors import KbqaError
from kbqa_data.folders import write_atomically
from kbqa_data.graph import Facts
from kbqa_data.options import DEFAULT_OPTIONS, ReadOptions
from kbqa_embeddings import (
    BACKBONE_NAMES,
    Embeddings,
    Recipe,
    check_backbone,
    default_recipe,
    evaluate,
    train,
)
from kbqa_embeddings.choices import check_choice
from kbqa_embeddings.holding_out import hold_out
from kbqa_eval.documents import Section, write_csv, write_documents
from kbqa_eval.provenance import claim, environment, label_of

STUDIES: dict[str, Any] = tomllib.loads(
    files(__package__).joinpath("studies.toml").read_text(encoding="utf-8")
)
_METRICS = ("mrr", "hits_at_1", "hits_at_3", "hits_at_10")


def study(
    name: str,
    dataset: Any,
    output: str | PathLike[str],
    *,
    options: ReadOptions = DEFAULT_OPTIONS,
    backbones: tuple[str, ...] = (),
    epochs: float | None = None,
    seed: int = 0,
    device: str = "auto",
) -> dict[str, Any]:
    """Run a study, reusing its finished runs; write tables and a plot to `output`/`name`, and return the results."""
    name = check_choice("study", name, list(STUDIES))
    plan, folder = STUDIES[name], Path(output) / name
    names = list(map(check_backbone, backbones or plan.get("backbones", BACKBONE_NAMES)))
    data = read_dataset(dataset, options)
    identity = {
        "settings": {"epochs": epochs, "seed": seed},
        "graph_checksum": data.checksum,
        "splits_and_code_checksum": fingerprint(plan, [len(split) for split in data.splits.values()]),
    }
    claim(folder, identity)
    (folder / "runs").mkdir(exist_ok=True)
    runs = []
    for backbone in names:
        for series, fixed in plan.get("series", {"": {}}).items():
            for value in plan["values"]:
                path = folder / "runs" / f"{backbone}-{series}-{value}.json"
                if not path.exists() or "error" in json.loads(path.read_bytes()):
                    logging.getLogger(__name__).info("%s: %s %s at %s.", name, backbone, series, value)
                    settings = fixed | {plan["setting"]: value} | ({"epochs": epochs} if epochs else {})
                    run = {"backbone": backbone, "series": series, "value": value} | _measure(
                        data, backbone, settings, seed, device
                    )
                    write_atomically(path, json.dumps(run).encode())
                runs.append(json.loads(path.read_bytes()))
    results = {
        "study": name,
        "dataset": label_of(dataset),
        **identity,
        "environment": environment(),
        "runs": runs,
    }
    _write(results, folder)
    return results


def _measure(
    data: Dataset, backbone: str, settings: dict[str, Any], seed: int, device: str
) -> dict[str, Any]:
    graph, random = data.graph, np.random.default_rng(seed)
    facts, test = (
        (data.splits["train"], data.splits["test"])
        if {"train", "test"} <= set(data.splits)
        else hold_out(graph.facts, 0.1, seed)
    )
    recipe = replace(default_recipe(backbone, graph.entity_count, len(facts)), hold_out=0)
    facts = random.permutation(facts)[: round(settings.pop("training_share", 1) * len(facts))]
    is_added = random.random(graph.entity_count) < settings.pop("added_share", 0)
    try:
        embeddings = _train(facts, is_added, graph.relation_count, recipe.changed(settings), seed, device)
        evaluation = evaluate(
            embeddings,
            test[is_added[test[:, ::2]].any(axis=1)] if is_added.any() else test,
            graph.facts,
            device,
        )
    except KbqaError as error:
        return {"error": str(error)}
    return evaluation.metrics | {key: embeddings.training[key] for key in ("seconds", "device")}


def _train(
    facts: Facts, is_added: np.ndarray, relations: int, recipe: Recipe, seed: int, device: str
) -> Embeddings:
    later = is_added[facts[:, ::2]].any(axis=1)
    embeddings = train(facts[~later], len(is_added), relations, recipe, seed=seed, device=device)
    if not is_added.any():
        return embeddings
    rows = embeddings.entity_rows
    trained = FactIndex.build(facts[~later], np.bincount(facts[~later, ::2].ravel(), minlength=len(rows)))
    keys, neighbours = both_directions(facts[later])
    joining = ~is_added[neighbours]
    means = starting_rows(
        rows, trained, (*unpack(keys[joining]), neighbours[joining]), len(rows), rows[~is_added].mean(axis=0)
    )
    return embeddings.with_rows(np.where(is_added[:, None], means, rows), embeddings.relation_rows)


def study_table(results: dict[str, Any]) -> list[list[str]]:
    """Test MRR: a row for each backbone and series, a column for each value."""
    rows: dict[str, list[str]] = {}
    for run in results["runs"]:
        rows.setdefault(f"{run['backbone']} {run['series']}".strip(), []).append(
            "failed" if "error" in run else f"{run['mrr']:.3f}"
        )
    plan = STUDIES[results["study"]]
    return [
        [plan["setting"].replace("_", " "), *map(str, plan["values"])],
        *([label, *cells] for label, cells in rows.items()),
    ]


def _write(results: dict[str, Any], folder: Path) -> None:
    (folder / "results.json").write_text(json.dumps(results, indent=1), encoding="utf-8")
    columns = ["backbone", "series", "value", *_METRICS, "seconds", "error"]
    write_csv(
        folder / "results.csv",
        [columns, *([run.get(column) for column in columns] for run in results["runs"])],
    )
    table = study_table(results)
    figure = Figure((8, 4.2), layout="constrained")
    axes = figure.subplots()
    for label, *cells in table[1:]:
        axes.plot(
            table[0][1:], [np.nan if cell == "failed" else float(cell) for cell in cells], "o-", label=label
        )
    axes.set(xlabel=table[0][0], ylabel="filtered test MRR")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False)
    devices = ", ".join(sorted({run["device"] for run in results["runs"] if "device" in run}))
    epochs = results["settings"]["epochs"]
    text = f"One run each, {f'of {epochs:g} epochs' if epochs else 'at the default length'}, trained on {devices}."
    write_documents(
        folder,
        "report",
        f"{results['study']} on {results['dataset']}",
        [Section("Filtered test MRR", text, table, figure)],
    )
