"""A shortlist of names that are spelt nearly like a mention, without scanning them all."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kbqa.ragged import Ints, expand
from kbqa.store.facts import pack, unpack

_GRAM = 4
_SHORT = 8
"""One typo can spoil every 4-gram of a name this short, so its one-letter deletions are indexed too."""
_MOST_POSTINGS = 3000
_SHORTLIST = 48
_BLOCK = 200_000
_WEIGHTS = np.random.RandomState(0).randint(1 << 62, 1 << 63, _SHORT + _GRAM, np.uint64) | np.uint64(1)
# Column d hashes a text without its letter d; the last column hashes it whole.
_DELETIONS = np.stack([np.insert(_WEIGHTS[_GRAM:], gap, 0)[:_SHORT] for gap in range(_SHORT + 1)], axis=1)


@dataclass(frozen=True)
class SpellingIndex:
    spellings: pa.Array
    """Distinct folded names."""
    grams: Ints
    starts: Ints
    postings: Ints
    """The spellings that hold `grams[i]` are `postings[starts[i]:starts[i + 1]]`."""
    lengths: Ints

    @classmethod
    def build(cls, spellings: pa.Array) -> "SpellingIndex":
        entries: list[Ints] = [np.zeros(0, np.int64)]
        lengths = [np.zeros(0, np.int16)]
        for offset in range(0, len(spellings), _BLOCK):
            block = spellings[offset : offset + _BLOCK].to_pylist()
            owners, grams = _grams(block)
            entries.append(pack(grams, owners + offset))
            lengths.append(np.fromiter(map(len, block), np.int16))
        ordered = np.concatenate(entries)
        ordered.sort()
        grams, postings = (part.astype(np.int32) for part in unpack(ordered))
        starts = np.flatnonzero(np.diff(grams, prepend=-1))
        return cls(spellings, grams[starts], np.append(starts, len(grams)), postings, np.concatenate(lengths))

    def shortlist(self, mention: str) -> list[str]:
        """The spellings that share most of the folded mention's rarest grams."""
        grams = _grams([mention])[1].astype(np.int32)
        starts = self.starts[self.grams.searchsorted(grams)]
        sizes = self.starts[self.grams.searchsorted(grams, "right")] - starts
        rarest = sizes.argsort(kind="stable")
        starts, sizes = starts[rarest], sizes[rarest]
        sizes = sizes.clip(0, (_MOST_POSTINGS - sizes.cumsum() + sizes).clip(0))
        found, shared = np.unique(self.postings[expand(starts, starts + sizes)[1]], return_counts=True)
        closeness = shared - np.abs(self.lengths[found] - len(mention)) / 8
        # Arrow's `take` would import pandas, which costs a cold start more than all the rest.
        return [
            self.spellings[row].as_py()
            for row in found[(-closeness).argsort(kind="stable")[:_SHORTLIST]].tolist()
        ]


def _grams(texts: list[str]) -> tuple[Ints, Ints]:
    """31-bit hashes of each text's 4-grams and deletions, preceded by the text that each comes from."""
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    padded = "".join(f" {text} " for text in texts) + " " * _SHORT
    letters = np.frombuffer(padded.encode("utf-32-le"), np.uint32).astype(np.uint64)
    starts = (lengths + 2).cumsum() - lengths - 2

    owners, positions = expand(starts, starts + (lengths + 3 - _GRAM).clip(0))
    grams = letters[positions[:, None] + np.arange(_GRAM)] @ _WEIGHTS[:_GRAM]

    short = np.flatnonzero((lengths <= _SHORT) & (lengths > 2))
    places = np.arange(_SHORT + 1)
    rows = letters[starts[short, None] + 1 + places[:-1]] * (places[:-1] < lengths[short, None])
    used = places <= lengths[short, None]
    hashes = np.concatenate([grams, (rows @ _DELETIONS)[used]])
    return np.concatenate([owners, short[used.nonzero()[0]]]), (hashes >> np.uint64(33)).astype(np.int64)
