"""What a user can choose about a build."""

from dataclasses import dataclass

CONTROLS = ("none", "random")
"""Backbones that learn nothing: no embeddings at all, and frozen random ones."""


@dataclass(frozen=True)
class Settings:
    backbone: str = "complex"
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    epochs: int | None = None
    """Passes over the labelled questions; by default the fewer they are, the more."""
    generated: int | None = None
    """Questions generated from the graph; by default they grow with it."""
    embedding_epochs: int | None = None
    align_encoder: bool = False
    degree_features: bool = True
    seed: int = 0
    device: str = "auto"
