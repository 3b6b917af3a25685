"""Choose subject and relation by distance in the embedding space alone, as KEQA does."""

from dataclasses import dataclass

import numpy as np
import torch

from kbqa.encoder import Encodings
from kbqa.ragged import Floats, Ints, best_of_each, group_max, take
from kbqa.relation_words import RelationWords
from kbqa.retriever import retrieve
from kbqa.store.knowledge import Knowledge
from kbqa.training.examples import Example
from kbqa.training.networks import Alignment
from kbqa.training.perceptrons import apply, fit_listwise
from kbqa.training.trials import right_readings
from kbqa_embeddings import Embeddings

KEQA_WEIGHTS = np.array([-1, -0.39, -0.43, 0.1, 0.1])
"""Distances of relation, head and composed tail, then small rewards for matching the name and the label."""
_SAME_MENTION = 2.0
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Choices:
    """Every (subject, relation) in the graph that bears a batch's likeliest mentions."""

    question: Ints
    subject: Ints
    relation: Ints
    matches: Floats
    """(choices, 2): of the name, and of the label."""


def list_choices(knowledge: Knowledge, words: RelationWords, encodings: Encodings) -> Choices:
    found = retrieve(knowledge, encodings)
    promise = found.mention + 12 * found.similarity
    found = take(
        found,
        promise > group_max(found.question, promise, len(encodings), -np.inf)[found.question] - _SAME_MENTION,
    )
    pairs = knowledge.pairs_of(found.entity)
    question = found.question[pairs.owner]
    matches = np.column_stack(
        [found.similarity[pairs.owner], words.overlap(encodings, question, pairs.relation // 2)[0]]
    )
    return Choices(question, found.entity[pairs.owner], pairs.relation, matches)


class Space:
    """One backbone's embeddings, with the projections into them; or neither, for `none`."""

    def __init__(self, embeddings: Embeddings | None, alignment: Alignment | None) -> None:
        self._embeddings, self._alignment = embeddings, alignment

    def terms(self, encodings: Encodings, choices: Choices) -> Floats:
        """(choices, 5): the terms of KEQA's sum."""
        distances = np.zeros((len(choices.question), 3), np.float32)
        if self._embeddings and self._alignment:
            with torch.no_grad():
                vectors = torch.from_numpy(encodings.vectors)
                heads, relations = (
                    self._alignment.entity.predict(vectors).numpy(),
                    self._alignment.relation.predict(vectors).numpy(),
                )
            for start in range(0, len(distances), _ROWS_AT_ONCE):
                rows = np.arange(start, min(start + _ROWS_AT_ONCE, len(distances)))
                distances[rows] = _distances(self._embeddings, take(choices, rows), heads, relations)
        return np.column_stack([distances, choices.matches])


def _distances(embeddings: Embeddings, choices: Choices, heads: Floats, relations: Floats) -> Floats:
    actual = embeddings.entity_rows[choices.subject], embeddings.relation_rows[choices.relation]
    # What a question does not predict, such as a bias or a projection matrix, is the candidate's own.
    head, relation = actual[0].copy(), actual[1].copy()
    head[:, embeddings.entity_alignment] = heads[choices.question]
    relation[:, embeddings.relation_alignment] = relations[choices.question]
    gaps = (
        relation - actual[1],
        head - actual[0],
        embeddings.queries(head, relation) - embeddings.queries(*actual),
    )
    return np.column_stack([np.linalg.norm(gap, axis=1) for gap in gaps])


Batch = tuple[list[Example], Encodings, Choices]


def choose(space: Space, fitting: list[Batch], testing: list[Batch], seed: int) -> dict[str, list[list[int]]]:
    """The subject and relation that each weighting picks for each test question; -1 where there is no choice."""

    def scale_free(terms: Floats, choices: Choices, questions: int) -> Floats:
        """A log distance less the question's least does not depend on a backbone's scale."""
        logs = np.log(terms[:, :3] + 1e-6).astype(np.float32)
        least = [
            -group_max(choices.question, -column, questions, -np.inf)[choices.question] for column in logs.T
        ]
        return np.column_stack([logs - np.column_stack(least), terms[:, 3:]]).astype(np.float32)

    offsets = np.cumsum([0, *(len(examples) for examples, _, _ in fitting)])
    learned = fit_listwise(
        np.concatenate(
            [
                scale_free(space.terms(encodings, choices), choices, len(encodings))
                for _, encodings, choices in fitting
            ]
        ),
        np.concatenate(
            [choices.question + offset for (_, _, choices), offset in zip(fitting, offsets, strict=False)]
        ),
        np.concatenate(
            [
                right_readings(examples, choices.question, choices.subject, choices.relation)
                for examples, _, choices in fitting
            ]
        ),
        seed,
    )
    picks: dict[str, list[list[int]]] = {"keqa": [], "learned": []}
    for _, encodings, choices in testing:
        terms = space.terms(encodings, choices)
        weighed = {
            "keqa": terms @ KEQA_WEIGHTS,
            "learned": apply(learned, scale_free(terms, choices, len(encodings)))[:, 0],
        }
        for weighting, scores in weighed.items():
            best, pairs = best_of_each(choices.question, scores, 1), np.full((len(encodings), 2), -1)
            pairs[choices.question[best]] = np.column_stack([choices.subject[best], choices.relation[best]])
            picks[weighting] += pairs.tolist()
    return picks
