"""How one file was understood, and what was left out of it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

SHOWN = 5


@dataclass
class FileReport:
    file: str
    format: str
    content: str = ""
    rows: int = 0
    columns: dict[str, str] = field(default_factory=dict)
    skipped: list[dict[str, Any]] = field(default_factory=list)
    """Each with a `reason`, a `count`, and the first `lines` (none where the format has no rows)."""

    def skip(self, reason: str, lines: ArrayLike = (), count: int = 0) -> None:
        numbers = np.asarray(lines)
        count = count or len(numbers)
        if not count:
            return
        entry = next((entry for entry in self.skipped if entry["reason"] == reason), None)
        if entry is None:
            entry = {"reason": reason, "count": 0, "lines": []}
            self.skipped.append(entry)
        entry["count"] += count
        entry["lines"] = (entry["lines"] + numbers[:SHOWN].tolist())[:SHOWN]
