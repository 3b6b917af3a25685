"""How a backbone is sized and trained. The values live in the TOML files under recipes/."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from kbqa_data.errors import KbqaError
from kbqa_embeddings.backbones import BACKBONE_NAMES, check_backbone
from kbqa_embeddings.choices import check_choice

RECIPES = Path(__file__).with_name("recipes")
RECIPE_NAMES = tuple(sorted(path.stem for path in RECIPES.glob("*.toml")))
CHOICES = {
    "backbone": BACKBONE_NAMES,
    "loss": ("softmax", "margin", "adversarial", "binary"),
    "sampling": ("uniform", "bernoulli"),
    "optimizer": ("adagrad", "adam", "riemannian"),
}
SHARES = ("angle_share", "dropout", "feature_dropout", "hidden_dropout", "label_smoothing", "hold_out")
RANGES = dict.fromkeys(SHARES, (0, 0.99)) | {
    "dimension": (2, 8192),
    "relation_dimension": (1, 1024),
    "channels": (1, 256),
    "norm": (1, 2),
    "negatives": (1, 10**6),
    "head_penalty": (-100, 100),
    "symmetric_head_penalty": (-100, 100),
    "neighbours": (0, 16),
    "batch_size": (2, 65536),
    "group_size": (1, 65536),
    "cooldown": (0, 1),
}


@dataclass(frozen=True)
class Recipe:
    backbone: str
    dimension: int = 200
    """Reals in an entity's vector."""
    relation_dimension: int = 32
    """TransR and TuckER."""
    channels: int = 8
    """ConvE and HypER."""
    norm: int = 2
    """TransE."""
    angle_share: float = 0.5
    """Of a Poincaré vector."""
    loss: str = "softmax"
    margin: float = 4.0
    adversarial_temperature: float = 1.0
    label_smoothing: float = 0.0
    sampling: str = "uniform"
    negatives: int = 512
    """Entities drawn for a batch to share. The softmax loss adds the batch's own."""
    neighbours: int = 0
    """Draws, for each example, of a hard negative: an entity that another relation links to the head."""
    head_penalty: float = 0.0
    """How far the softmax loss wants a tail to outscore the head itself."""
    symmetric_head_penalty: float = 0.0
    """The same for symmetric relations. A translation cannot manage it there, and does better not to try."""
    batch_size: int = 512
    group_size: int = 1
    """Examples of one relation that stand together in a batch."""
    dropout: float = 0.0
    """On the head."""
    feature_dropout: float = 0.0
    """On the feature maps of ConvE and HypER, and TuckER's relation matrix."""
    hidden_dropout: float = 0.0
    """On the query."""
    n3: float = 0.0
    dura: float = 0.0
    """Weight of the squared lengths of query and entities (Zhang et al. 2020)."""
    optimizer: str = "adagrad"
    """`riemannian` is SGD on the entities, along geodesics in the ball, with Adagrad on the rest."""
    learning_rate: float = 0.1
    relation_rate: float = 0.1
    shared_rate: float = 0.1
    """For weights that belong to no one row; each gets this over the root of its fan-in."""
    initial_scale: float = 1e-3
    epochs: float = 10.0
    cooldown: float = 0.5
    """The last share of the run, over which the rates fall to zero."""
    patience: int = 0
    """Stop after this many validation checks without a gain; 0 never stops."""
    hold_out: float = 0.02
    """Without validation facts, the share of facts kept out of training to calibrate with."""

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, _checked(field.name, field.type, getattr(self, field.name)))
        if self.backbone == "complex" and self.dimension % 2:
            raise KbqaError("ComplEx has a real and an imaginary half. Choose an even dimension.")

    def changed(self, settings: Mapping[str, Any]) -> "Recipe":
        """With settings as a person types them: names are checked, and numbers may be text."""
        names = [field.name for field in fields(self)]
        changes = {check_choice("setting", key.replace("-", "_"), names): settings[key] for key in settings}
        return replace(self, **changes)


def _checked(name: str, kind: Any, value: Any) -> Any:
    if kind is str:
        return check_choice(name, str(value), CHOICES[name])
    low, high = RANGES.get(name, (0, math.inf))
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not (math.isfinite(number) and low <= number <= high and kind(number) == number):
        wanted = "a whole number" if kind is int else "a number"
        limits = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
        raise KbqaError(f"{name} must be {wanted} {limits}, not {value!r}.")
    return kind(number)


def _read(path: Path, backbone: str) -> Recipe:
    """A file's top-level settings hold for every backbone, and a table named after one overrides them."""
    try:
        stored = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise KbqaError(f"Cannot read the recipe {path}: {error}. Give a TOML file of settings.") from error
    parent = _shipped(str(stored.pop("extends", "default")))
    recipe = Recipe(backbone) if path == parent else _read(parent, backbone)
    tables = {check_backbone(key): value for key, value in stored.items() if isinstance(value, dict)}
    common = {key: value for key, value in stored.items() if not isinstance(value, dict)}
    return recipe.changed(common | tables.get(recipe.backbone, {}))


def _shipped(name: str) -> Path:
    return RECIPES / f"{check_choice('recipe', name, RECIPE_NAMES)}.toml"


def named_recipe(name: str, backbone: str) -> Recipe:
    """A recipe that ships with kbqa, or the path of a TOML file like them."""
    return _read(Path(name) if name.lower().endswith(".toml") else _shipped(name), backbone)


def default_recipe(backbone: str, entity_count: int, fact_count: int) -> Recipe:
    """The backbone's defaults, fitted to the size and the density of a graph."""
    is_sparse = fact_count < 5 * entity_count
    recipe = named_recipe("sparse" if is_sparse else "default", backbone)
    # The files' epochs suit 100,000 facts. Small graphs need more, in smaller batches; large ones fewer.
    epochs = recipe.epochs * (100_000 / max(fact_count, 50)) ** (0.4 if fact_count > 100_000 else 0.2)
    widest = 128 if entity_count > 500_000 else max(32, entity_count // 32 * 16)
    return replace(
        recipe,
        dimension=min(recipe.dimension, widest),
        relation_dimension=min(recipe.relation_dimension, widest),
        batch_size=min(recipe.batch_size, max(32, 2 ** int(math.log2(fact_count / 8 + 1)))),
        epochs=max(1, round(epochs)),
        patience=5,
    )
