"""The (subject, relation) pairs that a question may mean, and the evidence for each."""

from dataclasses import dataclass

import numpy as np

from kbqa.encoder import IMPOSSIBLE, Encoder, Encodings
from kbqa.ragged import Floats, Ints, best_of_each, contains, group_max, matches, stack, take
from kbqa.relation_words import RelationWords
from kbqa.retriever import Candidates
from kbqa.store.facts import Pairs, pack
from kbqa.store.knowledge import Knowledge
from kbqa.store.variants import Form
from kbqa.words import fold

_MOST_SUBJECTS = 10
_HOPELESS = 18.0
"""A candidate this far behind the best is not read."""
_RELATIONS_PER_SUBJECT = 10
_MISSING_PER_SUBJECT = 2

FEATURES = (
    *("mention", "mention_probability", "mention_gap", "words", "letters", "overlapped"),
    *("left_out", "taken_in", "capitals_left_out", "slips", "one_slip", "letters_gap"),
    *("similarity", "inexact", "partial", "alias", "unqualified", "shortened", "namesakes", "literal"),
    *("verbatim", "verbatim_but_case", "name_covered", "supported", "degree"),
    *("relation", "relation_probability", "relation_gap", "either_direction", "label_similarity"),
    *(
        "label_covered",
        "explained",
        "unexplained",
        "found",
        "plausible",
        "objects",
        "fact_share",
        "inverse",
        "popularity",
    ),
)
PRIOR_WEIGHTS = {"supported": 2.0}
"""The rest of a question backs a namesake too seldom, in most graphs, for the weight to be learnt from nothing."""
DEGREE_FEATURES = ("degree", "fact_share")


@dataclass(frozen=True)
class Readings:
    """Sorted by question."""

    question: Ints
    candidate: Ints
    subject: Ints
    relation: Ints
    size: Ints
    """How many objects the graph has for the pair; 0 where it lacks the fact."""
    features: Floats
    """(readings, FEATURES)."""


def _worth_reading(candidates: Candidates, best_relation: Floats, questions: int) -> Ints:
    """In a large graph every word is some name. A poor relation counts only so far, as the fact may be missing."""
    promise = candidates.promise + np.maximum(best_relation, -8)
    best = best_of_each(candidates.question, promise, _MOST_SUBJECTS)
    floor = group_max(candidates.question, promise, questions, -np.inf) - _HOPELESS
    return np.sort(best[promise[best] > floor[candidates.question[best]]])


class Reader:
    def __init__(self, knowledge: Knowledge, encoder: Encoder) -> None:
        self._knowledge = knowledge
        self._label_vectors = encoder.label_vectors
        self._relation_words = RelationWords(knowledge.relation_names, encoder.associations)

    def __call__(self, encodings: Encodings, candidates: Candidates, own: Pairs) -> Readings:
        """Pair each candidate with the likeliest of its `own` relations, and with the likeliest that it lacks."""
        schema = self._knowledge.schema
        own_scores = encodings.relation[candidates.question[own.owner], own.relation]
        best_own = group_max(own.owner, own_scores, len(candidates.entity), IMPOSSIBLE)
        subjects = _worth_reading(candidates, best_own, len(encodings))
        is_read = contains(subjects, own.owner)
        own, own_scores = take(own, is_read), own_scores[is_read]

        owned = pack(own.owner, own.relation)
        likely = encodings.likely_relations[candidates.question[subjects], :_MISSING_PER_SUBJECT]
        owners = subjects.repeat(likely.shape[1])
        missing = take(
            Pairs(owners, likely.ravel(), 0 * owners), ~contains(owned, pack(owners, likely.ravel()))
        )
        has_companion = contains(owned, pack(missing.owner[:, None], schema.companions[missing.relation]))
        plausible = (has_companion * schema.companion_odds[missing.relation]).max(axis=1)

        kept = best_of_each(own.owner, own_scores, _RELATIONS_PER_SUBJECT)
        pairs = stack(take(own, kept), missing)
        order = pairs.owner.argsort(kind="stable")
        pairs, plausible = take(pairs, order), np.concatenate([np.ones(len(kept)), plausible])[order]

        owner, relation = pairs.owner, pairs.relation
        question = candidates.question[owner]
        score = np.maximum(encodings.relation[question, relation], IMPOSSIBLE)
        degrees = np.bincount(own.owner, own.size, len(best_own))
        label_covered, explained, unexplained = self._relation_words.overlap(
            encodings, question, relation // 2
        )
        pair_features = (
            score,
            np.exp(score),
            (score - best_own[owner]).clip(-10, 10),
            np.logaddexp(score, encodings.relation[question, relation ^ 1]),
            np.einsum("nd,nd->n", encodings.context[question], self._label_vectors[relation // 2]),
            label_covered,
            explained,
            unexplained,
            pairs.size > 0,
            np.log(plausible + 0.003),
            np.log1p(pairs.size),
            pairs.size / (degrees[owner] + 1),
            relation % 2,
            np.log1p(schema.fact_counts[relation]),
        )
        subject_features = self._subject_features(
            encodings, take(candidates, subjects), candidates, degrees[subjects]
        )[:, subjects.searchsorted(owner)]
        features = np.concatenate([subject_features, np.array(pair_features, np.float32)]).T
        return Readings(question, owner, candidates.entity[owner], relation, pairs.size, features)

    def _subject_features(
        self, encodings: Encodings, found: Candidates, rivals: Candidates, degrees: Floats | Ints
    ) -> Floats:
        exact = found.similarity == 1
        # Each candidate against the likelier or longer names in its question.
        notable = best_of_each(
            rivals.question,
            rivals.mention + 4 * (rivals.last - rivals.first) + 12 * (rivals.similarity == 1),
            16,
        )
        some, rows = matches(rivals.question[notable], found.question)
        others, first, last = take(rivals, notable[rows]), found.first[some], found.last[some]
        before, after = others.first - first, others.last - last
        around = (before <= 0) & (after >= 0) & (before != after) & (others.similarity >= 0.8)
        context = ((others.last < first) | (others.first > last)) & (others.similarity == 1)
        linked = self._knowledge.are_linked(found.entity[some[context]], others.entity[context])

        spelling = np.array(
            [
                self._spelling(encodings, *row)
                for row in zip(
                    *(part.tolist() for part in (found.question, found.first, found.last, found.entity)),
                    strict=True,
                )
            ],
            np.float32,
        ).reshape(-1, 6)
        count, letters = len(found.entity), spelling[:, 0]
        slips = (letters * (1 - found.similarity)).round()
        matched = letters - 3 * slips
        marked = encodings.in_mention.cumsum(axis=1)
        covered = (
            marked[found.question, found.last]
            - marked[found.question, found.first]
            + encodings.in_mention[found.question, found.first]
        )
        features = (
            found.mention,
            np.exp(found.mention),
            found.mention
            - group_max(found.question, found.mention, len(encodings), IMPOSSIBLE)[found.question],
            np.log1p(found.last - found.first),
            np.log(letters),
            np.bincount(some, around, count) > 0,
            np.log(0.01 + abs(marked[found.question, -1] - covered)),
            np.log(0.01 + abs(found.last - found.first + 1 - covered)),
            spelling[:, 1],
            np.log1p(slips),
            slips == 1,
            np.log1p(group_max(found.question, matched, len(encodings), 0)[found.question] - matched),
            found.similarity,
            ~exact,
            found.partial,
            found.form == Form.ALIAS,
            found.form == Form.UNQUALIFIED,
            found.form == Form.SHORTENED,
            np.log(found.namesakes),
            self._knowledge.is_literal[found.entity],
            *spelling[:, 2:5].T,
            np.bincount(some[context], linked, count) + spelling[:, 5] > 0,
            np.log1p(degrees),
        )
        return np.array(features, np.float32)

    def _spelling(
        self, encodings: Encodings, question: int, first: int, last: int, entity: int
    ) -> tuple[float, ...]:
        """The mention's length, whether capitals stand near it, and how far the question repeats the name."""
        words, name = encodings.words[question], self._knowledge.name(entity)
        name_words = fold(name).split()
        covered = sum(word in words.folded for word in name_words) / max(len(name_words), 1)
        elsewhere = words.folded[:first] + words.folded[last + 1 :]
        qualified = (
            any(len(word) > 3 and word in elsewhere for word in fold(name.partition("(")[2]).split())
            if "(" in name
            else False
        )
        verbatim = name != name.lower() and name in words.text
        nearby = [*words.starts[max(1, first - 3) : first], *words.starts[last + 1 : last + 4]]
        capitals = any(words.text[start].isupper() for start in nearby) and not words.text.isupper()
        return (
            words.ends[last] - words.starts[first],
            capitals,
            verbatim,
            name.lower() in words.text.lower(),
            covered,
            qualified,
        )
