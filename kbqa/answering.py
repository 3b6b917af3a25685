"""Turn the ranker's verdicts into answers, or into the reasons for giving none."""

from dataclasses import dataclass, replace

import numpy as np

from kbqa.answer import Answer, Entity, Guess, Mention, Reading, Relation
from kbqa.encoder import Encodings, Kind
from kbqa.inference import Guesser
from kbqa.ragged import best_of_each
from kbqa.ranker import TWO_STEPS, UNKNOWN_RELATION, UNKNOWN_SUBJECT, Verdicts
from kbqa.readings import Readings
from kbqa.retriever import Candidates
from kbqa.store.knowledge import Knowledge

_ALTERNATIVES = 4
_PREVIEW = slice(0, 3)
_LEAST_ALTERNATIVE = 0.01
_LEAST_INFERRED = 0.5
"""A guess is an answer only if it is more likely right than wrong."""

_NO_SUBJECT = "The question names nothing that is in the graph."
_NO_RELATION = "The graph has no relation that matches the question."
_OTHER_KINDS = {
    Kind.TWO_STEPS: "The question takes two steps. Ask them one at a time.",
    Kind.TWO_CONDITIONS: "The question sets two conditions. Ask them one at a time.",
    Kind.YES_OR_NO: "Yes-or-no questions are not answered. Ask for the fact itself.",
    Kind.NEGATION: "The question holds a negation, and the graph says only what is so.",
    Kind.COMPARISON: "The question compares or ranks things. Ask about one at a time.",
    Kind.COUNT: "The question asks for a count. Ask for the list, which comes with its total.",
    Kind.SMALL_TALK: "This is not a question about the graph.",
}


@dataclass(frozen=True)
class Analysis:
    """Every stage's result for a batch of questions."""

    encodings: Encodings
    candidates: Candidates
    verdicts: Verdicts


class Answerer:
    def __init__(self, knowledge: Knowledge, guesser: Guesser) -> None:
        self._knowledge, self._guesser = knowledge, guesser

    def entity(self, entity: int) -> Entity:
        entity_id = self._knowledge.entity_id(entity)
        return Entity(entity_id, self._knowledge.name(entity) or entity_id)

    def look_up(self, subject: int, relation: int, page: slice, confidence: float = 1.0) -> Reading:
        objects = self._knowledge.objects_of(subject, relation)
        number, inverse = divmod(relation, 2)
        return Reading(
            status="found" if len(objects) else "unanswered",
            confidence=round(confidence, 3),
            subject=self.entity(subject),
            relation=Relation(
                self._knowledge.relation_ids[number], self._knowledge.relation_names[number][0], bool(inverse)
            ),
            answers=[self.entity(entity) for entity in objects[page].tolist()],
            total=len(objects),
        )

    def __call__(self, analysis: Analysis, page: slice) -> list[Answer]:
        ranking = analysis.verdicts.ranking
        shown = best_of_each(ranking.readings.question, ranking.scores, 1 + _ALTERNATIVES)
        shown = shown[(ranking.probability[shown] >= _LEAST_ALTERNATIVE) & (ranking.readings.size[shown] > 0)]
        bounds = (
            ranking.readings.question[shown].searchsorted(np.arange(len(analysis.encodings) + 1)).tolist()
        )
        return [
            self._answer(analysis, question, shown[bounds[question] : bounds[question + 1]].tolist(), page)
            for question in range(len(analysis.encodings))
        ]

    def _answer(self, analysis: Analysis, question: int, shown: list[int], page: slice) -> Answer:
        verdicts, words = analysis.verdicts, analysis.encodings.words[question]
        readings, best = verdicts.ranking.readings, int(verdicts.ranking.best[question])
        accepted = verdicts.accepted[question]

        def read(row: int, page: slice, confidence: float) -> Reading:
            return self.look_up(
                int(readings.subject[row]), int(readings.relation[row]), page, float(confidence)
            )

        shares = verdicts.ranking.probability
        others = [row for row in shown if not (accepted and self._is_same(readings, row, best))][
            :_ALTERNATIVES
        ]
        alternatives = [read(row, _PREVIEW, shares[row] * verdicts.answerable[question]) for row in others]
        if not accepted:
            return Answer(
                question=words.text,
                status="unanswered",
                reason=_reason(analysis, question),
                alternatives=alternatives,
            )

        candidate = readings.candidate[best]
        start, end = (
            words.starts[analysis.candidates.first[candidate]],
            words.ends[analysis.candidates.last[candidate]],
        )
        answer = Answer(
            **vars(read(best, page, verdicts.confidence[question])),
            question=words.text,
            mention=Mention(words.text[start:end], start, end),
            alternatives=alternatives,
        )
        return (
            answer
            if answer.total
            else self._infer(answer, int(readings.subject[best]), int(readings.relation[best]), page)
        )

    def _is_same(self, readings: Readings, one: int, other: int) -> bool:
        """A symmetric relation says the same in both directions, which is no alternative."""
        subject, relation = int(readings.subject[one]), int(readings.relation[one])
        if one == other or (subject, relation ^ 1) != (readings.subject[other], readings.relation[other]):
            return one == other
        return np.array_equal(
            self._knowledge.objects_of(subject, relation), self._knowledge.objects_of(subject, relation ^ 1)
        )

    def _infer(self, answer: Answer, subject: int, relation: int, page: slice) -> Answer:
        assert answer.subject and answer.relation
        objects, probabilities = self._guesser.guess(subject, relation)
        guesses: list[Guess | Entity] = [
            Guess(**vars(self.entity(entity)), probability=round(probability, 3))
            for entity, probability in zip(objects[_PREVIEW].tolist(), probabilities.tolist(), strict=False)
            if probability >= _LEAST_ALTERNATIVE
        ]
        reason = f"The graph has no such fact: nothing is linked to {answer.subject.name} by '{answer.relation.name}'."
        if not guesses:
            return replace(answer, reason=reason, confidence=0.0)
        confidence = round(answer.confidence * float(probabilities[0]), 3)
        likely = int(probabilities[0] >= _LEAST_INFERRED)
        alternatives = answer.alternatives
        if unlikely := guesses[likely:]:
            guessed = Reading(
                status="inferred",
                confidence=round(answer.confidence * float(probabilities[likely]), 3),
                subject=answer.subject,
                relation=answer.relation,
                answers=unlikely,
                total=len(unlikely),
            )
            alternatives = [guessed, *alternatives]
        return replace(
            answer,
            status="inferred" if likely else "unanswered",
            reason=reason,
            confidence=confidence * likely,
            answers=guesses[:likely][page],
            total=likely,
            alternatives=alternatives,
        )


def _reason(analysis: Analysis, question: int) -> str:
    kinds, gate = analysis.encodings.kind[question], analysis.verdicts.gate[question]
    has_reading = analysis.verdicts.ranking.best[question] >= 0
    doubts = {reason: kinds[kind] for kind, reason in _OTHER_KINDS.items()}
    # The gate has a say as far as the encoder takes the question for a simple one.
    doubts[_NO_SUBJECT] = kinds[Kind.SIMPLE] + (gate[UNKNOWN_SUBJECT] if has_reading else 0)
    doubts[_NO_RELATION] = kinds[Kind.SIMPLE] + (gate[UNKNOWN_RELATION] if has_reading else -np.inf)
    if has_reading:
        doubts[_OTHER_KINDS[Kind.TWO_STEPS]] = np.logaddexp(
            kinds[Kind.TWO_STEPS], kinds[Kind.SIMPLE] + gate[TWO_STEPS]
        )
    return max(doubts, key=doubts.__getitem__)
