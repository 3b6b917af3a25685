"""What a model did with each question, stage by stage."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kbqa.answer import Answer
from kbqa.answering import Analysis
from kbqa.encoder import Encoder, Encodings
from kbqa.model import Model
from kbqa.ragged import Ints
from kbqa.store.knowledge import Knowledge
from kbqa.training.examples import Example, Labeller
from kbqa.training.trials import encode

Outcomes = dict[str, np.ndarray]
"""Columns with a row for each question: 1 for right, 0 for wrong, NaN where the labels cannot say."""


@dataclass(frozen=True)
class Gold:
    example: Example
    has_fact: bool
    """Whether the subject and relation were given, and not merely implied by answers."""
    answers: frozenset[int] | None
    """None where neither the question nor the graph has any that can be told apart."""
    pool: list[int]

    @cached_property
    def relations(self) -> set[int]:
        return {relation for _, relation in self.example.pairs}

    @cached_property
    def subjects(self) -> set[int]:
        return {subject for subject, _ in self.example.pairs}


def gold_standard(knowledge: Knowledge, rows: list[dict[str, Any]]) -> list[Gold]:
    labeller = Labeller(knowledge, rows)
    relations = {relation: 2 * number for number, relation in enumerate(knowledge.relation_ids)}
    golds = []
    for row, example in zip(rows, labeller.examples(), strict=True):
        answers = frozenset(labeller.answers(row)) if row["answers"] else _named_objects(knowledge, example)
        pool = [relations[relation] for relation in row["pool"] if relation in relations]
        golds.append(Gold(example, bool(row["subject"] and row["relation"]), answers, pool))
    return golds


def _named_objects(knowledge: Knowledge, example: Example) -> frozenset[int] | None:
    """A nameless object, such as a placeholder for "some value", is no answer to measure against."""
    objects = [
        entity for pair in example.pairs if pair[0] >= 0 for entity in knowledge.objects_of(*pair).tolist()
    ]
    return frozenset(objects) if any(map(knowledge.name, objects)) else None


def first_answer(model: Model, subject: int, relation: int) -> int:
    """The graph's first object or, where it has none, the best guess. -1 if there is neither."""
    objects = model.knowledge.objects_of(subject, relation)
    if not len(objects):
        objects = model.guesser.guess(subject, relation)[0]
    return int(objects[0]) if len(objects) else -1


def encode_golds(encoder: Encoder, golds: list[Gold]) -> Iterator[Encodings]:
    return (encodings for _, encodings in encode(encoder, [gold.example for gold in golds], "Scoring"))


def judge_choice(model: Model, gold: Gold, subject: int, relation: int) -> dict[str, float]:
    known = 1.0 if gold.has_fact else np.nan
    return {
        "subject": known * (subject >= 0 and subject in gold.subjects),
        "both": known * (subject >= 0 and (subject, relation) in gold.example.pairs),
        "answer": np.nan
        if gold.answers is None
        else subject >= 0 and first_answer(model, subject, relation) in gold.answers,
        "chosen_subject": subject,
        "chosen_relation": relation,
    }


def chosen_pairs(analysis: Analysis, rows: Ints) -> list[list[int]]:
    readings = analysis.verdicts.ranking.readings
    return np.append(np.column_stack([readings.subject, readings.relation]), [[-1, -1]], axis=0)[
        rows
    ].tolist()


def _answered_pairs(knowledge: Knowledge, answers: list[Answer]) -> list[tuple[int, int]]:
    """Taken from the answers, as a second reading may have chosen another pair than the ranking."""
    subjects = knowledge.entities_with_ids(
        [answer.subject.id if answer.subject else "" for answer in answers]
    )
    relations = [
        2 * knowledge.relation_ids.index(answer.relation.id) + answer.relation.inverse
        if answer.relation
        else -1
        for answer in answers
    ]
    return list(zip(subjects.tolist(), relations, strict=True))


def as_columns(rows: list[dict[str, float]]) -> Outcomes:
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}


def rightness(outcomes: Outcomes) -> np.ndarray:
    """Subject and relation both right where they are known, and otherwise the first answer."""
    return np.where(np.isnan(outcomes["both"]), outcomes["answer"], outcomes["both"])


def judge(
    model: Model, golds: list[Gold], encoded: list[Encodings] | None = None, expect_missing: bool = False
) -> Outcomes:
    """Each stage's result under a forced best guess, and what `ask` would have said.

    Models that share an encoder can share what it made of the questions, `encoded`.
    """
    rows: list[dict[str, float]] = []
    for analysis in map(model.analyse, encoded or encode_golds(model.encoder, golds)):
        batch = golds[len(rows) : len(rows) + len(analysis.encodings)]
        forced = chosen_pairs(analysis, analysis.verdicts.ranking.forced(expect_missing))
        answers = model.answer(analysis, slice(0, 0))
        asked = _answered_pairs(model.knowledge, answers)
        for question, (gold, answer) in enumerate(zip(batch, answers, strict=True)):
            said = judge_choice(model, gold, *asked[question])
            rows.append(
                _stages(analysis, question, gold)
                | judge_choice(model, gold, *forced[question])
                | {
                    "declined": answer.status == "unanswered",
                    "inferred": answer.status == "inferred",
                    "confidence": answer.confidence,
                    "said_right": said["both"] if gold.has_fact else said["answer"],
                }
            )
    return as_columns(rows)


def _stages(analysis: Analysis, question: int, gold: Gold) -> dict[str, float]:
    encodings, candidates = analysis.encodings, analysis.candidates
    spans = np.triu(np.exp(encodings.mention_start[question, :, None] + encodings.mention_end[question]))
    retrieved = candidates.entity[slice(*candidates.question.searchsorted([question, question + 1]))]
    scores = encodings.relation[question]
    known = 1.0 if gold.has_fact else np.nan
    return {
        "mention": divmod(int(spans.argmax()), len(spans)) == gold.example.mention
        if gold.example.mention
        else np.nan,
        "candidate": known * (not gold.subjects.isdisjoint(retrieved.tolist())),
        "relation": known * (encodings.likely_relations[question, 0] in gold.relations),
        "pooled_relation": gold.pool[scores[gold.pool].argmax()] in gold.relations if gold.pool else np.nan,
    }
