"""From a backbone's scores to the probability that a fact is true. Torch and SciPy load only when used."""

from dataclasses import dataclass

import numpy as np
import scipy

from kbqa_data.graph import Facts
from kbqa_embeddings.directions import are_among, directed
from kbqa_embeddings.embeddings import Embeddings

MOST_RIVALS = 50_000
MOST_EXAMPLES = 3000


def evidence(embeddings: Embeddings, facts: Facts) -> np.ndarray:
    """(n, 4): the scores of tail and head, then the log of each one's share among all entities."""
    from kbqa_embeddings.ranking import Scores

    heads, relations, tails = directed(facts).T
    entity_count = len(embeddings.entity_rows)
    rivals = np.arange(0, entity_count, -(-entity_count // MOST_RIVALS))
    asked, columns = np.unique(tails, return_inverse=True)
    own, totals = np.empty((2, len(heads)))
    for pairs, scores in Scores(embeddings, among=np.append(asked, rivals)).blocks(heads, relations):
        own[pairs] = scores.numpy()[np.arange(len(pairs)), columns[pairs]]
        totals[pairs] = scores[:, len(asked) :].logsumexp(1).numpy()
    return np.hstack([own.reshape(-1, 2), (own - np.logaddexp(own, totals)).reshape(-1, 2)])


def plausible_falsehoods(true: Facts, known: Facts, entity_count: int, seed: int = 0) -> Facts:
    """Facts that the graph lacks, made by swapping an end for an entity that has that role elsewhere."""
    random = np.random.default_rng(seed)
    by_relation = np.argsort(known[:, 1], kind="stable")
    starts, stops = np.searchsorted(known[by_relation, 1], [true[:, 1], true[:, 1] + 1])
    donors = known[by_relation[random.integers(starts, np.maximum(stops, starts + 1)) % len(known)]]
    # A tenth are swapped for any entity at all, so that nonsense is among the examples too.
    anything = random.random(len(true)) < 0.1
    false, rows, sides = true.copy(), np.arange(len(true)), 2 * random.integers(2, size=len(true))
    false[rows, sides] = np.where(
        anything, random.integers(entity_count, size=len(true)), donors[rows, sides]
    )
    return false[~are_among(false, known)]


@dataclass(frozen=True)
class Calibration:
    """A logistic regression on `evidence`, with an offset for each relation, at even prior odds."""

    weights: list[float]
    offset: float
    relation_offsets: list[float]
    basis: str
    """What it was fitted on, in words."""

    def probabilities(self, embeddings: Embeddings, facts: Facts) -> np.ndarray:
        # Relations added since have no offset of their own.
        offsets = np.append(self.relation_offsets, 0)[facts[:, 1].clip(max=len(self.relation_offsets))]
        return scipy.special.expit(evidence(embeddings, facts) @ self.weights + self.offset + offsets)


def calibrate(embeddings: Embeddings, known: Facts, checked_false: Facts | None = None) -> Calibration:
    """Fit on the facts that training never saw, against checked false facts or, failing those, made-up ones."""
    random = np.random.default_rng(0)
    true, kind = (embeddings.held_out, "held-out") if len(embeddings.held_out) else (known, "training")
    true = random.permutation(true)[:MOST_EXAMPLES]
    if checked_false is not None and len(checked_false):
        false, false_kind = random.permutation(checked_false)[:MOST_EXAMPLES], "checked false"
    else:
        models = np.tile(true, (min(10, MOST_EXAMPLES // len(true)), 1))
        false, false_kind = plausible_falsehoods(models, known, len(embeddings.entity_rows)), "corrupted"
    facts = np.concatenate([true, false])
    features = evidence(embeddings, facts)
    centre, spread = features.mean(0), features.std(0) + 1e-6
    relations = scipy.sparse.eye_array(len(embeddings.relation_rows) // 2, format="csr")[facts[:, 1]]
    design = scipy.sparse.hstack([(features - centre) / spread, np.ones((len(facts), 1)), relations], "csr")
    labels = np.arange(len(facts)) < len(true)
    solution = _logistic_regression(design, labels, np.where(labels, 1, len(true) / max(1, len(false))))
    weights = solution[:4] / spread
    basis = f"{len(true):,} {kind} facts against {len(false):,} {false_kind} ones"
    return Calibration(weights.tolist(), float(solution[4] - centre @ weights), solution[5:].tolist(), basis)


def _logistic_regression(
    design: "scipy.sparse.csr_array", labels: np.ndarray, importance: np.ndarray
) -> np.ndarray:
    """With a unit Gaussian prior, which keeps a handful of examples from breeding certainty."""

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = design @ weights
        value = importance @ (np.logaddexp(0, logits) - labels * logits) + weights @ weights / 2
        return value, design.T @ (importance * (scipy.special.expit(logits) - labels)) + weights

    return scipy.optimize.minimize(cost, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x
