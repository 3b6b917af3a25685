"""What the facts say about each directed relation as a whole."""

from dataclasses import dataclass, replace

import numpy as np

from kbqa.ragged import Floats, Ints, best_of_each
from kbqa.store.facts import FactIndex, unpack
from kbqa_data.graph import Graph

_COMPANIONS = 32
_SAMPLED_SUBJECTS = 300_000
_RANGE_LIMIT = 5000


@dataclass(frozen=True)
class Schema:
    fact_counts: Ints
    subject_counts: Ints
    literal_share: Floats
    """The share of a relation's objects that are values and not things."""
    companions: Ints
    """(relations, 32): the relations whose subjects most tend to have this one too."""
    companion_odds: Floats
    """The probability that a subject has this relation, given that it has the companion."""
    range_starts: Ints
    range_objects: Ints
    """Each relation's commonest objects, commonest first."""
    range_counts: Ints

    @classmethod
    def build(cls, graph: Graph, facts: FactIndex) -> "Schema":
        count = 2 * graph.relation_count
        subjects, relations = unpack(facts.keys)
        sizes = np.diff(facts.starts)
        fact_counts = np.bincount(relations, sizes, count).astype(np.int64)
        # A relation's objects are the subjects of its inverse.
        literals = np.bincount(relations ^ 1, sizes * graph.is_literal[subjects], count)
        commonest = best_of_each(relations ^ 1, sizes, _RANGE_LIMIT)
        return cls(
            fact_counts,
            np.bincount(relations, minlength=count),
            (literals / fact_counts.clip(1)).astype(np.float32),
            *_companions(subjects, relations, graph.entity_count, count),
            (relations[commonest] ^ 1).searchsorted(np.arange(count + 1)),
            subjects[commonest].astype(np.int32),
            sizes[commonest].astype(np.int32),
        )

    def range_of(self, relation: int) -> tuple[Ints, Ints]:
        """The relation's commonest objects, and how many facts each has."""
        rows = slice(self.range_starts[relation], self.range_starts[relation + 1])
        return self.range_objects[rows], self.range_counts[rows]

    def with_relations(self, added: int) -> "Schema":
        """Room for `added` more directed relations, about which nothing is known."""
        grown = {
            name: np.concatenate([column, np.zeros((added, *column.shape[1:]), column.dtype)])
            for name, column in vars(self).items()
            if not name.startswith("range")
        }
        return replace(self, **grown, range_starts=np.pad(self.range_starts, (0, added), "edge"))


def _companions(subjects: Ints, relations: Ints, entity_count: int, count: int) -> tuple[Ints, Floats]:
    from scipy.sparse import csr_array  # Only a build needs SciPy, and answering must start quickly.

    sampled = subjects % (1 + entity_count // _SAMPLED_SUBJECTS) == 0
    ones = np.ones(sampled.sum(), np.float32)
    has = csr_array((ones, (subjects[sampled], relations[sampled])), shape=(entity_count, count))
    together = (has.T @ has).tocoo()
    rows, columns, shared = (
        part[together.row != together.col] for part in (together.row, together.col, together.data)
    )
    odds = shared / (together.diagonal()[columns] + 1)
    kept = best_of_each(rows, odds * shared, _COMPANIONS)
    places = np.arange(len(kept)) - rows[kept].searchsorted(rows[kept])
    companions, companion_odds = (
        np.zeros((count, _COMPANIONS), np.int32),
        np.zeros((count, _COMPANIONS), np.float32),
    )
    companions[rows[kept], places] = columns[kept]
    companion_odds[rows[kept], places] = odds[kept]
    return companions, companion_odds
