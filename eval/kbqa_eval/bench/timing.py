"""Clocks for calls and for whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from kbqa_data.errors import KbqaError

KBQA = (sys.executable, "-m", "kbqa")


def seconds(call: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def median_milliseconds(call: Callable[[Any], Any], inputs: Sequence[Any]) -> float:
    """After a call to warm up."""
    call(inputs[0])
    return 1000 * median(seconds(call, each) for each in inputs)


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
