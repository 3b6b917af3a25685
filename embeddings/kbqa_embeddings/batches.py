"""Which examples make a step."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kbqa_data.graph import Facts
from kbqa_embeddings.candidates import Candidates
from kbqa_embeddings.directions import (
    KnownTails,
    Positions,
    directed,
    directed_pair_keys,
    tails_and_heads_per_pair,
)
from kbqa_embeddings.recipe import Recipe
from kbqa_embeddings.relation_kinds import symmetric_relations


@dataclass(frozen=True)
class Batch:
    """G groups of n examples, each group of one relation, and N candidates that all of them share."""

    entities: Tensor
    """(N,) distinct ids: the candidates, and the only rows that the step touches."""
    relations: Tensor
    """Distinct directed ids."""
    ends: Tensor
    """(G, n, 2 or more): where each example's head, tail and rival neighbours stand in `entities`."""
    group_relations: Tensor
    """(G,): where each group's relation stands in `relations`."""
    log_weights: Tensor
    """(G or 1, 1, N): for how many negatives each candidate stands; −inf for none."""
    head_offsets: Tensor
    """(G, 1): added to the score of an example's head as a candidate for its tail."""
    answers: Tensor
    """(2, any): example and candidate of every known fact. Empty but for the binary loss."""


class Batches:
    """A batch depends on the seed and the step alone, so a run can resume anywhere."""

    def __init__(
        self, facts: Facts, entity_count: int, relation_count: int, recipe: Recipe, seed: int
    ) -> None:
        self._facts, self._seed = facts, seed
        self._candidates = Candidates(facts, entity_count, recipe)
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
        self._head_offsets = np.full(relation_count, recipe.head_penalty, np.float32)
        if recipe.symmetric_head_penalty != recipe.head_penalty:
            self._head_offsets[symmetric_relations(facts, relation_count)] = recipe.symmetric_head_penalty
        # Groups are filled up with repeats, which must stay a small part of an epoch.
        self._group_size = max(
            1, min(recipe.group_size, recipe.batch_size // 4, example_count // (8 * relation_count))
        )
        self.groups_per_step = recipe.batch_size // self._group_size
        self.steps_per_epoch = math.ceil(example_count / (self.groups_per_step * self._group_size))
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
            self._candidates.expect(groups, self.groups_per_step)
        self._epoch = epoch

    def _grouped(self, examples: Positions, random: np.random.Generator) -> Positions:
        relations = 2 * self._facts[examples >> 1, 1] + (examples & 1).astype(np.int32)
        runs = np.split(examples[np.argsort(relations, kind="stable")], np.cumsum(np.bincount(relations)))
        size = self._group_size
        groups = np.concatenate([np.resize(run, (-(-len(run) // size), size)) for run in runs])
        return groups[random.permutation(len(groups))]

    def at(self, step: int, share: slice, device: torch.device) -> Batch:
        """`share` picks this process's groups. The candidates are the same for every process."""
        epoch, position = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._arrange(epoch)
        examples = directed(self._facts, self._groups[position])
        relations, group_relations = np.unique(examples[:, 0, 1], return_inverse=True)
        random = np.random.default_rng([self._seed, 1, step])
        entities, own, log_weights = self._candidates.draw(examples, random)
        answers = np.empty((2, 0), np.int64)
        if self._known is not None:
            answers = np.stack(self._known.of(examples[share, :, 0].ravel(), examples[share, :, 1].ravel()))
        if len(log_weights) > 1:
            log_weights = log_weights[share]
        arrays = entities, relations, own[share], group_relations[share], log_weights[:, None]
        head_offsets = self._head_offsets[examples[share, :1, 1] // 2]
        return Batch(
            *(
                torch.from_numpy(array).to(device, non_blocking=True)
                for array in (*arrays, head_offsets, answers)
            )
        )
