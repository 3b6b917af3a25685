"""HypER (Balažević et al. 2019): 1-D filters generated from r, applied to h, projected, dotted with t."""

from torch import Tensor, nn

from kbqa_embeddings.backbones.base import Backbone, drop, products, with_one
from kbqa_embeddings.recipe import Recipe

FILTER_LENGTH = 9


class HypER(Backbone):
    """An entity's row ends in its bias. The paper's first two batch norms fold into the linear maps."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.entity_width = self.dimension + 1
        self.length = min(FILTER_LENGTH, self.dimension // 2)
        self.channels = recipe.channels
        self.filters = nn.Linear(self.dimension, self.channels * self.length)
        positions = self.dimension - self.length + 1
        self.projection = nn.Linear(self.channels * positions, self.dimension, bias=False)
        self.normalisation = nn.BatchNorm1d(self.dimension)
        self.feature_dropout = recipe.feature_dropout

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        vectors = heads[..., :-1]
        filters = self.filters(relations).view(-1, 1, self.channels, self.length)
        windows = vectors.to(filters.dtype).unfold(2, self.length, 1).transpose(2, 3)
        features = drop((filters @ windows).flatten(0, 1).flatten(1), self.feature_dropout * self.training)
        return self.normalisation(self.projection(features)).relu().view_as(vectors)

    def score(self, queries: Tensor, relations: Tensor, keys: Tensor) -> Tensor:
        return products(with_one(queries), keys)
