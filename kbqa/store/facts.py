"""Facts indexed by (entity, relation), in both directions.

A relation here is directed: `2 * r` reads relation `r` from head to tail, and `2 * r + 1` reads it backwards.
"""

from dataclasses import dataclass

import numpy as np

from kbqa.ragged import Ints, expand
from kbqa_data.graph import Facts

_LOW_BITS = 32


def pack(high: Ints, low: Ints | int) -> Ints:
    """Two numbers as one sortable key."""
    return high.astype(np.int64) << _LOW_BITS | low


def unpack(keys: Ints) -> tuple[Ints, Ints]:
    return keys >> _LOW_BITS, keys & (1 << _LOW_BITS) - 1


def both_directions(facts: Facts) -> tuple[Ints, Ints]:
    """Each fact forwards and backwards: packed (subject, directed relation) keys, and the objects."""
    heads, relations, tails = facts.T
    keys = np.concatenate([pack(heads, 2 * relations), pack(tails, 2 * relations + 1)])
    return keys, np.concatenate([tails, heads])


@dataclass(frozen=True)
class Pairs:
    """The relations of some subjects, a row for each (subject, relation)."""

    owner: Ints
    """Index into the subjects that were asked about."""
    relation: Ints
    size: Ints
    """Number of objects."""


@dataclass(frozen=True)
class FactIndex:
    keys: Ints
    """Sorted, packed (subject, directed relation)."""
    starts: Ints
    """The objects of `keys[i]` are `objects[starts[i]:starts[i + 1]]`."""
    objects: Ints
    links: Ints
    """Sorted, packed (lower, higher) entities that some fact joins."""

    @classmethod
    def build(cls, facts: Facts, degrees: Ints) -> "FactIndex":
        """Objects are listed from the best connected down, as those are the best known."""
        keys, objects = both_directions(facts)
        keys, slots, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        by_degree = np.argsort(-degrees, kind="stable").astype(np.int32)
        ranks = np.argsort(by_degree)
        objects = by_degree[unpack(np.sort(pack(slots, ranks[objects])))[1]]
        return cls(keys, np.append(0, sizes.cumsum()), objects, np.sort(link_keys(facts[:, 0], facts[:, 2])))

    def pairs_of(self, subjects: Ints) -> Pairs:
        starts, ends = (
            self.keys.searchsorted(pack(subjects, 0)),
            self.keys.searchsorted(pack(subjects + 1, 0)),
        )
        owners, slots = expand(starts, ends)
        return Pairs(owners, unpack(self.keys[slots])[1], self.starts[slots + 1] - self.starts[slots])

    def objects_of(self, subject: int, relation: int) -> Ints | None:
        """A view, so that a long list costs nothing until it is read. None if the pair is not listed."""
        key = subject << _LOW_BITS | relation
        slot = self.keys.searchsorted(key)
        if slot == len(self.keys) or self.keys[slot] != key:
            return None
        return self.objects[self.starts[slot] : self.starts[slot + 1]]

    def neighbours(self, subjects: Ints, relation: int | None, most: int) -> tuple[Ints, Ints, Ints, Ints]:
        """Up to `most` objects of each pair of some subjects: owners, relations, objects and pair sizes."""
        low, high = (
            (pack(subjects, 0), pack(subjects + 1, 0))
            if relation is None
            else (pack(subjects, relation), pack(subjects, relation + 1))
        )
        owners, slots = expand(self.keys.searchsorted(low), self.keys.searchsorted(high))
        starts, ends = self.starts[slots], self.starts[slots + 1]
        pairs, rows = expand(starts, np.minimum(ends, starts + most))
        return owners[pairs], unpack(self.keys[slots])[1][pairs], self.objects[rows], (ends - starts)[pairs]

    def rows(self) -> tuple[Ints, Ints]:
        """The key and the object of every entry."""
        return self.keys.repeat(np.diff(self.starts)), self.objects


def link_keys(some: Ints, others: Ints) -> Ints:
    return pack(np.minimum(some, others), np.maximum(some, others))
