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
from kbqa.training.networks import Alignment, Perceptron
from kbqa.training.perceptrons import apply, fit_listwise
from kbqa.training.trials import right_readings
from kbqa_embeddings import Embeddings

KEQA_WEIGHTS = np.array([-1, -0.39, -0.43, 0.1, 0.1])
"""Distances of relation, head and composed tail, then small rewards for matching the name and the label."""
_SAME_MENTION = 2.0
_ROWS_AT_ONCE = 2048
_ENOUGH_LABELLED = 200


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


def _scale_free(terms: Floats, choices: Choices, questions: int) -> Floats:
    """How much farther a choice is than the question's nearest, in the question's mean distances."""
    owner, distances = choices.question, terms[:, :3].T
    least = [-group_max(owner, -column, questions, -np.inf)[owner] for column in distances]
    usual = [np.bincount(owner, column)[owner] / np.bincount(owner)[owner] for column in distances]
    gaps = (distances - least) / np.add(usual, 1e-9)
    # The logarithms spread out the near misses, which a line through all the gaps could not tell apart.
    return np.column_stack([*gaps, *np.log(gaps + 0.003), terms[:, 3:]]).astype(np.float32)


def _fit_weighting(space: Space, fitting: list[Batch], seed: int) -> Perceptron:
    features, lists, right = [], [], []
    labelled: list[bool] = []
    for examples, encodings, choices in fitting:
        features.append(_scale_free(space.terms(encodings, choices), choices, len(encodings)))
        lists.append(choices.question + len(labelled))
        right.append(right_readings(examples, choices.question, choices.subject, choices.relation))
        labelled += [not example.generated for example in examples]
    owners, teaches = np.concatenate(lists), np.concatenate(right)
    # Generated questions favour rare relations, and with no other evidence they would teach the wrong weights.
    if sum(labelled) >= _ENOUGH_LABELLED:
        teaches &= np.array(labelled)[owners]
    return fit_listwise(np.concatenate(features), owners, teaches, seed)


def choose(space: Space, fitting: list[Batch], testing: list[Batch], seed: int) -> dict[str, list[list[int]]]:
    """The subject and relation that each weighting picks for each test question; -1 where there is no choice."""
    learned = _fit_weighting(space, fitting, seed)
    picks: dict[str, list[list[int]]] = {"keqa": [], "learned": []}
    for _, encodings, choices in testing:
        terms = space.terms(encodings, choices)
        weighed = {
            "keqa": terms @ KEQA_WEIGHTS,
            "learned": apply(learned, _scale_free(terms, choices, len(encodings)))[:, 0],
        }
        for weighting, scores in weighed.items():
            best, pairs = best_of_each(choices.question, scores, 1), np.full((len(encodings), 2), -1)
            pairs[choices.question[best]] = np.column_stack([choices.subject[best], choices.relation[best]])
            picks[weighting] += pairs.tolist()
    return picks
