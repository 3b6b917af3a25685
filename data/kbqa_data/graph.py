"""A knowledge graph as columns: entities and relations are positions, facts are rows of them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Facts = NDArray[np.int32]
"""(n, 3): head, relation, tail."""


@dataclass(frozen=True)
class Graph:
    """Text columns are Arrow `large_string` arrays, so that millions of them can be memory-mapped."""

    entity_ids: pa.Array
    entity_names: pa.Array
    """The name to show; empty where an entity has none."""
    is_literal: NDArray[np.bool_]
    """True for values (numbers, dates, descriptions, RDF literals) as opposed to things."""
    alias_entities: NDArray[np.int32]
    alias_names: pa.Array
    """Further names: `alias_names[i]` names entity `alias_entities[i]`."""
    relation_ids: list[str]
    relation_names: list[list[str]]
    """Each relation's readable wordings, at least one; the first is shown."""
    facts: Facts
    """Without repeats."""

    @property
    def entity_count(self) -> int:
        return len(self.entity_ids)

    @property
    def relation_count(self) -> int:
        return len(self.relation_ids)
