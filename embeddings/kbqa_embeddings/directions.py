"""Facts read in both directions: relation r becomes 2r from head to tail, and 2r + 1 back."""

import numpy as np
from numpy.typing import NDArray

from kbqa_data.graph import Facts

Positions = NDArray[np.int64]


def directed(facts: Facts, examples: Positions | None = None) -> Positions:
    """(..., 3). Example 2i is fact i read forwards, and 2i + 1 backwards. By default, all of them."""
    if examples is None:
        examples = np.arange(2 * len(facts))
    chosen = facts[examples >> 1].astype(np.int64)
    backwards = examples & 1
    chosen = np.where(backwards[..., None], chosen[..., ::-1], chosen)
    chosen[..., 1] = 2 * chosen[..., 1] + backwards
    return chosen


def pair_keys(heads: np.ndarray, relations: np.ndarray) -> Positions:
    return heads.astype(np.int64) << 32 | relations


def directed_pair_keys(facts: Facts) -> Positions:
    """The (head, directed relation) key of each example."""
    return pair_keys(facts[:, ::2], 2 * facts[:, 1:2] + np.arange(2)).ravel()


def tails_and_heads_per_pair(facts: Facts, relation_count: int) -> NDArray[np.float64]:
    """(R, 2): each relation's mean number of tails for a head, and of heads for a tail."""
    keys = np.sort(directed_pair_keys(facts))
    distinct = keys[np.diff(keys, prepend=-1) != 0] & 0xFFFFFFFF
    pairs = np.bincount(distinct, minlength=2 * relation_count).reshape(-1, 2)
    return np.bincount(facts[:, 1], minlength=relation_count)[:, None].clip(1) / pairs.clip(1)


def are_among(facts: Facts, others: Facts) -> NDArray[np.bool_]:
    sizes = np.maximum(facts.max(0, initial=0), others.max(0, initial=0)) + 1
    keys, other_keys = (np.ravel_multi_index(tuple(rows.T), sizes) for rows in (facts, others))
    other_keys = np.append(np.sort(other_keys), -1)
    return other_keys[np.searchsorted(other_keys[:-1], keys)] == keys


class KnownTails:
    """The tails of every (head, directed relation) pair."""

    def __init__(self, facts: Facts) -> None:
        keys = directed_pair_keys(facts)
        order = np.argsort(keys)
        self._keys = keys[order]
        self._tails = facts[:, ::-2].ravel()[order]

    def of(self, heads: np.ndarray, relations: np.ndarray) -> tuple[Positions, Positions]:
        """For each known tail, the position of its pair in the arguments; and the tail."""
        keys = pair_keys(heads, relations)
        starts = np.searchsorted(self._keys, keys)
        counts = np.searchsorted(self._keys, keys, side="right") - starts
        pairs = np.repeat(np.arange(len(keys)), counts)
        first_of_pair = np.cumsum(counts) - counts
        return pairs, self._tails[np.arange(len(pairs)) + (starts - first_of_pair)[pairs]].astype(np.int64)
