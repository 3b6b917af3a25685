"""Vectors for the entities and relations that come after a build."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from kbqa.ragged import Floats, Ints
from kbqa.store.knowledge import Segment
from kbqa.words import split_words

if TYPE_CHECKING:
    from kbqa.model import Model

_MOST_NEIGHBOURS = 1000


def neighbour_means(rows: Floats, owners: Ints, count: int, fallback: Floats) -> Floats:
    """For each of `count` new entities, the mean of the `rows` that it owns, or `fallback` if it owns none."""
    sums, sizes = np.zeros((count, rows.shape[1]), rows.dtype), np.bincount(owners, minlength=count)[:, None]
    np.add.at(sums, owners, rows)
    return np.where(sizes > 0, sums / sizes.clip(1), fallback).astype(rows.dtype)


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
        owners, _, neighbours, _ = segment.indexes.facts.neighbours(new_entities, None, _MOST_NEIGHBOURS)
        old = neighbours < known
        typical = vectors.entity_rows[np.arange(0, known, 1 + known // 1000)].mean(axis=0)
        rows = neighbour_means(vectors.entity_rows[neighbours[old]], owners[old], len(new_entities), typical)
        changes = replace(changes, entity_rows=_appended(changes.entity_rows, rows))
    return replace(segment, changes=changes)


def _appended(rows: Floats, more: Floats) -> Floats:
    return np.concatenate([rows, more]) if len(rows) else more
