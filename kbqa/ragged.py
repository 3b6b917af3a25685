"""Many short lists as one flat array, so that a batch of questions costs as many calls as one."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Table = TypeVar("Table")


def expand(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Every position in the ranges `starts[i]:ends[i]`, preceded by the `i` that each belongs to."""
    sizes = ends - starts
    owners = np.arange(len(sizes)).repeat(sizes)
    return owners, np.arange(len(owners)) + (ends - sizes.cumsum())[owners]


def matches(ordered: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """Every (index into `wanted`, index into `ordered`) whose values are equal."""
    return expand(ordered.searchsorted(wanted), ordered.searchsorted(wanted, "right"))


def contains(ordered: Ints, wanted: Ints) -> NDArray[np.bool_]:
    if not len(ordered):
        return np.zeros(wanted.shape, bool)
    return ordered.take(ordered.searchsorted(wanted), mode="clip") == wanted


def best_of_each(groups: Ints, scores: Floats | Ints, limit: int) -> Ints:
    """Indices of each group's `limit` highest scores, by group and then best first; ties keep their order."""
    order = np.lexsort((-scores, groups))
    if len(order) <= limit:
        return order
    ordered = groups[order]
    return order[np.arange(len(order)) - ordered.searchsorted(ordered) < limit]


def group_max(groups: Ints, values: Floats, count: int, floor: float) -> Floats:
    highest = np.full(count, floor, values.dtype)
    np.maximum.at(highest, groups, values)
    return highest


def take(table: Table, rows: Ints | NDArray[np.bool_]) -> Table:
    """Some rows of a dataclass whose fields are arrays of one length."""
    return type(table)(*[column[rows] for column in vars(table).values()])


def stack(first: Table, second: Table) -> Table:
    return type(first)(*map(np.concatenate, zip(vars(first).values(), vars(second).values(), strict=True)))
