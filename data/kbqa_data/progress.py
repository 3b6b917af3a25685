"""Progress bars on standard error."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(description: str, items: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """A bar with an estimate. Short work shows none, and a log file gets only an occasional line."""
    interval = 0.2 if sys.stderr.isatty() else 15.0
    defaults = {"delay": 1.0, "mininterval": interval, "maxinterval": 60, "leave": False}
    return tqdm(items, desc=description, dynamic_ncols=True, **(defaults | options))
