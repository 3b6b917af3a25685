"""Candidates for a question's subject: the entities whose names are in it, exactly or nearly."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import regex
from rapidfuzz import process
from rapidfuzz.distance import OSA

from kbqa.encoder import IMPOSSIBLE, Encodings
from kbqa.ragged import Floats, Ints, best_of_each, contains, group_max, stack, take
from kbqa.store.facts import pack
from kbqa.store.knowledge import Knowledge
from kbqa.store.names import CROWD, NameIndex, crowd_keys
from kbqa.store.variants import Form
from kbqa.words import Words, name_key

LONGEST_MENTION = 32
_MOST_CANDIDATES = 64
_SURE_OF_MENTION = np.log(0.97)
"""An exact name this likely to be the mention makes a search for near misses needless."""
_NEAR_SPANS = 3
_NEAR_NAMES = 4
_REACH = 4
"""How many words beyond the marked mention a misspelt name may extend."""
_LEAST_SIMILARITY = 0.6
_NUMBER = regex.compile(r"\d+")


@dataclass(frozen=True)
class Spans:
    """Runs of words, `first` to `last`, each with the key of a name that it may stand for."""

    question: Ints
    first: Ints
    last: Ints
    key: Ints
    similarity: Floats
    """1 where the words spell the name."""
    partial: Floats
    """1 where the name holds the words and others besides."""


@dataclass(frozen=True)
class Candidates(Spans):
    """Sorted by question."""

    entity: Ints
    form: Ints
    namesakes: Ints
    mention: Floats
    """The encoder's log-probability for the span."""

    @property
    def promise(self) -> Floats:
        """A rough score, to choose those that are worth a closer look."""
        return self.mention + 12 * self.similarity + 2 * (self.last - self.first) - self.form


def near_names(
    knowledge: Knowledge, mention: str, limit: int, other_numbers: bool = False
) -> Iterator[tuple[str, float, bool]]:
    """Folded names close to a folded mention, each with its similarity and whether it holds the mention."""
    shortlist = [name for layer in knowledge.layers for name in layer.spelling.shortlist(mention)]
    typed = set(mention.split())
    for name, similarity, _ in process.extract(
        mention, shortlist, scorer=OSA.normalized_similarity, limit=None
    ):
        partial = typed < set(name.split())
        misspelt = similarity >= _LEAST_SIMILARITY and (other_numbers or not _other_number(mention, name))
        if similarity < 1 and (partial or misspelt):
            yield name, similarity, partial
            limit -= 1
            if not limit:
                return


def exact_spans(questions: list[Words]) -> Spans:
    rows: list[int] = []
    keys = []
    for question, words in enumerate(questions):
        for first in range(len(words)):
            text = ""
            for last, word in enumerate(words.folded[first : first + LONGEST_MENTION], first):
                text += word
                rows += (question, first, last)
                keys.append(name_key(text))
    columns = np.array(rows, np.int64).reshape(-1, 3).T
    ones = np.ones(len(keys), np.float32)
    return Spans(columns[0], columns[1], columns[2], np.array(keys, np.uint64), ones, 0 * ones)


def retrieve(knowledge: Knowledge, encodings: Encodings, absent: Ints | None = None) -> Candidates:
    """With `absent`, an entity for each question, act as if the graph lacked it and all of its name."""
    spans = exact_spans(encodings.words)
    found = _bearers(knowledge, encodings, spans, absent)
    unsure = np.ones(len(encodings), bool)
    unsure[found.question[(found.form < Form.SHORTENED) & (found.mention >= _SURE_OF_MENTION)]] = False
    if unsure.any():
        near = _near_spans(knowledge, encodings, take(spans, unsure[spans.question]))
        found = stack(found, _bearers(knowledge, encodings, near, absent))

    promise = found.promise
    distinct = best_of_each(pack(found.question, found.entity), promise, 1)
    return take(found, distinct[best_of_each(found.question[distinct], promise[distinct], _MOST_CANDIDATES)])


def _mention_scores(encodings: Encodings, spans: Spans) -> Floats:
    starts, ends = encodings.mention_start, encodings.mention_end
    return np.maximum(starts[spans.question, spans.first] + ends[spans.question, spans.last], IMPOSSIBLE)


def _bearers(knowledge: Knowledge, encodings: Encodings, spans: Spans, absent: Ints | None) -> Candidates:
    owners, names = knowledge.named(spans.key)
    if (names.namesakes > CROWD).any():
        owners, names = _with_crowds(knowledge, encodings, spans, owners, names)
    if absent is not None:
        present = ~contains(np.sort(owners[names.entity == absent[spans.question[owners]]]), owners)
        owners, names = owners[present], take(names, present)
    spans = take(spans, owners)
    mention = _mention_scores(encodings, spans)
    return Candidates(
        **vars(spans), entity=names.entity, form=names.form, namesakes=names.namesakes, mention=mention
    )


def _with_crowds(
    knowledge: Knowledge, encodings: Encodings, spans: Spans, owners: Ints, names: NameIndex
) -> tuple[Ints, NameIndex]:
    """Put first those bearers of a crowded name that have one of the likeliest relations."""
    crowded = np.unique(owners[names.namesakes > CROWD])
    relations = encodings.likely_relations[spans.question[crowded]]
    slots, more = knowledge.named(crowd_keys(spans.key[crowded, None], relations).ravel())
    return np.concatenate([crowded[slots // relations.shape[1]], owners]), stack(more, names)


def _near_spans(knowledge: Knowledge, encodings: Encodings, spans: Spans) -> Spans:
    scores = _mention_scores(encodings, spans)
    likeliest = best_of_each(spans.question, scores, _NEAR_SPANS)
    gaps = (
        group_max(spans.question, scores, len(encodings), IMPOSSIBLE)[spans.question[likeliest]]
        - scores[likeliest]
    )
    rows, keys, matches = [], [], []
    for row, gap in zip(likeliest[gaps < 4].tolist(), gaps[gaps < 4].tolist(), strict=True):
        question, first, last = int(spans.question[row]), int(spans.first[row]), int(spans.last[row])
        words = encodings.words[question].folded
        found = [
            (name, (first, last), similarity, partial)
            for name, similarity, partial in near_names(
                knowledge, " ".join(words[first : last + 1]), _NEAR_NAMES
            )
        ]
        for name, span, *fit in chain(
            found, _one_slip_away(knowledge, words, first, last) if gap == 0 else ()
        ):
            rows.append((question, *span))
            keys.append(name_key(name))
            matches.append(fit)
    columns, fits = np.array(rows, np.int64).reshape(-1, 3).T, np.array(matches, np.float32).reshape(-1, 2).T
    return Spans(columns[0], columns[1], columns[2], np.array(keys, np.uint64), fits[0], fits[1])


def _one_slip_away(
    knowledge: Knowledge, words: list[str], first: int, last: int
) -> Iterator[tuple[str, tuple[int, int], float, bool]]:
    """A typo often hides where a name ends, so look for names that the words around spell but for a slip."""
    low, high = max(0, first - _REACH), min(len(words), last + 1 + _REACH)
    edges = [
        (start, end)
        for start in range(low, min(last, first + 2) + 1)
        for end in range(max(start, first, last - 2), high)
    ]
    texts = [" ".join(words[start : end + 1]) for start, end in edges]
    nearby = " ".join(words[max(0, first - 2) : last + 3])
    names = [name for layer in knowledge.layers for name in layer.spelling.shortlist(nearby)]
    slips = process.cdist(names, texts, scorer=OSA.distance, score_cutoff=1)
    for row in np.flatnonzero(slips.min(axis=1) == 1).tolist():
        name, column = names[row], int(slips[row].argmin())
        if not _other_number(texts[column], name):
            yield name, edges[column], 1 - 1 / max(len(name), len(texts[column])), False


def _other_number(mention: str, name: str) -> bool:
    """ "Apollo 12" is no misspelling of "Apollo 13"."""
    numbers = _NUMBER.findall(mention)
    return bool(numbers) and _NUMBER.findall(name) not in ([], numbers)
