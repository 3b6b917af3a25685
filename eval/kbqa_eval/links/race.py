"""kbqa against the other libraries, on one thread: time to their best MRR, and facts ranked a second."""

import time
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import torch

from kbqa_data import Dataset, read_dataset
from kbqa_data.errors import KbqaError
from kbqa_data.graph import Facts
from kbqa_embeddings import Recipe, default_recipe, evaluate, train
from kbqa_embeddings.choices import check_choice
from kbqa_embeddings.directions import KnownTails
from kbqa_eval.links.peers.rivals import RACED_BACKBONES, Rules, measure_rivals, ranking_speed
from kbqa_eval.links.peers.task import Task, dimension_of
from kbqa_eval.links.records import Record, remembered
from kbqa_eval.links.tables import LEARNING

SAMPLE = 1000
FIRST_EPOCHS = 0.125
THROUGHPUT_EPOCHS = 0.5
"""Where facts a second are compared, a shorter run would be largely set-up."""
# The sizes that the other libraries are given.
SIZES = {
    "transr": {"relation_dimension": 100},
    "tucker": {"relation_dimension": 32},
    "conve": {"channels": 8},
}


def task_of(dataset: Dataset) -> Task:
    graph = dataset.graph
    if not {"train", "valid", "test"} <= set(dataset.splits):
        raise KbqaError("The race needs a train, a valid and a test split. Give a folder that has them.")
    entity_order, relation_order = (
        np.argsort(np.argsort(ids)) for ids in (graph.entity_ids.to_pylist(), graph.relation_ids)
    )

    def sample(facts: Facts) -> Facts:
        """Drawn in the order of the ids, so the same whatever the order of the files."""
        order = np.lexsort(
            [entity_order[facts[:, 2]], relation_order[facts[:, 1]], entity_order[facts[:, 0]]]
        )
        return facts[order][np.random.default_rng(0).permutation(len(facts))[:SAMPLE]]

    train_facts, valid, test = (dataset.splits[split] for split in ("train", "valid", "test"))
    return Task(
        graph.entity_count, graph.relation_count, train_facts, graph.facts, sample(valid), sample(test)
    )


def _measure_ours(recipe: Recipe, task: Task, goal: float, rules: Rules) -> Record:
    """Whole runs of doubling length, set-up included, until one reaches the goal."""
    known, runs = KnownTails(task.known), []
    epochs, seconds, mrr = FIRST_EPOCHS if goal >= LEARNING else THROUGHPUT_EPOCHS, 0.0, -1.0
    while mrr < goal and seconds < rules.seconds / 2:
        start = time.process_time()
        embeddings = train(
            task.train,
            task.entity_count,
            task.relation_count,
            recipe.changed({"epochs": epochs}),
            device="cpu",
        )
        seconds = time.process_time() - start
        mrr = evaluate(embeddings, task.valid_sample, known, "cpu").mrr
        runs.append({"epochs": epochs, "train_seconds": seconds, "valid_mrr": mrr})
        epochs *= 2
    speed = {"facts_trained_per_second": runs[-1]["epochs"] * len(task.train) / seconds}
    rank = partial(evaluate, embeddings, known_facts=known, device="cpu")
    return runs[-1] | speed | ranking_speed(rank, task.test_sample, rules.ranking_seconds) | {"runs": runs}


def race(
    source: str, results: Path, backbones: Iterable[str] = RACED_BACKBONES, rules: Rules | None = None
) -> list[Record]:
    """Every library's records, ours last for each backbone. They are kept in `results`/peers."""
    backbones = [check_choice("backbone of the race", backbone, RACED_BACKBONES) for backbone in backbones]
    rules, dataset = rules or Rules(), read_dataset(source)
    task, records = task_of(dataset), []

    def remember(job: Record, measure: Callable[[], Record]) -> Record:
        path = results / "peers" / "{backbone}-{library}-{stage}.json".format(**job)
        return remembered(path, job | {"data_checksum": dataset.checksum}, measure)

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        for backbone in backbones:
            rivals = measure_rivals(backbone, task, rules, remember)
            goal = max(rival["valid_mrr"] for rival in rivals if rival["stage"] == "full")
            sizes = {"dimension": dimension_of(backbone), "hold_out": 0} | SIZES.get(backbone, {})
            recipe = default_recipe(backbone, task.entity_count, len(task.train)).changed(sizes)
            job = {
                "backbone": backbone,
                "library": "kbqa",
                "stage": "full",
                "goal": goal,
                "settings": asdict(recipe),
            }
            records += [*rivals, remember(job, partial(_measure_ours, recipe, task, goal, rules))]
    finally:
        torch.set_num_threads(threads)
    return records
