"""The state of an unfinished run, in one file that is replaced atomically."""

import json
import os
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from kbqa_data.errors import KbqaError
from kbqa_embeddings.recipe import Recipe

INTERVAL_SECONDS = 10
"""At least; saving never takes more than a twentieth of the time."""


def job_fingerprint(recipe: Recipe, settings: list[object], *arrays: np.ndarray) -> str:
    digest = xxhash.xxh3_64(json.dumps([asdict(recipe), settings, [len(array) for array in arrays]]).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array, np.int32).data)
    return digest.hexdigest()


class Checkpoint:
    """Saves and restores live tensors. One from another job is never resumed."""

    def __init__(self, folder: Path, fingerprint: str, tensors: dict[str, Tensor]) -> None:
        self._path = folder / "embeddings-checkpoint.safetensors"
        self._job = {"job": fingerprint}
        self._tensors = tensors
        self._due = time.monotonic() + INTERVAL_SECONDS

    def restore(self) -> None:
        if not self._path.exists():
            return
        try:
            with safe_open(self._path, "pt") as file:
                if file.metadata() == self._job:
                    for name, tensor in self._tensors.items():
                        tensor.copy_(file.get_tensor(name))
        except SafetensorError as error:
            raise KbqaError(
                f"The checkpoint {self._path} is damaged ({error}). Delete it to start over."
            ) from error

    def save_if_due(self) -> None:
        start = time.monotonic()
        if start < self._due:
            return
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_suffix(".draft")
        try:
            save_file(self._tensors, draft, self._job)
        except SafetensorError as error:
            raise KbqaError(
                f"Cannot write {draft} ({error}). Free some space and run again to resume."
            ) from error
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(self._path)
        end = time.monotonic()
        self._due = end + max(INTERVAL_SECONDS, 20 * (end - start))
