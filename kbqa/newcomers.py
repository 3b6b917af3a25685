"""Vectors for the entities and relations that come after a build."""

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from kbqa.ragged import Floats, Ints
from kbqa.store.facts import FactIndex
from kbqa.store.knowledge import Appended, Segment
from kbqa.words import split_words

if TYPE_CHECKING:
    from kbqa.model import Model

_MOST_NEIGHBOURS = 1000
_MOST_PEERS = 200
_LONE_WEIGHT = 1e-4


def starting_rows(
    rows: Floats | Appended, trained: FactIndex, facts: tuple[Ints, Ints, Ints], count: int, fallback: Floats
) -> Floats:
    """Rows for `count` new entities, from their `facts`: new entities, directed relations, old neighbours.

    A person born in Ulm is less like Ulm than like the others born there, so a fact stands for the mean of its
    peers, and counts for more the fewer they are. One without peers stands for the neighbour itself.
    """

    @lru_cache(10_000)
    def weighed(relation: int, neighbour: int) -> tuple[float, Floats]:
        peers = trained.objects_of(neighbour, relation ^ 1)
        weight, peers = (
            (_LONE_WEIGHT, np.array([neighbour])) if peers is None else (len(peers) ** -0.5, peers)
        )
        return weight, weight * rows[peers[:_MOST_PEERS]].mean(axis=0)

    sums, weights = np.zeros((count, len(fallback)), np.float32), np.zeros((count, 1), np.float32)
    for entity, relation, neighbour in zip(*(column.tolist() for column in facts), strict=True):
        weight, row = weighed(relation, neighbour)
        weights[entity] += weight
        sums[entity] += row
    return np.where(weights > 0, sums / weights.clip(_LONE_WEIGHT), fallback)


def with_vectors(model: "Model", segment: Segment, new_entities: Ints) -> Segment:
    changes, known, vectors = segment.changes, model.knowledge.entity_count, model.vectors
    new_labels = changes.relation_names[len(model.knowledge.changes.relation_ids) :]
    if new_labels:
        readings = model.encoder(
            [split_words(f"what is the {wordings[0]} of X") for wordings in new_labels]
        ).context
        changes = replace(changes, relation_vectors=_appended(changes.relation_vectors, readings))
    if vectors and new_labels:
        nearest = (readings @ model.encoder.label_vectors.T).argmax(axis=1)
        rows = vectors.relation_rows[(2 * nearest[:, None] + [0, 1]).ravel()]
        changes = replace(changes, relation_rows=_appended(changes.relation_rows, rows))
    if vectors and len(new_entities):
        owners, relations, neighbours, _ = segment.indexes.facts.neighbours(
            new_entities, None, _MOST_NEIGHBOURS
        )
        old = neighbours < known
        typical = vectors.entity_rows[np.arange(0, known, 1 + known // 1000)].mean(axis=0)
        facts = owners[old], relations[old], neighbours[old]
        rows = starting_rows(
            vectors.entity_rows, model.knowledge.indexes.facts, facts, len(new_entities), typical
        )
        changes = replace(changes, entity_rows=_appended(changes.entity_rows, rows))
    return replace(segment, changes=changes)


def _appended(rows: Floats, more: Floats) -> Floats:
    return np.concatenate([rows, more]) if len(rows) else more
