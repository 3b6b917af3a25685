"""Measurements as JSON files, so that a long run resumes."""

import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kbqa_data.errors import KbqaError
from kbqa_data.folders import write_atomically

Record = dict[str, Any]
log = logging.getLogger(__name__)


def remembered(path: Path, job: Record, measure: Callable[[], Record]) -> Record:
    """The record in `path` if it is of this very job; otherwise a fresh one, which replaces it."""
    if path.exists():
        stored = read_record(path)
        if all(stored.get(key) == value for key, value in job.items()):
            return stored
        log.info("%s came from other data or settings; measuring again.", path)
    record = job | measure()
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, f"{json.dumps(record, indent=1)}\n".encode())
    return record


def read_record(path: Path) -> Record:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise KbqaError(f"{path} is not a result file ({error}). Delete it to measure again.") from error


def read_records(folder: Path) -> list[Record]:
    return [read_record(path) for path in sorted(folder.glob("*.json"))]
