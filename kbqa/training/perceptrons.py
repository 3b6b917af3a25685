"""Fit the small networks that weigh evidence."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kbqa.ragged import Floats, Ints, expand
from kbqa.training.networks import Perceptron

_LISTS_PER_STEP = 96


def fit_listwise(
    features: Floats,
    lists: Ints,
    right: NDArray[np.bool_],
    seed: int,
    ignored: tuple[int, ...] = (),
    prior: dict[int, float] | None = None,
) -> Perceptron:
    """A score whose softmax over each list, a run of equal values in `lists`, falls on the `right` rows."""
    torch.manual_seed(seed)
    rows, targets = torch.from_numpy(np.ascontiguousarray(features)), torch.from_numpy(right)
    model = Perceptron(rows, 1, 32, ignored)
    for column, weight in (prior or {}).items():
        model.prior[column] = weight
    teaching = np.unique(lists[right])
    starts, ends = lists.searchsorted(teaching), lists.searchsorted(teaching, "right")
    random = np.random.default_rng(seed)

    def loss() -> Tensor:
        drawn = random.integers(len(teaching), size=_LISTS_PER_STEP)
        owners, chosen = map(torch.from_numpy, expand(starts[drawn], ends[drawn]))
        scores, zeros = model(rows[chosen])[:, 0], torch.zeros(_LISTS_PER_STEP)
        highest = zeros.scatter_reduce(0, owners, scores.detach(), "amax", include_self=False)
        weights = (scores - highest[owners]).exp()
        return (
            zeros.index_add(0, owners, weights).log()
            - (zeros.index_add(0, owners, weights * targets[chosen]) + 1e-12).log()
        ).mean()

    _descend(
        model, loss, steps=min(1500, 300 + len(teaching) // 8) if len(teaching) else 0, examples=len(teaching)
    )
    return model


def fit_classifier(
    features: Floats, labels: Ints, weights: Floats, classes: int, hidden: int, seed: int
) -> Perceptron:
    torch.manual_seed(seed)
    rows, shares = torch.from_numpy(features), torch.from_numpy(weights / weights.sum()).float()
    targets = torch.from_numpy(labels.astype(np.int64))[:, None]
    model = Perceptron(rows, classes, hidden)
    _descend(model, lambda: -model(rows).gather(1, targets)[:, 0] @ shares, steps=300, examples=len(rows))
    return model


def _descend(model: Perceptron, loss: Callable[[], Tensor], steps: int, examples: int) -> None:
    """The fewer the examples, the more the weights are held back, and the hidden layer most."""
    groups: list[dict[str, Any]] = [
        {"params": [model.linear.weight], "weight_decay": 1 / (examples + 1)},
        {"params": [model.linear.bias]},
    ]
    if model.correction:
        groups.append({"params": list(model.correction.parameters()), "weight_decay": 8 / (examples + 1)})
    optimiser = torch.optim.Adam(groups, fused=True)
    for step in range(steps):
        for group in optimiser.param_groups:
            group["lr"] = 0.04 * (1 - step / steps)
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
    model.requires_grad_(False)


def apply(model: Perceptron, features: Floats) -> Floats:
    return model(torch.from_numpy(np.ascontiguousarray(features))).numpy()
