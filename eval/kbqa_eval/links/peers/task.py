"""What every library in the race is given, and what it must offer."""

import time
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from kbqa_data.graph import Facts


@dataclass(frozen=True)
class Task:
    entity_count: int
    relation_count: int
    train: Facts
    known: Facts
    """All splits together, to filter ranks with."""
    valid_sample: Facts
    test_sample: Facts


def dimension_of(backbone: str) -> int:
    """Reals per entity, the same for every library. TransR's cost grows with its square."""
    return 100 if backbone == "transr" else 200


class Budget:
    """CPU seconds of this process, so that a busy machine favours nobody."""

    def __init__(self, seconds: float) -> None:
        self._limit = seconds
        self._start: float | None = None
        self.facts = 0.0
        self.seconds = 0.0

    def start(self) -> None:
        """Called before every batch. The first call starts the clock, so that set-up is free."""
        if self._start is None:
            self._start = time.process_time()

    def spend(self, facts: float) -> bool:
        """Count a finished batch, and say whether time is left for another."""
        assert self._start is not None
        self.facts += facts
        self.seconds = time.process_time() - self._start
        return self.seconds < self._limit


class Peer(Protocol):
    settings: dict[str, Any]

    def __init__(self, backbone: str, task: Task) -> None: ...

    def train(self, budget: Budget) -> None: ...

    def mrr(self, facts: Facts) -> float:
        """Filtered, over both directions, by the library's own evaluator."""


def as_longs(facts: Facts) -> np.ndarray:
    return np.ascontiguousarray(facts, dtype=np.int64)
