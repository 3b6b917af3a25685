"""Candidates for a question's subject: the entities whose names are in it, exactly or nearly."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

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
_SURE_OF_MENTION = np.log(0.9)
"""An exact name this likely to be the mention makes a search for near misses needless."""
_NEAR_SPANS = 3
_NEAR_NAMES = 4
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


def near_names(
    knowledge: Knowledge, mention: str, limit: int, other_numbers: bool = False
) -> Iterator[tuple[str, float, bool]]:
    """Folded names close to a folded mention, each with its similarity and whether it holds the mention."""
    shortlist = [name for layer in knowledge.layers for name in layer.spelling.shortlist(mention)]
    typed, numbers = set(mention.split()), [] if other_numbers else _NUMBER.findall(mention)
    for name, similarity, _ in process.extract(
        mention, shortlist, scorer=OSA.normalized_similarity, limit=None
    ):
        partial = typed < set(name.split())
        # "Apollo 12" is no misspelling of "Apollo 13".
        other_number = numbers and _NUMBER.findall(name) not in ([], numbers)
        if similarity < 1 and (partial or (similarity >= _LEAST_SIMILARITY and not other_number)):
            yield name, similarity, partial
            limit -= 1
            if not limit:
                return


def exact_spans(questions: list[Words]) -> Spans:
    rows, keys = [], []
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
    whole = found.form < Form.SHORTENED
    surest = group_max(found.question[whole], found.mention[whole], len(encodings), IMPOSSIBLE)
    unsure = surest < _SURE_OF_MENTION
    if unsure.any():
        near = _near_spans(knowledge, encodings, take(spans, unsure[spans.question]))
        found = stack(found, _bearers(knowledge, encodings, near, absent))

    promise = found.mention + 12 * found.similarity + 2 * (found.last - found.first) - found.form
    distinct = best_of_each(pack(found.question, found.entity), promise, 1)
    return take(found, distinct[best_of_each(found.question[distinct], promise[distinct], _MOST_CANDIDATES)])


def _mention_scores(encodings: Encodings, spans: Spans) -> Floats:
    starts, ends = encodings.mention_start, encodings.mention_end
    return (starts[spans.question, spans.first] + ends[spans.question, spans.last]).clip(IMPOSSIBLE)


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
    best = group_max(spans.question, scores, len(encodings), IMPOSSIBLE)
    rows, keys, similarities, partials, lasts, firsts = [], [], [], [], [], []
    for row in likeliest[scores[likeliest] > best[spans.question[likeliest]] - 5].tolist():
        words, first, last = (
            encodings.words[spans.question[row]].folded,
            int(spans.first[row]),
            int(spans.last[row]),
        )
        for name, similarity, partial in near_names(
            knowledge, " ".join(words[first : last + 1]), _NEAR_NAMES
        ):
            wider, fit = (
                _best_fit(words, first, last, name) if similarity < 0.85 else ((first, last), similarity)
            )
            rows.append(row)
            keys.append(name_key(name))
            firsts.append(wider[0])
            lasts.append(wider[1])
            similarities.append(min(fit, 0.99))
            partials.append(partial and wider == (first, last))
    return replace(
        take(spans, np.array(rows, np.int64)),
        first=np.array(firsts, np.int64),
        last=np.array(lasts, np.int64),
        key=np.array(keys, np.uint64),
        similarity=np.array(similarities, np.float32),
        partial=np.array(partials, np.float32),
    )


def _best_fit(words: list[str], first: int, last: int, name: str) -> tuple[tuple[int, int], float]:
    """A typo often hides where a name ends, so see whether a wider span spells it."""
    edges = [
        (start, end)
        for start in range(first, max(first - 3, -1), -1)
        for end in range(last, min(last + 3, len(words)))
    ]
    fits = [OSA.normalized_similarity(" ".join(words[start : end + 1]), name) for start, end in edges]
    best = fits.index(max(fits)) if max(fits) >= 0.85 else 0
    return edges[best], fits[best]
