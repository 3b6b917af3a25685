"""One BERT pass over a question: where the mention is, which relation is meant, what kind of question it is."""

import json
from collections import defaultdict
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from kbqa.network import Network, usable_cores
from kbqa.ragged import Floats, Ints
from kbqa.words import Words
from kbqa_data.errors import KbqaError

_TOKENS_PER_PASS = 512
"""More than this and a layer's activations leave the processor's cache."""
IMPOSSIBLE = -30.0
"""The floor of every log-probability."""


class Kind(IntEnum):
    SIMPLE = 0
    TWO_STEPS = 1
    TWO_CONDITIONS = 2
    YES_OR_NO = 3
    NEGATION = 4
    COMPARISON = 5
    COUNT = 6
    SMALL_TALK = 7


@dataclass(frozen=True)
class Encodings:
    """A batch of questions. Word columns are padded to the longest; probabilities are logarithms."""

    words: list[Words]
    mention_start: Floats
    mention_end: Floats
    in_mention: Floats
    """A plain probability for each word."""
    relation: Floats
    """(questions, directed relations), among those that the graph has."""
    likely_relations: Ints
    """(questions, up to 8), likeliest first."""
    known_relation: Floats
    """Log-odds that the relation asked for is one of the graph's."""
    kind: Floats
    context: Floats
    """A unit vector for the question without its mention."""
    mention: Floats
    """A unit vector for the mention."""

    def __len__(self) -> int:
        return len(self.words)

    @property
    def vectors(self) -> Floats:
        """What the projections into the embedding spaces start from."""
        return np.concatenate([self.context, self.mention], axis=1)


def word_tokens(words: Words, offsets: list[tuple[int, int]]) -> tuple[list[int], list[int]]:
    """The first and the last token of each word, given the characters that each token covers."""
    first, last = [], []
    token, final = 1, len(offsets) - 2  # Special tokens stand at both ends.
    for start, end in zip(words.starts, words.ends, strict=True):
        while token < final and offsets[token][1] <= start:
            token += 1
        first.append(token)
        while token < final and offsets[token][1] < end and offsets[token + 1][0] < end:
            token += 1
        last.append(token)
    return first, last


class Encoder:
    def __init__(self, folder: Path, file: str = "encoder.onnx") -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._network = Network(folder / file, usable_cores())
        # Mapped now, because a rebuild may delete the file before it is needed again.
        self._file = np.memmap(folder / file, mode="r")
        settings = json.loads((folder / "encoder.json").read_bytes())
        self._most_tokens = settings["most_tokens"]
        self.associations: list[list[str]] = settings["associations"]
        self.label_vectors: Floats = np.load(folder / "label_vectors.npy")
        """(relations, width): the pretrained model's reading of each relation's wordings."""
        self._added_relations = self.label_vectors[:0]

    def add_relations(self, vectors: Floats) -> None:
        """Let relations that came after the build compete, by their text alone."""
        self._added_relations = np.concatenate([self._added_relations, vectors])
        self.label_vectors = np.concatenate([self.label_vectors, vectors])

    @cached_property
    def _one_core_network(self) -> Network:
        return Network(self._file.tobytes())

    def __call__(self, questions: list[Words], *, one_core: bool = False) -> Encodings:
        """`one_core` is for callers that keep the other cores busy themselves."""
        network = self._one_core_network if one_core else self._network
        shape = (len(questions), max(map(len, questions)))
        first, last = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
        by_length: dict[int, list[int]] = defaultdict(list)
        token_ids = []
        for row, words in enumerate(questions):
            encoding = self._tokenizer.encode(words.spoken)
            if len(encoding) > self._most_tokens:
                raise KbqaError(
                    f"The question {words.text[:30]!r}... has {len(encoding)} tokens, and the encoder "
                    f"reads at most {self._most_tokens}. Shorten it."
                )
            first[row, : len(words)], last[row, : len(words)] = word_tokens(words, encoding.offsets)
            token_ids.append(encoding.ids)
            by_length[len(encoding)].append(row)

        # Only questions of one length share a pass: with no padding, none can affect another.
        starts, ends, within = np.full((3, len(questions), max(by_length)), IMPOSSIBLE, np.float32)
        outputs: list[np.ndarray] = []
        for length, group in by_length.items():
            size = max(1, _TOKENS_PER_PASS // length)
            for rows in (group[offset : offset + size] for offset in range(0, len(group), size)):
                tokens = np.array([token_ids[row] for row in rows], np.int64)
                starts[rows, :length], ends[rows, :length], within[rows, :length], *parts = network(
                    tokens, self._added_relations
                )
                outputs = outputs or [
                    np.empty((len(questions), *part.shape[1:]), part.dtype) for part in parts
                ]
                for output, part in zip(outputs, parts, strict=True):
                    output[rows] = part
        # Padding points at the opening special token, where no mention starts or ends.
        every = np.arange(len(questions))[:, None]
        marks = (
            np.maximum(starts[every, first], IMPOSSIBLE),
            np.maximum(ends[every, last], IMPOSSIBLE),
            0.5 + 0.5 * np.tanh(within[every, first] / 2),
        )
        return Encodings(questions, *marks, *outputs)
