"""How many of a relation's own words a question uses."""

import numpy as np

from kbqa.encoder import Encodings
from kbqa.ragged import Floats, Ints
from kbqa.words import fold

_STEM = 5
_MOST_WORDS = 10
_SHORTEST_CONTENT_WORD = 3


class RelationWords:
    def __init__(self, relation_names: list[list[str]]) -> None:
        self._stems = {"": 0}
        self._words = np.zeros((len(relation_names), _MOST_WORDS), np.int64)
        for relation, wordings in enumerate(relation_names):
            # From the end, where a path keeps its most telling words.
            words = [word for wording in wordings for word in reversed(fold(wording).split())]
            content = [word for word in words if len(word) >= _SHORTEST_CONTENT_WORD] or words
            stems = list(dict.fromkeys(map(_stem, content)))[:_MOST_WORDS]
            self._words[relation, : len(stems)] = [
                self._stems.setdefault(stem, len(self._stems)) for stem in stems
            ]
        rarity = np.log1p(len(relation_names) / np.bincount(self._words.ravel()).clip(1))
        self._weights = (rarity[self._words] * (self._words > 0)).astype(np.float32)
        self._weights /= self._weights.sum(axis=1, keepdims=True).clip(1e-6)

    def overlap(self, encodings: Encodings, question: Ints, relation: Ints) -> tuple[Floats, Floats]:
        """The weighted share and the number of each relation's words that stand outside the mention."""
        outside = (1 - encodings.in_mention).tolist()
        used = np.zeros((len(encodings), len(self._stems)), np.float32)
        for row, words in enumerate(encodings.words):
            for word, share in zip(words.folded, outside[row], strict=False):
                if stem := self._stems.get(_stem(word)):
                    used[row, stem] = max(used[row, stem], share)
        matched = used[question[:, None], self._words[relation]]
        return (matched * self._weights[relation]).sum(axis=1), matched.sum(axis=1)


def _stem(word: str) -> str:
    return word.removesuffix("s")[:_STEM] or word
