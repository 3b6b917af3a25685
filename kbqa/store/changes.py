"""What was added and removed since the build. It lies over the built arrays, which never change."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from kbqa.ragged import Floats, Ints


def _empty(dtype: type, axes: int = 1) -> Callable[[], np.ndarray]:
    return lambda: np.zeros((0,) * axes, dtype)


@dataclass(frozen=True)
class Changes:
    """New entities and relations are numbered after the built ones."""

    entity_ids: list[str] = field(default_factory=list)
    is_literal: NDArray[np.bool_] = field(default_factory=_empty(bool))
    degrees: Ints = field(default_factory=_empty(np.int64))
    entity_rows: Floats = field(default_factory=_empty(np.float32, 2))
    relation_ids: list[str] = field(default_factory=list)
    relation_names: list[list[str]] = field(default_factory=list)
    relation_rows: Floats = field(default_factory=_empty(np.float32, 2))
    """Embedding rows, two for each new relation."""
    relation_vectors: Floats = field(default_factory=_empty(np.float32, 2))
    """Where the encoder puts questions about each new relation."""
    names: list[tuple[int, list[str]]] = field(default_factory=list)
    """All the names of each entity whose names differ from the build's, the one to show first."""
    removed_entities: Ints = field(default_factory=_empty(np.int64))
