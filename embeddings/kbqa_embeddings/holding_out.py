"""Facts set aside to calibrate with, where a graph comes with no validation split."""

import numpy as np

from kbqa_data.graph import Facts

MOST = 500


def hold_out(facts: Facts, share: float, seed: int) -> tuple[Facts, Facts]:
    """The facts to train on, and the others. No entity or relation loses its last fact."""
    wanted = min(MOST, int(share * len(facts)))
    if wanted == 0:
        return facts, facts[:0]
    entity_uses, relation_uses = np.bincount(facts[:, ::2].ravel()), np.bincount(facts[:, 1])
    chosen: list[int] = []
    for position in np.random.default_rng(seed).choice(
        len(facts), min(len(facts), 20 * wanted), replace=False
    ):
        head, relation, tail = facts[position]
        if head != tail and min(entity_uses[head], entity_uses[tail], relation_uses[relation]) > 1:
            entity_uses[[head, tail]] -= 1
            relation_uses[relation] -= 1
            chosen.append(position)
            if len(chosen) == wanted:
                break
    return np.delete(facts, chosen, axis=0), facts[chosen]
