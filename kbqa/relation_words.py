"""How a question's words, outside its mention, bear on each relation."""

import numpy as np

from kbqa.encoder import Encodings
from kbqa.ragged import Floats, Ints
from kbqa.words import fold

_STEM = 5
_MOST_LABEL_WORDS = 10
_MOST_WORDS = 32
_SHORTEST_CONTENT_WORD = 3


class RelationWords:
    def __init__(self, relation_names: list[list[str]], associations: list[list[str]]) -> None:
        """`associations` are further words that go with each relation; one added after the build has none."""
        self._stems = {"": 0}
        self._words = np.zeros((len(relation_names), _MOST_WORDS), np.int64)
        in_label = np.zeros(self._words.shape, bool)
        for relation, wordings in enumerate(relation_names):
            # From the end, where a path keeps its most telling words.
            words = [word for wording in wordings for word in reversed(fold(wording).split())]
            content = [word for word in words if len(word) >= _SHORTEST_CONTENT_WORD] or words
            own = list(dict.fromkeys(map(_stem, content)))[:_MOST_LABEL_WORDS]
            further = associations[relation] if relation < len(associations) else []
            stems = list(dict.fromkeys([*own, *map(_stem, further)]))[:_MOST_WORDS]
            self._words[relation, : len(stems)] = [
                self._stems.setdefault(stem, len(self._stems)) for stem in stems
            ]
            in_label[relation, : len(own)] = True
        rarity = np.log1p(
            len(relation_names) / np.bincount(self._words[in_label], minlength=len(self._stems)).clip(1)
        )
        self._weights = (rarity[self._words] * in_label).astype(np.float32)
        self._weights /= self._weights.sum(axis=1, keepdims=True).clip(1e-6)

    def overlap(self, encodings: Encodings, question: Ints, relation: Ints) -> tuple[Floats, Floats, Floats]:
        """For each (question, relation): its label's share that is used, its words used, and other relations' words."""
        outside = (1 - encodings.in_mention).tolist()
        used = np.zeros((len(encodings), len(self._stems)), np.float32)
        for row, words in enumerate(encodings.words):
            for word, share in zip(words.folded, outside[row], strict=False):
                if stem := self._stems.get(_stem(word)):
                    used[row, stem] = max(used[row, stem], share)
        matched = used[question[:, None], self._words[relation]]
        explained = matched.sum(axis=1)
        return (
            (matched * self._weights[relation]).sum(axis=1),
            explained,
            used.sum(axis=1)[question] - explained,
        )


def _stem(word: str) -> str:
    return word.removesuffix("s")[:_STEM] or word
