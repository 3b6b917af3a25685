"""What ConvE and HypER share: feature maps, projected to a query, dotted with the tail, plus its bias."""

from torch import Tensor, nn

from kbqa_embeddings.backbones.base import Backbone, drop, products, with_one
from kbqa_embeddings.recipe import Recipe

INITIAL_GAIN = 0.2


class Convolutional(Backbone):
    """An entity's row ends in its bias. The papers' first two batch norms fold into the linear maps."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.entity_width = self.dimension + 1
        self.feature_dropout = recipe.feature_dropout
        self.normalisation = nn.BatchNorm1d(self.dimension)
        # This one folds into the first and the biases. Queries with a mean of zero train much faster.
        self.centring = nn.BatchNorm1d(self.dimension)
        nn.init.constant_(self.centring.weight, INITIAL_GAIN)

    def start_projection(self, responses: Tensor) -> None:
        """(dimension, features): the features of each unit vector, with some signs flipped.

        As the projection they undo the convolution, so the model starts out like DistMult. From a random
        projection, sparse graphs take many times as many epochs. Without the flips, a head would outscore
        every tail.
        """
        self.projection = nn.Parameter(nn.functional.normalize(responses.detach()))

    def features(self, heads: Tensor, relations: Tensor) -> Tensor:
        """(G, n, dimension), (G, 1, dimension) -> (G * n, features)."""
        raise NotImplementedError

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        vectors = heads[..., :-1]
        features = drop(self.features(vectors, relations), self.feature_dropout * self.training)
        hidden = self.normalisation(nn.functional.linear(features, self.projection)).relu()
        return self.centring(hidden).view_as(vectors)

    def score(self, queries: Tensor, relations: Tensor, keys: Tensor) -> Tensor:
        return products(with_one(queries), keys)
