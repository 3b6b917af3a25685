"""What was added and removed since the build. It lies over the built arrays, which never change."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from kbqa.ragged import Floats, Ints


def _none(dtype: type, *shape: int) -> np.ndarray:
    return field(default_factory=lambda: np.zeros((0, *shape), dtype))


@dataclass(frozen=True)
class Changes:
    """New entities and relations are numbered after the built ones."""

    entity_ids: list[str] = field(default_factory=list)
    is_literal: NDArray[np.bool_] = _none(bool)
    degrees: Ints = _none(np.int64)
    entity_rows: Floats = _none(np.float32, 0)
    relation_ids: list[str] = field(default_factory=list)
    relation_names: list[list[str]] = field(default_factory=list)
    relation_rows: Floats = _none(np.float32, 0)
    """Embedding rows, two for each new relation."""
    relation_vectors: Floats = _none(np.float32, 0)
    """Where the encoder puts questions about each new relation."""
    names: list[tuple[int, list[str]]] = field(default_factory=list)
    """All the names of each entity whose names differ from the build's, the one to show first."""
    removed_entities: Ints = _none(np.int64)
