"""Each loss, summed over a batch, as its gradient with respect to the (G, n, N) scores.

Written out, a gradient takes two or three passes over the scores where autograd takes six or more.
"""

import math

import torch
from torch import Tensor

from kbqa_embeddings.batches import Batch
from kbqa_embeddings.recipe import Recipe


def _add_at_tails(gradient: Tensor, batch: Batch, amounts: Tensor) -> Tensor:
    tails = batch.ends[..., 1:2]
    return gradient.scatter_(-1, tails, gradient.gather(-1, tails) + amounts)


def _shares(batch: Batch, scores: Tensor) -> Tensor:
    return batch.log_weights.softmax(-1).to(scores.dtype)


def softmax(scores: Tensor, batch: Batch, recipe: Recipe) -> Tensor:
    """Cross-entropy over all entities, estimated from the candidates."""
    logits = scores + batch.log_weights.to(scores.dtype)
    # An example's own entities were not drawn by chance, so each stands only for itself.
    own = scores.gather(-1, batch.ends)
    own[..., 0] += batch.head_offsets.where(batch.ends[..., 0] != batch.ends[..., 1], 0)
    gradient = logits.scatter_(-1, batch.ends, own).softmax(-1)
    if recipe.label_smoothing:
        gradient.sub_(_shares(batch, scores), alpha=recipe.label_smoothing)
    return _add_at_tails(gradient, batch, scores.new_full((), recipe.label_smoothing - 1))


def margin(scores: Tensor, batch: Batch, recipe: Recipe) -> Tensor:
    """The mean over negatives of max(0, margin − positive + negative)."""
    bar = scores.gather(-1, batch.ends[..., 1:2]) - recipe.margin
    gradient = (scores - bar).sign_().relu_().mul_(_shares(batch, scores))
    return _add_at_tails(gradient, batch, -gradient.sum(-1, keepdim=True))


def adversarial(logits: Tensor, batch: Batch, recipe: Recipe) -> Tensor:
    """Logistic loss, with negatives weighted by a softmax of their own scores (Sun et al. 2019)."""
    tails = batch.ends[..., 1:2]
    hardness = torch.add(batch.log_weights.to(logits.dtype), logits, alpha=recipe.adversarial_temperature)
    weights = hardness.scatter_(-1, tails, torch.finfo(logits.dtype).min).softmax(-1)
    smoothing = recipe.label_smoothing
    gradient = logits.sigmoid().sub_(smoothing / 2).mul_(weights)
    return gradient.scatter_(-1, tails, smoothing / 2 - logits.gather(-1, tails).neg().sigmoid())


def binary(logits: Tensor, batch: Batch, recipe: Recipe) -> Tensor:
    """One-to-all: a logistic loss for every entity, with all known tails of the pair as positives."""
    count = logits.shape[-1]
    # Odds start at one in `count`. From even odds, the first steps would swamp an optimiser's statistics.
    gradient = (logits - math.log(count)).sigmoid_().sub_(recipe.label_smoothing / count)
    examples, tails = batch.answers
    gradient.flatten(0, 1)[examples, tails] -= 1 - recipe.label_smoothing
    return gradient


def loss_gradient(scores: Tensor, batch: Batch, recipe: Recipe, is_distance: bool) -> Tensor:
    if recipe.loss in ("softmax", "margin"):
        return (softmax if recipe.loss == "softmax" else margin)(scores, batch, recipe)
    logits = scores + recipe.margin if is_distance else scores
    return (adversarial if recipe.loss == "adversarial" else binary)(logits, batch, recipe)
