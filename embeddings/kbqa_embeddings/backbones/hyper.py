"""HypER (Balažević et al. 2019): 1-D filters generated from r, applied to h, projected, dotted with t."""

import torch
from torch import Tensor, nn

from kbqa_embeddings.backbones.convolutional import Convolutional
from kbqa_embeddings.recipe import Recipe

FILTER_LENGTH = 9


class HypER(Convolutional):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.length = min(FILTER_LENGTH, self.dimension // 2)
        self.channels = recipe.channels
        self.filters = nn.Linear(self.dimension, self.channels * self.length)
        # The rectifier starts mostly on its slope: unlike ConvE, HypER has no need of it as a gate.
        nn.init.constant_(self.normalisation.bias, 1.5)
        # Each filter starts as a single tap, and between them they reach both ends of the head.
        taps = torch.eye(self.length)[torch.linspace(0, self.length - 1, self.channels).long()]
        self.filters.bias.data = taps.flatten()
        responses = self.features(torch.eye(self.dimension)[None], torch.zeros(1, 1, self.dimension))
        mixture = torch.randn(self.dimension, self.channels, 1)
        self.start_projection((responses.view(self.dimension, self.channels, -1) * mixture).flatten(1))

    def features(self, heads: Tensor, relations: Tensor) -> Tensor:
        filters = self.filters(relations).view(-1, self.channels, self.length)
        windows = heads.to(filters.dtype).unfold(2, self.length, 1).transpose(2, 3)
        return (filters.unsqueeze(1) @ windows).flatten(0, 1).flatten(1)
