"""Optimisers that touch only the rows of a batch, so a step's cost is independent of the graph's size."""

import torch
from torch import Tensor

from kbqa_embeddings.ball import riemannian_step, shortened

TINY = 1e-20
ADAM_DECAYS = (0.9, 0.999)


class Table:
    """Weights with their optimiser's state."""

    def __init__(self, weights: Tensor, optimizer: str, rate: float, ball_width: int = 0) -> None:
        self.weights = weights
        self._optimizer, self._rate, self._ball_width = optimizer, rate, ball_width
        names = {"adagrad": ["squares"], "adam": ["squares", "momentum"], "riemannian": []}[optimizer]
        self.state = {name: torch.zeros_like(weights) for name in names}

    def update(self, ids: Tensor | None, gradient: Tensor, step: int, cooling: float) -> None:
        """`ids` are distinct, or None for all rows. `gradient` is used up."""
        rate = self._rate * cooling
        state = {
            name: whole if ids is None else whole.index_select(0, ids) for name, whole in self.state.items()
        }
        if self._optimizer == "adagrad":
            gradient.mul_(state["squares"].addcmul_(gradient, gradient).add(TINY).rsqrt_())
        elif self._optimizer == "adam":
            first, second = ADAM_DECAYS
            squares = state["squares"].mul_(second).addcmul_(gradient, gradient, value=1 - second)
            gradient = squares.add(TINY).rsqrt_().mul_(state["momentum"].lerp_(gradient, 1 - first))
            rate *= (1 - second ** (step + 1)) ** 0.5 / (1 - first ** (step + 1))
        else:
            width = self._ball_width
            points = self.weights[ids, :width]
            in_ball = points - riemannian_step(points, gradient[:, :width], rate)
            gradient, rate = torch.cat([in_ball, shortened(rate * gradient[:, width:])], 1), 1
        if ids is None:
            self.weights.sub_(gradient, alpha=rate)
            return
        self.weights.index_add_(0, ids, gradient, alpha=-rate)
        for name, rows in state.items():
            self.state[name].index_copy_(0, ids, rows)
