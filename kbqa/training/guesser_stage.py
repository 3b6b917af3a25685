"""Learn to guess missing facts from some that the embeddings never saw."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kbqa.clues import gather_clues
from kbqa.inference import guess_features
from kbqa.ragged import Floats, Ints, contains
from kbqa.store.facts import link_keys, unpack
from kbqa.store.knowledge import Knowledge
from kbqa.training.perceptrons import fit_listwise
from kbqa.training.ranker_stage import write_perceptron
from kbqa.vectors import Vectors
from kbqa_data.graph import Facts
from kbqa_data.progress import progress

_MOST_HELD = 3000
_HELD_SHARE = 0.06
_LEAST_HELD = 25
_MOST_OBJECTS = 3


@dataclass(frozen=True)
class Riddle:
    """A held-out (subject, relation), with the objects that the rest of the graph suggests."""

    subject: int
    relation: int
    objects: Ints
    clues: Floats
    right: np.ndarray


def hold_out(knowledge: Knowledge, seed: int) -> tuple[list[tuple[int, int]], Facts]:
    """Some (subject, relation) pairs, and the facts that remain once their entities are wholly unlinked."""
    index, facts = knowledge.indexes.facts, knowledge.built.facts
    random = np.random.default_rng(seed)
    slots = random.choice(len(index.keys), min(len(index.keys), 20 * _MOST_HELD), replace=False)
    subjects, relations = unpack(index.keys[slots])
    guessable = (index.starts[slots + 1] - index.starts[slots] <= _MOST_OBJECTS) & (
        knowledge.schema.literal_share[relations] <= 0.5
    )
    count = min(_MOST_HELD, max(_LEAST_HELD, int(_HELD_SHARE * len(facts))), len(facts) // 6)
    pairs = list(
        zip(subjects[guessable][:count].tolist(), relations[guessable][:count].tolist(), strict=True)
    )
    if len(pairs) < _LEAST_HELD:
        return [], facts
    links = np.concatenate(
        [
            link_keys(np.array([subject]), knowledge.objects_of(subject, relation))
            for subject, relation in pairs
        ]
    )
    return pairs, facts[~contains(np.sort(links), link_keys(facts[:, 0], facts[:, 2]))]


def pose_riddles(knowledge: Knowledge, pairs: list[tuple[int, int]]) -> list[Riddle]:
    riddles = []
    for subject, relation in progress("Studying missing facts", pairs):
        hidden = np.sort(knowledge.objects_of(subject, relation))
        objects, clues = gather_clues(knowledge, subject, relation, hidden)
        if len(objects):
            riddles.append(Riddle(subject, relation, objects, clues, contains(hidden, objects)))
    return riddles


def write_guesser(
    knowledge: Knowledge, riddles: list[Riddle], vectors: Vectors | None, seed: int, path: Path
) -> None:
    if not riddles:
        return
    features = [
        guess_features(knowledge, vectors, riddle.subject, riddle.relation, riddle.objects, riddle.clues)
        for riddle in riddles
    ]
    right = np.concatenate([np.append(riddle.right, not riddle.right.any()) for riddle in riddles])
    lists = np.arange(len(riddles)).repeat(list(map(len, features)))
    write_perceptron(fit_listwise(np.concatenate(features), lists, right, seed), path)
