"""Graph embeddings: ten backbones, one trainer, filtered ranking. Importing this does not import torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kbqa_embeddings.backbones import BACKBONE_NAMES, check_backbone
from kbqa_embeddings.embeddings import Diverged, Embeddings
from kbqa_embeddings.recipe import RECIPE_NAMES, Recipe, default_recipe, named_recipe

if TYPE_CHECKING:
    from kbqa_embeddings.devices import choose_device, mixed_precision
    from kbqa_embeddings.learner import random_embeddings
    from kbqa_embeddings.ranking import Evaluation, evaluate
    from kbqa_embeddings.training import train

_NEED_TORCH = {
    "Evaluation": "ranking",
    "choose_device": "devices",
    "evaluate": "ranking",
    "mixed_precision": "devices",
    "random_embeddings": "learner",
    "train": "training",
}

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


def __getattr__(name: str) -> Any:
    if name not in _NEED_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_NEED_TORCH[name]}"), name)
