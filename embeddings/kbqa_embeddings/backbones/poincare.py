"""The extended Poincaré ball: −(α·d_radius + β·d_angle), with α and β learned.

d_radius = 2 artanh ‖(R ⊗ h) ⊕ −(r ⊕ t)‖ and d_angle = Σ 1 − cos(θh + θr − θt).
"""

import math

import torch
from torch import Tensor, nn

from kbqa_embeddings import ball
from kbqa_embeddings.backbones.base import Backbone, products, with_one
from kbqa_embeddings.recipe import Recipe


class Poincare(Backbone):
    """A row is a point's tangent vector, then angles in half turns.

    A relation's row goes on with R's diagonal less one.
    """

    is_distance = needs_float32 = True

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.angles = max(1, int(self.dimension * recipe.angle_share))
        self.ball_width = self.dimension - self.angles
        self.relation_width = self.dimension + self.ball_width
        self.log_alpha = nn.Parameter(torch.tensor([1.0]))
        self.log_beta = nn.Parameter(torch.tensor([min(1, 16 / self.angles)]).log())

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        points, angles = heads.split([self.ball_width, self.angles], -1)
        shifts, turns, stretches = relations.split([self.ball_width, self.angles, self.ball_width], -1)
        # Möbius translation keeps distances, so r moves from the tail's side to the head's.
        moved = ball.mobius_add(ball.exponential(-shifts), ball.exponential(points * (1 + stretches)))
        return torch.cat([ball.logarithm(moved), angles + turns], -1)

    def keys(self, tails: Tensor) -> Tensor:
        points, angles = tails.split([self.ball_width, self.angles], -1)
        angles = angles * math.pi
        return with_one(torch.cat([*ball.on_hyperboloid(points), angles.cos(), angles.sin()], -1))

    def score(self, queries: Tensor, relations: Tensor, keys: Tensor) -> Tensor:
        sizes = [1, self.ball_width, 2 * self.angles, 1]
        time, space, circle, one = self.keys(queries).split(sizes, -1)
        points, circles = keys.split([1 + self.ball_width, 2 * self.angles + 1], -1)
        radial = ball.arcosh(products(torch.cat([time, -space], -1), points))
        angular = products(torch.cat([circle, -self.angles * one], -1) * self.log_beta.exp(), circles)
        return torch.addcmul(angular, radial, -self.log_alpha.exp())
