"""What the rest of the graph suggests about a fact that it lacks."""

from dataclasses import dataclass

import numpy as np

from kbqa.ragged import Floats, Ints, contains, matches
from kbqa.retriever import near_names
from kbqa.store.facts import pack
from kbqa.store.knowledge import Knowledge
from kbqa.words import fold, name_key

_COMMONEST = 200
_MOST_NEIGHBOURS = 60
_MOST_REACHED = 100
_FAN_OUT = 300

CLUES = (
    *("frequency", "first_of_its_kind", "plausible", "degree", "neighbour", "peer", "same_name"),
    *("peer_vote", "peer_walk", "namesake_vote", "namesake_walk", "objects_each", "subjects_each"),
)


@dataclass(frozen=True)
class Tally:
    """Sorted entities, each with a weight."""

    entity: Ints
    weight: Floats

    @classmethod
    def of(cls, entities: Ints, weights: Floats, without: int, limit: int) -> "Tally":
        distinct, slots = np.unique(entities, return_inverse=True)
        totals = np.bincount(slots, weights, len(distinct)) * (distinct != without)
        kept = np.sort((-totals).argsort(kind="stable")[: min(limit, np.count_nonzero(totals))])
        return cls(distinct[kept], totals[kept])

    def at(self, entities: Ints) -> Floats:
        weights = np.zeros(len(entities))
        rows, slots = matches(self.entity, entities)
        weights[rows] = self.weight[slots]
        return weights


def gather_clues(knowledge: Knowledge, subject: int, relation: int, hidden: Ints) -> tuple[Ints, Floats]:
    """Possible objects of a missing fact, and their (objects, CLUES) features.

    The subject's links to the `hidden` entities, sorted, are ignored: that is how known facts teach.
    """
    schema = knowledge.schema

    def step(origin: Tally, only: int | None = None, limit: int = _MOST_REACHED) -> Tally:
        """One step of a random walk in which a hub passes little on."""
        owners, reached, sizes = knowledge.neighbours(origin.entity, only, _FAN_OUT)
        shown = (origin.entity[owners] != subject) | ~contains(hidden, reached)
        return Tally.of(reached[shown], (origin.weight[owners] / np.sqrt(sizes))[shown], subject, limit)

    linked = step(Tally(np.array([subject]), np.ones(1)), limit=10 * _FAN_OUT)
    neighbours = Tally.of(
        linked.entity, 1 / np.log(2 + knowledge.degrees[linked.entity]), subject, _MOST_NEIGHBOURS
    )
    peers, namesakes = step(neighbours), _namesakes(knowledge, subject)
    tallies = (
        linked,
        peers,
        namesakes,
        step(peers, relation),
        step(peers),
        step(namesakes, relation),
        step(namesakes),
    )

    common, _ = schema.range_of(relation)
    objects = np.unique(
        np.concatenate([common[:_COMMONEST], neighbours.entity, *(tally.entity for tally in tallies[1:])])
    )
    objects = objects[(objects != subject) & ~knowledge.is_literal[objects]]
    objects = objects[~contains(knowledge.changes.removed_entities, objects)]

    pairs = knowledge.pairs_of(objects)
    inverse = pairs.relation == relation ^ 1
    was_hidden = contains(hidden, objects)
    counts = np.bincount(pairs.owner[inverse], pairs.size[inverse], len(objects)) - was_hidden
    companions = pack(np.arange(len(objects))[:, None], schema.companions[relation ^ 1])
    has_companion = contains(pack(pairs.owner, pairs.relation), companions)
    facts = schema.fact_counts[relation] + 1
    features = (
        np.log((counts.clip(0) + 0.5) / facts),
        counts <= 0,
        np.log((has_companion * schema.companion_odds[relation ^ 1]).max(axis=1) + 0.003),
        np.log1p(knowledge.degrees[objects] - was_hidden),
        *(np.log1p(10 * tally.at(objects)) for tally in tallies),
        np.full(len(objects), np.log(facts / (schema.subject_counts[relation] + 1))),
        np.full(len(objects), np.log(facts / (schema.subject_counts[relation ^ 1] + 1))),
    )
    return objects, np.array(features, np.float32).T


def _namesakes(knowledge: Knowledge, subject: int) -> Tally:
    """Entities with nearly the subject's name, such as the other parts of a series."""
    name = fold(knowledge.name(subject))
    near = [(name, 1.0)] + [found[:2] for found in near_names(knowledge, name, 12, other_numbers=True)]
    owners, rows = knowledge.named(np.array([name_key(text) for text, _ in near], np.uint64))
    weights = np.array([similarity for _, similarity in near])[owners] ** 3 / np.sqrt(rows.namesakes)
    return Tally.of(rows.entity, weights, subject, _MOST_NEIGHBOURS)
