"""The Poincaré ball of curvature −1. Every function works along the last axis."""

from typing import Any

import torch
from torch import Tensor

from kbqa_embeddings.backbones.base import dot

EDGE = 1 - 1e-5
"""The largest radius that float32 still tells from the boundary with digits to spare."""


def _lengths(vectors: Tensor) -> Tensor:
    return (dot(vectors, vectors) + 1e-20).sqrt()


def exponential(tangents: Tensor) -> Tensor:
    """From the tangent space at the origin into the ball."""
    lengths = _lengths(tangents)
    return tangents * (lengths.tanh().clamp_max(EDGE) / lengths)


def logarithm(points: Tensor) -> Tensor:
    """The inverse of `exponential`."""
    radii = _lengths(points)
    inside = radii.clamp_max(EDGE)
    # artanh, which ONNX export lacks.
    return points * (0.5 * (2 * inside / (1 - inside)).log1p() / radii)


def mobius_add(x: Tensor, y: Tensor) -> Tensor:
    xy, xx, yy = dot(x, y), dot(x, x), dot(y, y)
    return ((1 + 2 * xy + yy) * x + (1 - xx) * y) / (1 + 2 * xy + xx * yy).clamp_min(1e-12)


def on_hyperboloid(tangents: Tensor) -> tuple[Tensor, Tensor]:
    """Time and space parts of `exponential(tangents)`. The cosh of a distance is x₀y₀ − x·y in them."""
    lengths = _lengths(tangents)
    growth = (2 * lengths).clamp_max(12).exp()
    return (growth + 1 / growth) / 2, tangents * ((growth - 1 / growth) / (2 * lengths))


class _Arcosh(torch.autograd.Function):
    """Several times as fast as torch's, exportable, and with a bounded slope at 1."""

    @staticmethod
    def forward(context: Any, cosh: Tensor) -> Tensor:
        sinh = (cosh * cosh).sub_(1).clamp_min_(1e-8).sqrt_()
        context.save_for_backward(sinh)
        return (cosh + sinh).clamp_min_(1).log_()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        (sinh,) = context.saved_tensors
        return gradient / sinh.clamp_min(0.05)


def arcosh(cosh: Tensor) -> Tensor:
    return _Arcosh.apply(cosh)


def shortened(steps: Tensor) -> Tensor:
    """At most one long. A hub sums the gradients of many examples, and would otherwise be flung away."""
    return steps / _lengths(steps).clamp_min(1)


def riemannian_step(tangents: Tensor, gradient: Tensor, rate: float) -> Tensor:
    """Move each point along its geodesic of steepest descent. All arguments are in tangent coordinates."""
    points, lengths = exponential(tangents), _lengths(tangents)
    radii = _lengths(points)
    room = 1 - radii * radii
    radial = dot(gradient, tangents) * tangents / (lengths * lengths)
    in_ball = radial / room + (gradient - radial) * lengths / radii
    # From the origin, a tangent vector travels twice its length.
    return logarithm(mobius_add(points, exponential(shortened(-rate * room / 2 * in_ball) / 2)))
