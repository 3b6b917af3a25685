"""Graph embeddings: ten backbones, one trainer, filtered ranking. Importing this does not import torch."""

from typing import TYPE_CHECKING

from kbqa_data.lazy import lazy_names
from kbqa_embeddings.backbones import BACKBONE_NAMES, check_backbone
from kbqa_embeddings.embeddings import Diverged, Embeddings
from kbqa_embeddings.recipe import RECIPE_NAMES, Recipe, default_recipe, named_recipe

if TYPE_CHECKING:
    from kbqa_embeddings.devices import choose_device, mixed_precision
    from kbqa_embeddings.learner import random_embeddings
    from kbqa_embeddings.ranking import Evaluation, evaluate
    from kbqa_embeddings.training import train

__all__ = [
    "BACKBONE_NAMES",
    "RECIPE_NAMES",
    "Diverged",
    "Embeddings",
    "Evaluation",
    "Recipe",
    "check_backbone",
    "choose_device",
    "default_recipe",
    "evaluate",
    "mixed_precision",
    "named_recipe",
    "random_embeddings",
    "train",
]
__getattr__ = lazy_names(
    __name__,
    {
        "devices": ["choose_device", "mixed_precision"],
        "learner": ["random_embeddings"],
        "ranking": ["Evaluation", "evaluate"],
        "training": ["train"],
    },
)
