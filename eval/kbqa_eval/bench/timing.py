"""Clocks for calls and for whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from kbqa_data.errors import KbqaError

KBQA = (sys.executable, "-m", "kbqa")
_TURNS = 10


def seconds(call: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def median_milliseconds(call: Callable[[Any], Any], inputs: Sequence[Any]) -> float:
    """After a call to warm up."""
    call(inputs[0])
    return 1000 * median(seconds(call, each) for each in inputs)


def milliseconds_in_turns(
    cases: Mapping[str, tuple[Callable[[Any], Any], Sequence[Any]]],
) -> dict[str, float]:
    """`median_milliseconds` of each case. They take turns, so that a slow spell of the machine hits all alike."""
    turns: dict[str, list[float]] = {name: [] for name in cases}
    for turn in range(_TURNS):
        for name, (call, inputs) in cases.items():
            turns[name].append(median_milliseconds(call, inputs[turn::_TURNS]))
    return {name: median(times) for name, times in turns.items()}


def run_process(*command: str | Path) -> dict[str, float]:
    """The wall-clock seconds and the peak memory of a command."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise KbqaError(f"{' '.join(map(str, command))} failed: {log.read().decode()[-500:]}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"seconds": time.perf_counter() - start, "gigabytes": peak / 1e9}
