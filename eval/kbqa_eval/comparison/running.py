"""Run the comparison's rows, reusing those that are finished."""

import json
import logging
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from os import PathLike
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from kbqa.settings import CONTROLS, Settings
from kbqa.training.build import checked_backbone, teaching_rows
from kbqa.training.curriculum import usable
from kbqa.training.examples import Labeller
from kbqa.training.stages import fingerprint, indexed
from kbqa_data import Dataset, read_dataset
from kbqa_data.errors import KbqaError
from kbqa_data.folders import write_atomically
from kbqa_data.options import DEFAULT_OPTIONS, ReadOptions
from kbqa_embeddings import BACKBONE_NAMES
from kbqa_eval.comparison.report import write_report
from kbqa_eval.comparison.rows import Bench
from kbqa_eval.comparison.summary import summarise_rows
from kbqa_eval.outcomes import Gold, gold_standard
from kbqa_eval.provenance import claim, environment, label_of

GRAPHS = ("whole", "missing")
_QUICK_QUESTIONS = (1000, 300, 500)
_TEST_SHARE = 0.25
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    graph: str
    seed: int
    backbone: str

    def path(self, output: Path) -> Path:
        return output / "rows" / f"{self.graph}-{self.seed}-{self.backbone}.json"


def compare(
    dataset: Any,
    output: str | PathLike[str],
    *,
    questions: Any = None,
    options: ReadOptions = DEFAULT_OPTIONS,
    backbones: tuple[str, ...] = (),
    graphs: tuple[str, ...] = (),
    seeds: int = 1,
    quick: bool = False,
    shard: tuple[int, int] = (1, 1),
    **settings: Any,
) -> dict[str, Any]:
    """Compare `backbones`, `none` and `random`; write the results to the folder `output`, and return them.

    `shard` is (this machine, machines), from 1: each runs its share of the rows. `settings` are a build's.
    """
    chosen, output, graphs = Settings(**settings), Path(output), graphs or GRAPHS
    if quick:
        chosen = replace(
            chosen,
            epochs=chosen.epochs or 2,
            generated=chosen.generated or 1200,
            embedding_epochs=chosen.embedding_epochs or 2,
        )
    if not 1 <= shard[0] <= shard[1] or not set(graphs) <= set(GRAPHS):
        raise KbqaError(f"--shard is K/N with K from 1 to N, and --graph is {' or '.join(GRAPHS)}.")
    names = list(dict.fromkeys([*CONTROLS, *map(checked_backbone, backbones or BACKBONE_NAMES)]))
    data = read_dataset(dataset, options)
    splits = _splits(data, questions, chosen.seed, quick)
    identity = {
        "settings": {
            name: value for name, value in asdict(chosen).items() if name not in ("backbone", "device")
        }
        | {"quick": quick},
        "graph_checksum": data.checksum,
        "questions_and_code_checksum": fingerprint(splits),
    }
    claim(output, identity)

    work = output / f"work-{shard[0]}-of-{shard[1]}"
    whole = indexed(data.graph, work)
    train, valid = (usable(Labeller(whole, rows).examples()) for rows in splits[:2])
    golds = gold_standard(whole, splits[2])
    if sum(gold.answers is not None for gold in golds) < len(golds) / 2 and "missing" in graphs:
        _log.info("The missing-facts view is left out: the graph has no answers for most of these questions.")
        graphs = tuple(graph for graph in graphs if graph != "missing")
    jobs = [
        Job(graph, chosen.seed + offset, name)
        for offset in range(seeds)
        for graph in graphs
        for name in names
    ]
    share = jobs[len(jobs) * (shard[0] - 1) // shard[1] : len(jobs) * shard[0] // shard[1]]

    for (graph, seed), group in groupby(
        (job for job in share if not _is_done(job.path(output))), lambda job: (job.graph, job.seed)
    ):
        bench = Bench(
            whole,
            train,
            valid,
            golds,
            graph == "missing",
            replace(chosen, seed=seed),
            work / f"{graph}-{seed}",
        )
        for job in group:
            _run(bench, job, output, identity)

    rows = [json.loads(path.read_bytes()) for path in sorted(output.glob("rows/*.json"))]
    names = [
        name
        for name in (*CONTROLS, *BACKBONE_NAMES)
        if name in names or any(row["backbone"] == name for row in rows)
    ]
    if any(row["identity"] != identity for row in rows):
        raise KbqaError(f"Some files in {output / 'rows'} come from other data or settings. Delete them.")
    results = {
        "dataset": label_of(dataset),
        **identity,
        "test_questions": len(golds),
        **summarise_rows(rows, names, _facts_asked(golds)),
        "rows_to_run": sum(not _is_done(job.path(output)) for job in jobs),
    }
    write_report(results, output)
    return results


def _facts_asked(golds: list[Gold]) -> np.ndarray:
    """A number for each question, the same for those that ask for the same subject and relation."""
    numbers: dict[object, int] = {}
    return np.array(
        [
            numbers.setdefault(gold.example.pairs[:1] or place, len(numbers))
            for place, gold in enumerate(golds)
        ]
    )


def _is_done(path: Path) -> bool:
    return path.exists() and "error" not in json.loads(path.read_bytes())


def _run(bench: Bench, job: Job, output: Path, identity: dict[str, Any]) -> None:
    _log.info("Row %s: %s graph, seed %d.", job.backbone, job.graph, job.seed)
    try:
        row = bench.measure(job.backbone)
    except Exception as error:  # One backbone's failure must not cost the others.
        _log.warning("%s failed: %s", job.backbone, error)
        row = {"error": f"{type(error).__name__}: {error}"}
    job.path(output).parent.mkdir(exist_ok=True)
    record = asdict(job) | row | {"identity": identity, "environment": environment()}
    write_atomically(job.path(output), json.dumps(record).encode())


def _splits(data: Dataset, questions: Any, seed: int, quick: bool) -> list[list[dict[str, Any]]]:
    """Training, validation and test rows. Without a test split, a seeded quarter of the questions is one."""
    train, valid = teaching_rows(data, questions)
    if questions is None and "test" in data.questions:
        test = data.questions["test"].to_list()
    else:
        train = Random(seed).sample(train, len(train))
        test, train = train[: int(_TEST_SHARE * len(train))], train[int(_TEST_SHARE * len(train)) :]
    if not (test := [row for row in test if row["answers"] or row["relation"]]):
        raise KbqaError(
            "A comparison needs labelled questions. Give --questions, or a data set that has some."
        )
    sizes = _QUICK_QUESTIONS if quick else (None,) * 3
    return [
        Random(seed).sample(rows, size) if size and size < len(rows) else rows
        for rows, size in zip((train, valid, test), sizes, strict=True)
    ]
