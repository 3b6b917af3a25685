"""Euclidean distances from matrix products, for the translation models."""

from typing import Any

import torch
from torch import Tensor

from kbqa_embeddings.backbones.base import dot, products


def negative_squares(queries: Tensor, pulled_back: Tensor, keys: Tensor) -> Tensor:
    """2 (Pᵀq)·t − ‖q‖² for a projection P: all of −‖q − Pt‖² but the length of Pt. Keys end in a one."""
    return products(torch.cat([2 * pulled_back, -dot(queries, queries)], -1), keys)


class _NegativeRoot(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, negative: Tensor) -> Tensor:
        roots = negative.neg().clamp_min_(1e-20).sqrt_().neg_()
        context.save_for_backward(roots)
        return roots

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        (roots,) = context.saved_tensors
        # A distance far below the usual one is mostly rounding error, and dividing by it would amplify that.
        floor = roots[0, 0].mean() * torch.finfo(roots.dtype).eps ** 0.5
        return gradient.div(torch.minimum(roots, floor)).mul_(-0.5)


def negative_root(negative: Tensor) -> Tensor:
    """−d² -> −d."""
    return _NegativeRoot.apply(negative)


class _SquaredColumns(torch.autograd.Function):
    """Autograd's own gradient takes three passes, and comes out transposed."""

    @staticmethod
    def forward(context: Any, matrices: Tensor) -> Tensor:
        context.save_for_backward(matrices)
        return matrices.square().sum(-2, keepdim=True)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        (matrices,) = context.saved_tensors
        return matrices * (2 * gradient)


def squared_columns(matrices: Tensor) -> Tensor:
    """(..., k, N) -> (..., 1, N): the squared length of each column."""
    return _SquaredColumns.apply(matrices)
