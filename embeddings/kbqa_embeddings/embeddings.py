"""Trained vectors, and their folder. Loading needs no torch."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from kbqa_data.errors import KbqaError
from kbqa_data.graph import Facts
from kbqa_embeddings.backbones import make_backbone
from kbqa_embeddings.recipe import Recipe

if TYPE_CHECKING:
    from kbqa_embeddings.backbones.base import Backbone

Rows = NDArray[np.float32]
ARRAYS = ("entity_rows", "relation_rows", "held_out")
SETTINGS = "embeddings.json"
WEIGHTS = "shared.safetensors"


@dataclass(frozen=True, eq=False)
class Embeddings:
    recipe: Recipe
    entity_rows: Rows
    relation_rows: Rows
    """Row 2r is relation r, and row 2r + 1 its reciprocal."""
    shared_weights: dict[str, np.ndarray]
    entity_alignment: slice
    relation_alignment: slice
    """The columns of a row that a question aligns with."""
    held_out: Facts = field(default_factory=lambda: np.empty((0, 3), np.int32))
    """True facts that training never saw, to calibrate with."""
    training: dict[str, Any] = field(default_factory=dict)
    """What the run took: steps, epochs, seconds, device, and why it stopped."""

    @property
    def parameter_count(self) -> int:
        return sum(
            array.size for array in (self.entity_rows, self.relation_rows, *self.shared_weights.values())
        )

    def with_rows(self, entity_rows: Rows, relation_rows: Rows) -> "Embeddings":
        return replace(self, entity_rows=entity_rows, relation_rows=relation_rows)

    def scorer(self) -> "Backbone":
        """The backbone in evaluation mode: (B, we), (B, wr), (N, we) rows -> (B, N) scores."""
        import torch

        with torch.random.fork_rng(devices=[]):  # Its layers draw weights that are replaced at once.
            backbone = make_backbone(self.recipe)
        backbone.load_state_dict({name: torch.tensor(array) for name, array in self.shared_weights.items()})
        return backbone.eval().requires_grad_(False)

    def queries(self, head_rows: Rows, relation_rows: Rows) -> Rows:
        """(B, we), (B, wr) -> (B, k): the tail that each head and relation compose."""
        import torch

        backbone = self.scorer()
        heads, relations = (
            torch.tensor(rows, dtype=torch.float32).unsqueeze(1).split(1024)
            for rows in (head_rows, relation_rows)
        )
        return torch.cat(list(map(backbone.query, heads, relations))).squeeze(1).numpy()

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name in ARRAYS:
            np.save(folder / f"{name}.npy", getattr(self, name), allow_pickle=False)
        (folder / WEIGHTS).write_bytes(save(self.shared_weights))
        settings = {
            "recipe": asdict(self.recipe),
            "entity_alignment": [self.entity_alignment.start, self.entity_alignment.stop],
            "relation_alignment": [self.relation_alignment.start, self.relation_alignment.stop],
            "training": self.training,
        }
        (folder / SETTINGS).write_text(json.dumps(settings, indent=1), encoding="utf-8")

    @staticmethod
    def load(folder: Path) -> "Embeddings":
        """The rows are memory-mapped, and writing to them leaves the files alone."""
        try:
            settings = json.loads((folder / SETTINGS).read_bytes())
            return Embeddings(
                recipe=Recipe(**settings["recipe"]),
                shared_weights=load_file(folder / WEIGHTS),
                entity_alignment=slice(*settings["entity_alignment"]),
                relation_alignment=slice(*settings["relation_alignment"]),
                training=settings["training"],
                **{name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c")) for name in ARRAYS},
            )
        except (OSError, ValueError, KeyError, TypeError, EOFError, SafetensorError) as error:
            raise KbqaError(f"The embeddings in {folder} are damaged ({error}). Make them again.") from error


class Diverged(KbqaError):
    """Training met numbers that are not finite."""

    def __init__(self, message: str, last_good: Embeddings) -> None:
        super().__init__(message)
        self.last_good = last_good
