"""ConvE (Dettmers et al. 2018): a 2-D convolution over h stacked on r, projected, dotted with t, plus t's bias."""

import torch
from torch import Tensor, nn

from kbqa_embeddings.backbones.base import Backbone, drop, products, with_one
from kbqa_embeddings.recipe import Recipe

KERNEL = 3


class ConvE(Backbone):
    """An entity's row ends in its bias. The paper's first two batch norms fold into the convolution."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        size = self.dimension
        self.entity_width = size + 1
        self.height = max(rows for rows in range(1, size) if size % rows == 0 and rows * rows <= size)
        self.width = size // self.height
        kernel = (min(KERNEL, 2 * self.height), min(KERNEL, self.width))
        positions = (2 * self.height - kernel[0] + 1) * (self.width - kernel[1] + 1)
        self.convolution = nn.Conv2d(1, recipe.channels, kernel)
        self.projection = nn.Linear(positions * recipe.channels, size, bias=False)
        self.normalisation = nn.BatchNorm1d(size)
        self.feature_dropout = recipe.feature_dropout

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        vectors = heads[..., :-1]
        images = torch.cat([vectors, relations.expand_as(vectors)], -1).view(
            -1, 2 * self.height, self.width, 1
        )
        # Channels stay last in memory, which spares the convolution two copies.
        features = self.convolution(images.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(1).relu()
        features = drop(features, self.feature_dropout * self.training)
        return self.normalisation(self.projection(features)).relu().view_as(vectors)

    def score(self, queries: Tensor, relations: Tensor, keys: Tensor) -> Tensor:
        return products(with_one(queries), keys)
