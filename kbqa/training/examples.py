"""Questions with what they mean in a graph, worked out from whatever labels came with them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np
from rapidfuzz.distance import OSA

from kbqa.encoder import Kind
from kbqa.model import checked_words
from kbqa.retriever import exact_spans
from kbqa.store.knowledge import Knowledge
from kbqa.store.variants import Form
from kbqa.words import Words, fold, name_key, split_words
from kbqa_data.errors import KbqaError
from kbqa_data.progress import progress

Pair = tuple[int, int]
"""A subject, or -1 where the graph lacks it, and a directed relation."""
Span = tuple[int, int]
"""A first and a last word."""


@dataclass(frozen=True)
class Example:
    words: Words
    mention: Span | None = None
    pairs: tuple[Pair, ...] = ()
    """The right readings. Answers alone may leave several."""
    kind: Kind = Kind.SIMPLE
    foreign: bool = False
    """True where the relation asked for is known not to be the graph's."""
    generated: bool = False

    def around_mention(self) -> tuple[str, str]:
        assert self.mention
        words = self.words
        return words.text[: words.starts[self.mention[0]]], words.text[words.ends[self.mention[1]] :]

    def with_mention(self, name: str) -> "Example":
        words, mention = place_mention(*self.around_mention(), name)
        return replace(self, words=words, mention=mention) if mention else self


def place_mention(before: str, after: str, name: str) -> tuple[Words, Span | None]:
    words = split_words(before + name + after)
    inside = [i for i, start in enumerate(words.starts) if len(before) <= start < len(before) + len(name)]
    return words, (inside[0], inside[-1]) if inside else None


def with_typo(text: str, random: Random) -> str:
    """One letter dropped, doubled, replaced, or swapped with the next."""
    places = [place for place, letter in enumerate(text) if letter.isalpha()]
    if len(places) < 4:
        return text
    at, other = random.choice(places), random.choice("abcdefghijklmnopqrstuvwxyz")
    slips = ("", text[at] + other, other, text[at + 1 : at + 2] + text[at])
    slip = random.randrange(len(slips))
    return text[:at] + slips[slip] + text[at + 1 + (slip == 3) :]


class Labeller:
    """Ties the text in a question table to a graph. Each label may be an id or a name."""

    def __init__(self, knowledge: Knowledge, rows: Iterable[Mapping[str, Any]]) -> None:
        self._knowledge = knowledge
        self.rows = list(rows)
        labels = list({label for row in self.rows for label in (row["subject"], *row["answers"]) if label})
        self._by_id = dict(zip(labels, knowledge.entities_with_ids(labels).tolist(), strict=True))
        self._relations = {
            fold(wording): number
            for number, wordings in enumerate(knowledge.relation_names)
            for wording in wordings
        } | {relation: number for number, relation in enumerate(knowledge.relation_ids)}

    def examples(self) -> list[Example]:
        """One for each row. It has no pairs where the graph cannot account for the labels."""
        examples = []
        for number, row in enumerate(progress("Matching questions to the graph", self.rows), 1):
            try:
                examples.append(self._example(row))
            except KbqaError as error:
                raise KbqaError(f"Question {number}: {error}") from error
        return examples

    def entities(self, label: str) -> list[int]:
        if (entity := self._by_id.get(label, -1)) >= 0:
            return [entity]
        rows = self._knowledge.named(np.array([name_key(fold(label))], np.uint64))[1]
        return rows.entity[rows.form < Form.SHORTENED].tolist()

    def answers(self, row: Mapping[str, Any]) -> set[int]:
        return {entity for label in row["answers"] for entity in self.entities(label)}

    def _example(self, row: Mapping[str, Any]) -> Example:
        words = checked_words(row["question"])
        spans = exact_spans([words])
        owners, names = self._knowledge.named(spans.key)
        mentions: dict[int, list[Span]] = defaultdict(list)
        for entity, first, last in zip(
            names.entity.tolist(), spans.first[owners].tolist(), spans.last[owners].tolist(), strict=True
        ):
            mentions[entity].append((first, last))

        def longest(subject: int) -> Span:
            return max(mentions[subject], key=lambda span: words.ends[span[1]] - words.starts[span[0]])

        subjects = self.entities(row["subject"]) if row["subject"] else list(mentions)
        pairs = self._pairs(row, subjects)
        known = [subject for subject, _ in pairs if subject >= 0]
        if named := [subject for subject in known if subject in mentions]:
            mention: Span | None = max(map(longest, named), key=lambda span: span[1] - span[0])
        else:
            mention = _nearest_span(words, fold(self._knowledge.name(known[0]))) if known else None
        return Example(words, mention, tuple(pairs))

    def _pairs(self, row: Mapping[str, Any], subjects: list[int]) -> list[Pair]:
        own = self._knowledge.pairs_of(np.array(subjects, np.int64))
        pairs = [
            (subjects[owner], relation)
            for owner, relation in zip(own.owner.tolist(), own.relation.tolist(), strict=True)
        ]
        if row["relation"]:
            relation = self._relations.get(row["relation"], self._relations.get(fold(row["relation"])))
            if relation is None:
                return []
            pairs = [pair for pair in pairs if pair[1] // 2 == relation]
            if not row["answers"]:
                forward = [pair for pair in pairs if pair[1] % 2 == 0]
                return (
                    forward or pairs or [(subjects[0] if row["subject"] and subjects else -1, 2 * relation)]
                )
        answers = np.array(list(self.answers(row)), np.int64)
        fits = []
        for pair in pairs:
            objects = self._knowledge.objects_of(*pair)
            fits.append(np.isin(objects, answers).sum() / (len(objects) + len(answers)))
        best = max(fits, default=0)
        return [pair for pair, fit in zip(pairs, fits, strict=True) if fit == best > 0]


def _nearest_span(words: Words, name: str) -> Span | None:
    size = name.count(" ") + 2
    spans = [
        (first, last) for first in range(len(words)) for last in range(first, min(first + size, len(words)))
    ]
    fits = [
        OSA.normalized_similarity(" ".join(words.folded[first : last + 1]), name) for first, last in spans
    ]
    return spans[fits.index(max(fits))] if max(fits) >= 0.45 else None
