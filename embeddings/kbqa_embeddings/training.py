"""The training loop: schedule, validation checks, early stopping, checkpoints."""

import math
import time
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import numpy as np
import torch

from kbqa_data.errors import KbqaError
from kbqa_data.graph import Facts
from kbqa_data.progress import progress
from kbqa_embeddings.batches import Batches
from kbqa_embeddings.checkpoints import Checkpoint, job_fingerprint
from kbqa_embeddings.cluster import Cluster
from kbqa_embeddings.devices import choose_device
from kbqa_embeddings.directions import KnownTails
from kbqa_embeddings.embeddings import Diverged, Embeddings
from kbqa_embeddings.holding_out import hold_out
from kbqa_embeddings.learner import Learner
from kbqa_embeddings.ranking import evaluate
from kbqa_embeddings.recipe import Recipe

ROUND_STEPS = 16
"""Between rounds the clock is read and the processes confer."""
CHECKS = 10
CHECKED_FACTS = 2000
CHECKED_SCORES = 10**9


@dataclass
class Standing:
    """How far a run has come. All floats, because it is stored and shared as a tensor."""

    steps: float = 0
    seconds: float = 0
    checks: float = 0
    best_mrr: float = 0
    checks_without_gain: float = 0


class Validation:
    """The MRR on a sample of the validation facts."""

    def __init__(self, facts: Facts, valid: Facts, entity_count: int, device: torch.device) -> None:
        count = min(CHECKED_FACTS, max(100, CHECKED_SCORES // (2 * entity_count)))
        self._sample = np.random.default_rng(0).permutation(valid)[:count]
        self._known = KnownTails(np.concatenate([facts, valid]))
        self._device = str(device)

    def mrr(self, embeddings: Embeddings) -> float:
        return evaluate(embeddings, self._sample, self._known, self._device).mrr


class Run:
    def __init__(
        self, learner: Learner, batches: Batches, validation: Validation | None, seconds: float
    ) -> None:
        self._learner, self._batches, self._validation, self._limit = learner, batches, validation, seconds
        self._cluster = Cluster(learner.device)
        if self._cluster.size > 1 and batches.groups_per_step < 2 * self._cluster.size:
            raise KbqaError(
                f"A batch is too small to share among {self._cluster.size} processes. Raise batch_size."
            )
        self._total_steps = math.ceil(learner.recipe.epochs * batches.steps_per_epoch)
        self._standing = Standing()
        self._kept = {name: weight.to("cpu", copy=True) for name, weight in learner.weights().items()}

    def _done(self) -> float:
        """The share of the run that is over, by whichever of steps and minutes will end it."""
        steps, seconds = self._standing.steps, self._standing.seconds
        # Two rounds to spare, so that the last one ends within the limit.
        spare = 2 * ROUND_STEPS * seconds / max(steps, 1)
        return max(steps / max(self._total_steps, 1), (seconds + spare) / self._limit)

    def _cooling(self) -> float:
        return min(1.0, (1 - self._done()) / max(self._learner.recipe.cooldown, 1e-9))

    def finish(self, seed: int, folder: Path | None, fingerprint: str) -> Embeddings:
        learner, cluster = self._learner, self._cluster
        stored_standing = torch.tensor(astuple(self._standing), dtype=torch.float64)
        kept = {f"kept.{name}": weight for name, weight in self._kept.items()}
        state = learner.weights() | learner.optimizer_state() | kept | {"standing": stored_standing}
        checkpoint = Checkpoint(folder, fingerprint, state) if folder and cluster.rank == 0 else None
        if checkpoint:
            checkpoint.restore()
        cluster.follow_leader(state.values())
        self._standing = standing = Standing(*stored_standing.tolist())
        start = time.monotonic() - standing.seconds
        style = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
        label = f"Training {learner.recipe.backbone}"
        with progress(
            label, total=1, initial=self._done(), bar_format=style, disable=cluster.rank > 0
        ) as bar:
            while not (stopped := self._reason_to_stop()):
                self._round(seed)
                standing.seconds = cluster.agreed(time.monotonic() - start)
                if min(self._done(), 1) * CHECKS >= standing.checks + 1:
                    self._check()
                    bar.set_postfix_str(
                        f"valid MRR {standing.best_mrr:.3f}" if self._validation else "", False
                    )
                bar.update(min(self._done(), 1) - bar.n)
                if checkpoint:
                    stored_standing.copy_(torch.tensor(astuple(standing), dtype=torch.float64))
                    checkpoint.save_if_due()
        return self._result(stopped)

    def _reason_to_stop(self) -> str | None:
        if self._standing.steps >= self._total_steps:
            return "epochs"
        if self._done() >= 1:
            return "minutes"
        return "early" if 0 < self._learner.recipe.patience <= self._standing.checks_without_gain else None

    def _round(self, seed: int) -> None:
        learner, first = self._learner, int(self._standing.steps)
        _seed(learner.device, [seed, first, self._cluster.rank])
        health = torch.zeros((), device=learner.device)
        for step in range(first, min(first + ROUND_STEPS, self._total_steps)):
            batch = self._batches.at(step, self._cluster.share, learner.device)
            health += learner.step(batch, step, self._cooling(), self._cluster)
            self._standing.steps += 1
        if not health.isfinite():
            raise self._diverged()

    def _check(self) -> None:
        """Keep the weights if they are the best so far or, without validation, if they are sound."""
        standing, weights = self._standing, self._learner.weights()
        standing.checks = math.floor(min(self._done(), 1) * CHECKS)
        # The sum of squares overflows long before any score would.
        if not all(weight.float().norm().isfinite() for weight in weights.values()):
            raise self._diverged()
        if self._validation:
            mrr = self._cluster.agreed(self._validation.mrr(self._learner.embeddings(weights)))
            if mrr < standing.best_mrr:
                standing.checks_without_gain += 1
                return
            standing.best_mrr, standing.checks_without_gain = mrr, 0
        for name, weight in weights.items():
            self._kept[name].copy_(weight)

    def _diverged(self) -> Diverged:
        return Diverged(
            f"Training diverged by step {self._standing.steps:.0f}: its numbers are no longer finite. "
            "Lower learning_rate and relation_rate.",
            self._result("diverged"),
        )

    def _result(self, stopped: str) -> Embeddings:
        standing, device = self._standing, self._learner.device
        training = {
            "steps": int(standing.steps),
            "epochs": round(standing.steps / self._batches.steps_per_epoch, 2),
            "seconds": round(standing.seconds, 2),
            "stopped": stopped,
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
            "threads": torch.get_num_threads(),
            "processes": self._cluster.size,
        }
        return replace(self._learner.embeddings(self._kept), training=training)


def _seed(device: torch.device, sources: list[int]) -> None:
    generator = (
        torch.cuda.default_generators[device.index] if device.type == "cuda" else torch.default_generator
    )
    generator.manual_seed(int(np.random.SeedSequence(sources).generate_state(1)[0]))


def train(
    facts: Facts,
    entity_count: int,
    relation_count: int,
    recipe: Recipe,
    *,
    valid: Facts | None = None,
    seed: int = 0,
    minutes: float | None = None,
    device: str = "auto",
    checkpoint: Path | None = None,
) -> Embeddings:
    """Train for the recipe's epochs, or for `minutes` if that is sooner. A `checkpoint` folder resumes.

    With validation facts and a recipe with patience, the result is the state that ranked them best.
    """
    if len(facts) == 0:
        raise KbqaError("There are no facts to train on. Give a graph with at least one.")
    if minutes is not None and not minutes > 0:
        raise KbqaError(f"minutes must be above zero, not {minutes}.")
    if seed < 0:
        raise KbqaError(f"The seed must be zero or more, not {seed}.")
    place = choose_device(device)
    validation = None
    if valid is None or len(valid) == 0:
        facts, valid = hold_out(facts, recipe.hold_out, seed)
    elif recipe.patience:
        validation = Validation(facts, valid, entity_count, place)
    fingerprint = job_fingerprint(recipe, [entity_count, relation_count, seed, minutes], facts, valid)
    with torch.random.fork_rng(devices=[place.index] if place.type == "cuda" else []), torch.enable_grad():
        _seed(torch.device("cpu"), [seed])
        learner = Learner(entity_count, relation_count, recipe, place)
        batches = Batches(facts, entity_count, relation_count, recipe, seed)
        run = Run(learner, batches, validation, 60 * (minutes or math.inf))
        return replace(run.finish(seed, checkpoint, fingerprint), held_out=valid)
