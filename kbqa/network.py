"""An exported network, run by ONNX Runtime."""

import os
from pathlib import Path

import numpy as np
import onnxruntime


def usable_cores() -> int:
    """`OMP_NUM_THREADS`, as torch reads it, or else the cores that this process may use."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdigit() and int(asked) else min(allowed, 8)


class Network:
    def __init__(self, source: Path | bytes, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Idle workers would otherwise spin through the NumPy stages and starve other threads.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
        self._inputs = [declared.name for declared in self._session.get_inputs()]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """Inputs are named by position, because the exporter leaves out those that a network ignores."""
        return self._session.run(
            None, {name: inputs[int(name.removeprefix("input"))] for name in self._inputs}
        )
