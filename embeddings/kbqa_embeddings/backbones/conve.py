"""ConvE (Dettmers et al. 2018): a 2-D convolution over h stacked on r, projected, dotted with t."""

import torch
from torch import Tensor, nn

from kbqa_embeddings.backbones.convolutional import Convolutional
from kbqa_embeddings.recipe import Recipe

KERNEL = 3


class ConvE(Convolutional):
    windows: Tensor

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        size = self.dimension
        self.height = max(rows for rows in range(1, size) if size % rows == 0 and rows * rows <= size)
        self.width = size // self.height
        shape = (recipe.channels, min(KERNEL, 2 * self.height), min(KERNEL, self.width))
        # Each kernel starts as one of its corners, and the biases start the rectifier on its slope.
        kernels, channels = torch.zeros(shape), torch.arange(recipe.channels)
        kernels[channels, -(channels // 2 % 2), -(channels % 2)] = 1
        self.kernels = nn.Parameter(kernels)
        self.biases = nn.Parameter(torch.ones(recipe.channels))
        # (output column, input column, kernel column): 1 where the three meet.
        windows = torch.eye(self.width).unfold(0, shape[2], 1).contiguous()
        self.register_buffer("windows", windows, persistent=False)
        units = torch.eye(size).unsqueeze(1)
        responses = self.features(units, units) - self.features(-units, -units)
        self.start_projection(responses * torch.randn(size, 1).sign())

    def features(self, heads: Tensor, relations: Tensor) -> Tensor:
        """In the order row, column, kernel."""
        images = torch.cat([heads, relations.expand_as(heads)], -1).view(-1, 2 * self.height, self.width)
        # The convolution as one product of strips of rows. With one input channel, conv2d is far slower.
        tall = self.kernels.shape[1]
        strips = torch.cat([images[:, row : 2 * self.height - tall + 1 + row] for row in range(tall)], -1)
        banded = torch.einsum("oik,crk->ocri", self.windows, self.kernels).flatten(2).flatten(0, 1)
        return nn.functional.linear(strips, banded, self.biases.repeat(len(self.windows))).relu().flatten(1)
