"""Link prediction: train embeddings alone, and ask them what a graph lacks."""

from kbqa.links.geometric import from_geometric, to_geometric
from kbqa.links.predictions import Links
from kbqa.links.runs import embed, export, load_links, nearest, predict

__all__ = ["Links", "embed", "export", "from_geometric", "load_links", "nearest", "predict", "to_geometric"]
