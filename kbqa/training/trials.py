"""Known questions put through the encoder and the retriever once, for any backbone's ranker to learn from."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from random import Random

import numpy as np
from numpy.typing import NDArray

from kbqa.encoder import Encoder, Encodings
from kbqa.model import BATCH
from kbqa.ragged import Ints, contains, take
from kbqa.readings import Reader, Readings
from kbqa.retriever import Candidates, retrieve
from kbqa.store.facts import pack
from kbqa.store.knowledge import Knowledge
from kbqa.training.examples import Example
from kbqa_data.progress import progress

_MISSING_FACT_SHARE = 0.08
_MOST_ABSENT_BATCHES = 10


class Lack(Enum):
    """What the graph is made to seem to lack."""

    NOTHING = auto()
    SOME_FACTS = auto()
    SUBJECT = auto()


@dataclass(frozen=True)
class Trial:
    examples: list[Example]
    lack: Lack
    encodings: Encodings
    readings: Readings
    right: NDArray[np.bool_]
    """For each reading."""


def right_readings(
    examples: list[Example], questions: Ints, subjects: Ints, relations: Ints
) -> NDArray[np.bool_]:
    rows = zip(questions.tolist(), subjects.tolist(), relations.tolist(), strict=True)
    return np.array(
        [(subject, relation) in examples[question].pairs for question, subject, relation in rows], bool
    )


def encode(
    encoder: Encoder, examples: list[Example], description: str
) -> Iterator[tuple[list[Example], Encodings]]:
    for start in progress(description, range(0, len(examples), BATCH)):
        batch = examples[start : start + BATCH]
        yield batch, encoder([example.words for example in batch])


def run_trials(
    knowledge: Knowledge, encoder: Encoder, examples: list[Example], random: Random | None = None
) -> list[Trial]:
    """Given `random`, facts and subjects are hidden now and then, so that their absence can be learnt."""
    reader, trials = Reader(knowledge, encoder), []
    shuffled = random.sample(examples, len(examples)) if random else examples
    for number, (batch, encodings) in enumerate(encode(encoder, shuffled, "Trying questions")):
        subjects = np.array([example.pairs[0][0] if example.pairs else -1 for example in batch])
        lacks = (
            [Lack.SOME_FACTS, *[Lack.SUBJECT] * (number < _MOST_ABSENT_BATCHES)] if random else [Lack.NOTHING]
        )
        for lack in lacks:
            candidates = retrieve(knowledge, encodings, subjects if lack is Lack.SUBJECT else None)
            own = knowledge.pairs_of(candidates.entity)
            if random and lack is Lack.SOME_FACTS:
                own = take(
                    own,
                    ~contains(_some_right_pairs(batch, candidates, random), pack(own.owner, own.relation)),
                )
            readings = reader(encodings, candidates, own)
            trials.append(
                Trial(
                    batch,
                    lack,
                    encodings,
                    readings,
                    right_readings(batch, readings.question, readings.subject, readings.relation),
                )
            )
    return trials


def _some_right_pairs(examples: list[Example], candidates: Candidates, random: Random) -> np.ndarray:
    hidden = [example.pairs if random.random() < _MISSING_FACT_SHARE else () for example in examples]
    found = enumerate(zip(candidates.question.tolist(), candidates.entity.tolist(), strict=True))
    pairs = [
        (owner, relation)
        for owner, (question, entity) in found
        for subject, relation in hidden[question]
        if subject == entity
    ]
    owners, relations = np.array(pairs, np.int64).reshape(-1, 2).T
    return np.sort(pack(owners, relations))
