"""The table of backbones by data sets: each cell is one `kbqa embed` with that set's recipe."""

import shutil
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path

from kbqa.links import embed
from kbqa_data import read_dataset
from kbqa_data.errors import KbqaError
from kbqa_embeddings import RECIPE_NAMES, check_backbone, default_recipe, named_recipe
from kbqa_eval.links.records import Record, remembered


def measure_cells(
    source: str,
    backbones: Iterable[str],
    results: Path,
    seed: int = 0,
    device: str = "auto",
    minutes: float | None = None,
) -> list[Record]:
    """A record for each backbone, kept in `results`/cells. A set with no recipe of its name gets defaults."""
    backbones = [check_backbone(backbone) for backbone in backbones]
    name, dataset = Path(source).resolve().name.lower(), read_dataset(source)
    if not {"train", "test"} <= set(dataset.splits):
        raise KbqaError(
            f"{source} lacks a train or a test split. Give a folder with train, valid and test files."
        )
    sizes = dataset.graph.entity_count, len(dataset.splits["train"])

    def measure(settings: Record) -> Record:
        run = results / f"unfinished-{name}-{settings['backbone']}"
        report = embed(source, run, seed=seed, device=device, minutes=minutes, **settings)
        assert report is not None
        shutil.rmtree(run)
        return {key: report[key] for key in ("parameters", "training", "valid", "test")}

    records = []
    for backbone in backbones:
        recipe = asdict(
            named_recipe(name, backbone) if name in RECIPE_NAMES else default_recipe(backbone, *sizes)
        )
        job = {
            "dataset": name,
            "backbone": backbone,
            "data_checksum": dataset.checksum,
            "seed": seed,
            "minutes": minutes,
            "recipe": recipe,
        }
        records.append(
            remembered(results / "cells" / f"{name}-{backbone}.json", job, partial(measure, recipe))
        )
    return records
