"""What was added and removed since the build. It lies over the built arrays, which never change."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from kbqa.ragged import Floats, Ints

_NO_INTS = partial(np.zeros, 0, np.int64)
_NO_ROWS = partial(np.zeros, (0, 0), np.float32)


@dataclass(frozen=True)
class Changes:
    """New entities and relations are numbered after the built ones."""

    entity_ids: list[str] = field(default_factory=list)
    is_literal: NDArray[np.bool_] = field(default_factory=partial(np.zeros, 0, bool))
    degrees: Ints = field(default_factory=_NO_INTS)
    entity_rows: Floats = field(default_factory=_NO_ROWS)
    relation_ids: list[str] = field(default_factory=list)
    relation_names: list[list[str]] = field(default_factory=list)
    relation_rows: Floats = field(default_factory=_NO_ROWS)
    """Embedding rows, two for each new relation."""
    relation_vectors: Floats = field(default_factory=_NO_ROWS)
    """Where the encoder puts questions about each new relation."""
    names: list[tuple[int, list[str]]] = field(default_factory=list)
    """All the names of each entity whose names differ from the build's, the one to show first."""
    removed_entities: Ints = field(default_factory=_NO_INTS)
