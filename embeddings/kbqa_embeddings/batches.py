"""Sampling: which examples make a step, and which entities they are scored against."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kbqa_data.graph import Facts
from kbqa_embeddings.directions import (
    KnownTails,
    Positions,
    directed,
    directed_pair_keys,
    tails_and_heads_per_pair,
)
from kbqa_embeddings.recipe import Recipe


@dataclass(frozen=True)
class Batch:
    """G groups of n examples, each group of one relation, and N candidates that all of them share."""

    entities: Tensor
    """(N,) distinct ids: the candidates, and the only rows that the step touches."""
    relations: Tensor
    """Distinct directed ids."""
    ends: Tensor
    """(G, n, 2): where each example's head and tail stand in `entities`."""
    group_relations: Tensor
    """(G,): where each group's relation stands in `relations`."""
    log_weights: Tensor
    """(G or 1, 1, N): for how many negatives each candidate stands; −inf for none."""
    answers: Tensor | None
    """(2, any): example and candidate of every known fact. Only the binary loss needs them."""


class Batches:
    """A batch depends on the seed and the step alone, so a run can resume anywhere."""

    def __init__(
        self, facts: Facts, entity_count: int, relation_count: int, recipe: Recipe, seed: int
    ) -> None:
        self._facts, self._entity_count, self._recipe, self._seed = facts, entity_count, recipe, seed
        self._known = self._pairs = self._backward_chances = None
        example_count = 2 * len(facts)
        if recipe.loss == "binary":
            self._known = KnownTails(facts)
            self._pairs = np.unique(directed_pair_keys(facts), return_index=True)[1]
            example_count = len(self._pairs)
        elif recipe.sampling == "bernoulli":
            # Replacing the head of a fact is the same as training its reciprocal.
            fans = tails_and_heads_per_pair(facts, relation_count)
            self._backward_chances = (fans[:, 0] / fans.sum(1))[facts[:, 1]]
        # Groups are filled up with repeats, which must stay a small part of an epoch.
        self._group_size = max(
            1, min(recipe.group_size, recipe.batch_size // 4, example_count // (8 * relation_count))
        )
        self.groups_per_step = recipe.batch_size // self._group_size
        self.steps_per_epoch = math.ceil(example_count / (self.groups_per_step * self._group_size))
        few_entities = entity_count <= recipe.negatives + recipe.batch_size
        self._scores_all = recipe.loss == "binary" or (recipe.loss == "softmax" and few_entities)
        self._epoch = -1

    def _arrange(self, epoch: int) -> None:
        random = np.random.default_rng([self._seed, 0, epoch])
        examples = np.arange(2 * len(self._facts)) if self._pairs is None else self._pairs.copy()
        if self._backward_chances is not None:
            examples = examples & ~1 | (random.random(len(examples)) < self._backward_chances.repeat(2))
        random.shuffle(examples)
        groups = examples[:, None] if self._group_size == 1 else self._grouped(examples, random)
        self._groups = np.resize(groups, (self.steps_per_epoch, self.groups_per_step, self._group_size))
        if self._epoch < 0 or self._group_size > 1:
            self._log_chances = self._log_chances_of_being_a_candidate(groups)
        self._epoch = epoch

    def _grouped(self, examples: Positions, random: np.random.Generator) -> Positions:
        relations = 2 * self._facts[examples >> 1, 1] + (examples & 1).astype(np.int32)
        runs = np.split(examples[np.argsort(relations, kind="stable")], np.cumsum(np.bincount(relations)))
        size = self._group_size
        groups = np.concatenate([np.resize(run, (-(-len(run) // size), size)) for run in runs])
        return groups[random.permutation(len(groups))]

    def _log_chances_of_being_a_candidate(self, groups: Positions) -> np.ndarray:
        if self._group_size == 1:
            appearances = 2 * np.bincount(self._facts[:, ::2].ravel(), minlength=self._entity_count)
        else:
            members = np.sort(self._facts[groups >> 1, ::2].reshape(len(groups), -1))
            distinct = members[np.diff(members, prepend=np.int32(-1)) != 0]
            appearances = np.bincount(distinct, minlength=self._entity_count)
        expected = (
            appearances * self.groups_per_step / len(groups) + self._recipe.negatives / self._entity_count
        )
        return np.log(-np.expm1(-expected)).astype(np.float32)

    def at(self, step: int, share: slice, device: torch.device) -> Batch:
        """`share` picks this process's groups. The candidates are the same for every process."""
        epoch, position = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._arrange(epoch)
        examples = directed(self._facts, self._groups[position])
        relations, group_relations = np.unique(examples[:, 0, 1], return_inverse=True)
        entities, ends, log_weights = self._candidates(examples[..., ::2], step)
        answers = None
        if self._known is not None:
            answers = np.stack(self._known.of(examples[share, :, 0].ravel(), examples[share, :, 1].ravel()))
        if len(log_weights) > 1:
            log_weights = log_weights[share]
        arrays = entities, relations, ends[share], group_relations[share], log_weights[:, None]
        entities, relations, ends, group_relations, log_weights = (
            torch.from_numpy(array).to(device, non_blocking=True) for array in arrays
        )
        known = None if answers is None else torch.from_numpy(answers).to(device)
        return Batch(entities, relations, ends, group_relations, log_weights, known)

    def _candidates(self, members: Positions, step: int) -> tuple[Positions, Positions, np.ndarray]:
        if self._scores_all:
            return (
                np.arange(self._entity_count),
                members.copy(),
                np.zeros((1, self._entity_count), np.float32),
            )
        drawn = np.random.default_rng([self._seed, 1, step]).integers(
            self._entity_count, size=self._recipe.negatives
        )
        entities, columns = np.unique(np.concatenate([members.ravel(), drawn]), return_inverse=True)
        ends, drawn = columns[: members.size].reshape(members.shape), columns[members.size :]
        draws = np.bincount(drawn, minlength=len(entities))
        if self._recipe.loss != "softmax":
            with np.errstate(divide="ignore"):
                return entities, ends, np.log(draws, dtype=np.float32)[None]
        log_weights = -self._log_chances[entities][None]
        if self._group_size > 1:
            # A group's own entities suit its relation far more often than chance, which would bias the weights.
            brought = np.zeros((len(ends), len(entities)), bool)
            brought[np.arange(len(ends))[:, None, None], ends] = True
            log_weights = np.where(brought & (brought.sum(0) + draws == 1), np.float32(-np.inf), log_weights)
        return entities, ends, log_weights
