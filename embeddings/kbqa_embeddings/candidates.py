"""The entities that a batch is scored against, and for how many of the graph's entities each one stands."""

import numpy as np

from kbqa_data.graph import Facts
from kbqa_embeddings.directions import Positions, directed
from kbqa_embeddings.recipe import Recipe

ROUND_TO = 32


class Neighbours:
    def __init__(self, facts: Facts, entity_count: int) -> None:
        self._facts = facts
        heads = facts[:, ::2].ravel()
        self._examples = np.argsort(heads, kind="stable")
        self._starts = np.append(0, np.bincount(heads, minlength=entity_count).cumsum())

    def rivals(self, examples: Positions, count: int, random: np.random.Generator) -> Positions:
        """(..., 3) -> (..., count): the head's neighbours by another relation, or failing that the tail."""
        heads, relations, tails = np.split(examples, 3, -1)
        drawn = random.integers(self._starts[heads], self._starts[heads + 1], (*heads.shape[:-1], count))
        others = directed(self._facts, self._examples[drawn])
        return np.where(
            (others[..., 1] // 2 == relations // 2) | (others[..., 2] == heads), tails, others[..., 2]
        )


class Candidates:
    def __init__(self, facts: Facts, entity_count: int, recipe: Recipe) -> None:
        self._facts, self._entity_count, self._recipe = facts, entity_count, recipe
        few_entities = entity_count <= recipe.negatives + recipe.batch_size
        self._takes_all = recipe.loss == "binary" or (recipe.loss == "softmax" and few_entities)
        has_rivals = recipe.neighbours and recipe.loss == "softmax" and not self._takes_all
        self._neighbours = Neighbours(facts, entity_count) if has_rivals else None

    def expect(self, groups: Positions, groups_per_step: int) -> None:
        """Work out each entity's chance of being a candidate, from an epoch's (groups, n) examples."""
        if groups.shape[1] == 1:
            appearances = 2 * np.bincount(self._facts[:, ::2].ravel(), minlength=self._entity_count)
        else:
            members = np.sort(self._facts[groups >> 1, ::2].reshape(len(groups), -1))
            distinct = members[np.diff(members, prepend=np.int32(-1)) != 0]
            appearances = np.bincount(distinct, minlength=self._entity_count)
        expected = appearances * (groups_per_step / len(groups)) + self._recipe.negatives / self._entity_count
        self._log_chances = np.log(-np.expm1(-expected)).astype(np.float32)

    def draw(
        self, examples: Positions, random: np.random.Generator
    ) -> tuple[Positions, Positions, np.ndarray]:
        """For (G, n, 3) examples: `entities`, `ends` and (G or 1, N) `log_weights` of a `Batch`."""
        ends = examples[..., ::2]
        if self._takes_all:
            return np.arange(self._entity_count), ends.copy(), np.zeros((1, self._entity_count), np.float32)
        if self._neighbours:
            ends = np.concatenate(
                [ends, self._neighbours.rivals(examples, self._recipe.neighbours, random)], -1
            )
        entities, columns, log_weights = self._weighted(ends, random)
        # oneDNN compiles and keeps a kernel for every shape, so weightless entities round the count up.
        unused = np.ones(min(self._entity_count, len(entities) + ROUND_TO), bool)
        unused[entities[entities < len(unused)]] = False
        filling = np.flatnonzero(unused)[: -len(entities) % ROUND_TO]
        weightless = np.full((len(log_weights), len(filling)), -np.inf, np.float32)
        return np.append(entities, filling), columns, np.hstack([log_weights, weightless])

    def _weighted(
        self, ends: Positions, random: np.random.Generator
    ) -> tuple[Positions, Positions, np.ndarray]:
        drawn = random.integers(self._entity_count, size=self._recipe.negatives)
        entities, columns = np.unique(np.concatenate([ends.ravel(), drawn]), return_inverse=True)
        own = columns[: ends.size].reshape(ends.shape)
        draws = np.bincount(columns[ends.size :], minlength=len(entities))
        if self._recipe.loss != "softmax":
            with np.errstate(divide="ignore"):
                return entities, own, np.log(draws, dtype=np.float32)[None]
        log_weights = -self._log_chances[entities][None]
        groups, size = ends.shape[:2]
        if size > 1:
            # What only its own group brought suits that relation far more often than the weights assume.
            brought = np.zeros((groups, len(entities)), bool)
            brought[np.arange(groups)[:, None, None], own] = True
            log_weights = np.where(brought & (brought.sum(0) + draws == 1), np.float32(-np.inf), log_weights)
        return entities, own, log_weights
