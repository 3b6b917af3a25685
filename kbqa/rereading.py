"""A second reading of declined questions, for names whose own words misled the encoder.

"Who directed Born Yesterday?" looks like two steps to an encoder that has not met the title. The graph knows
better, so the question is encoded again with a meaningless word in the name's place.
"""

from dataclasses import replace

import numpy as np

from kbqa.encoder import IMPOSSIBLE, Encodings, Kind
from kbqa.ragged import Ints, best_of_each, take
from kbqa.retriever import Spans, exact_spans
from kbqa.store.knowledge import Knowledge
from kbqa.store.variants import Form
from kbqa.words import Words

_STAND_IN = "zorvath"


def misread_names(knowledge: Knowledge, encodings: Encodings, declined: Ints) -> Spans:
    """For each `declined` question, the longest name of several words that it spells around the marked mention."""
    spans = exact_spans([encodings.words[question] for question in declined])
    spans = replace(spans, question=declined[spans.question])
    first, last, kind = (
        scores.argmax(axis=1)[spans.question]
        for scores in (encodings.mention_start, encodings.mention_end, encodings.kind)
    )
    around = (spans.first <= first) & (spans.last >= last) & (spans.first < spans.last)
    # Where nothing was misread, a second try would only let more unknown relations through.
    understood = (spans.first == first) & (spans.last == last) & (kind == Kind.SIMPLE)
    spans = take(spans, around & ~understood)
    owners, names = knowledge.named(spans.key)
    spans = take(spans, owners[names.form < Form.SHORTENED])
    return take(spans, best_of_each(spans.question, spans.last - spans.first, 1))


def with_stand_ins(questions: list[Words], names: Spans) -> list[Words]:
    """Only what the encoder reads changes, and its offsets stay."""
    disguised = []
    for question, first, last in zip(names.question, names.first, names.last, strict=True):
        words = questions[question]
        start, end = words.starts[first], words.ends[last]
        blank = _STAND_IN[: end - start].ljust(end - start)
        disguised.append(replace(words, spoken=words.spoken[:start] + blank + words.spoken[end:]))
    return disguised


def with_mentions(encodings: Encodings, names: Spans) -> Encodings:
    """As if the encoder had been sure of these mentions."""
    places, first, last = np.arange(encodings.in_mention.shape[1]), names.first[:, None], names.last[:, None]
    return replace(
        encodings,
        mention_start=np.float32(IMPOSSIBLE) * (places != first),
        mention_end=np.float32(IMPOSSIBLE) * (places != last),
        in_mention=((first <= places) & (places <= last)).astype(np.float32),
    )
