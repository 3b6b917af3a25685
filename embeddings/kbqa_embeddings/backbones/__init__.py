"""The registry: a backbone's name is that of its module."""

from importlib import import_module
from typing import TYPE_CHECKING

from kbqa_embeddings.choices import check_choice

if TYPE_CHECKING:
    from kbqa_embeddings.backbones.base import Backbone
    from kbqa_embeddings.recipe import Recipe

CLASS_NAMES = {
    "transe": "TransE",
    "transh": "TransH",
    "transr": "TransR",
    "transd": "TransD",
    "distmult": "DistMult",
    "complex": "ComplEx",
    "conve": "ConvE",
    "hyper": "HypER",
    "tucker": "TuckER",
    "poincare": "Poincare",
}
BACKBONE_NAMES = tuple(CLASS_NAMES)


def check_backbone(name: str) -> str:
    return check_choice("backbone", name, BACKBONE_NAMES)


def make_backbone(recipe: "Recipe") -> "Backbone":
    return getattr(import_module(f"{__name__}.{recipe.backbone}"), CLASS_NAMES[recipe.backbone])(recipe)
