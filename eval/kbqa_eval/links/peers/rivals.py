"""Measure the other libraries: a short pilot of each, then the full time for those still in the running."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version

from kbqa_data.errors import KbqaError
from kbqa_data.graph import Facts
from kbqa_eval.links.peers.task import Budget, Peer, Task
from kbqa_eval.links.records import Record

Remember = Callable[[Record, Callable[[], Record]], Record]
"""Returns the stored record of that job, or measures and stores it."""

SHALLOW = ("transe", "transh", "transr", "transd", "distmult", "complex")
LIBRARIES = {
    "pykeen": ("with_pykeen", "PyKeen", (*SHALLOW, "conve", "tucker")),
    "torchkge": ("with_torchkge", "TorchKge", SHALLOW),
    "torchbiggraph": ("with_biggraph", "BigGraph", ("transe", "distmult", "complex")),
}
PILOTS_PER_RUN = 15
PILOT_FACTS = 100
RACED_BACKBONES = LIBRARIES["pykeen"][2]


@dataclass(frozen=True)
class Rules:
    seconds: float = 300
    pilot_share: float = 0.85
    """A library goes on if its pilot reaches this share of the best pilot's MRR."""
    ranking_seconds: float = 4


def ranking_speed(rank: Callable[[Facts], object], facts: Facts, seconds: float) -> Record:
    """Facts ranked a second, on as much of the sample as fits in about `seconds`."""

    def timed(count: int) -> float:
        start = time.process_time()
        rank(facts[:count])
        return time.process_time() - start

    timed(2)  # Tables that a library builds on first use are not counted.
    probe = min(16, len(facts))
    each = max(timed(probe) - timed(1), 1e-3) / probe
    count = min(len(facts), max(probe, round(seconds / each)))
    return {"facts_timed": count, "facts_ranked_per_second": count / timed(count)}


def _measure(library: str, backbone: str, task: Task, seconds: float, valid: Facts, rules: Rules) -> Record:
    module, name, _ = LIBRARIES[library]
    try:
        peer: Peer = getattr(import_module(f"{__package__}.{module}"), name)(backbone, task)
    except ModuleNotFoundError as error:
        raise KbqaError(f"{error.name} is not installed. Run: pip install '.[peers]'") from error
    budget = Budget(seconds)
    peer.train(budget)
    return {
        "version": version(library),
        "settings": peer.settings,
        "train_seconds": budget.seconds,
        "facts_trained_per_second": budget.facts / budget.seconds,
        "valid_facts": len(valid),
        "valid_mrr": peer.mrr(valid),
    } | ranking_speed(peer.mrr, task.test_sample, rules.ranking_seconds)


def measure_rivals(backbone: str, task: Task, rules: Rules, remember: Remember) -> list[Record]:
    """Every pilot and every full run; `stage` tells them apart."""

    def run(stage: str, library: str, seconds: float, valid: Facts) -> Record:
        job = {"backbone": backbone, "library": library, "stage": stage, "allowed_seconds": seconds}
        return remember(job, lambda: _measure(library, backbone, task, seconds, valid, rules))

    libraries = [library for library, (*_, backbones) in LIBRARIES.items() if backbone in backbones]
    pilots = []
    if len(libraries) > 1:
        valid = task.valid_sample[:PILOT_FACTS]
        pilots = [run("pilot", library, rules.seconds / PILOTS_PER_RUN, valid) for library in libraries]
        bar = rules.pilot_share * max(pilot["valid_mrr"] for pilot in pilots)
        libraries = [pilot["library"] for pilot in pilots if pilot["valid_mrr"] >= bar]
    return pilots + [run("full", library, rules.seconds, task.valid_sample) for library in libraries]
