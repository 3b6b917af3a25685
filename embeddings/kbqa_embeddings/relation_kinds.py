"""Kinds of relation, and ranking quality by kind."""

import numpy as np
from numpy.typing import NDArray

from kbqa_data.graph import Facts
from kbqa_embeddings.directions import are_among, tails_and_heads_per_pair

MANY = 1.5
"""Tails for a head, or heads for a tail, on average (Bordes et al. 2013)."""
MOSTLY = 0.5


def symmetric_relations(facts: Facts, relation_count: int) -> NDArray[np.bool_]:
    mirrored = are_among(facts[:, ::-1], facts) & (facts[:, 0] != facts[:, 2])
    counts = np.bincount(facts[:, 1], minlength=relation_count)
    return np.bincount(facts[:, 1], mirrored, relation_count) > MOSTLY * counts


def relation_kinds(facts: Facts, relation_count: int) -> dict[str, NDArray[np.bool_]]:
    """A mask over relations for each kind. A symmetric relation also belongs to one of the other four."""
    many_tails, many_heads = (tails_and_heads_per_pair(facts, relation_count) >= MANY).T
    return {
        "one-to-one": ~many_heads & ~many_tails,
        "one-to-many": ~many_heads & many_tails,
        "many-to-one": many_heads & ~many_tails,
        "many-to-many": many_heads & many_tails,
        "symmetric": symmetric_relations(facts, relation_count),
    }


def mrr_by_kind(ranks: np.ndarray, ranked: Facts, all_facts: Facts) -> dict[str, dict[str, float | None]]:
    summary: dict[str, dict[str, float | None]] = {}
    for kind, relations in relation_kinds(all_facts, int(all_facts[:, 1].max()) + 1).items():
        chosen = ranks[relations[ranked[:, 1]]]
        summary[kind] = {"facts": len(chosen), "mrr": float((1 / chosen).mean()) if len(chosen) else None}
    return summary
