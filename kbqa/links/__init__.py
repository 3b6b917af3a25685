"""Link prediction: train embeddings alone, and ask them what a graph lacks."""

from typing import TYPE_CHECKING

from kbqa_data.lazy import lazy_names

if TYPE_CHECKING:
    from kbqa.links.embedding import embed
    from kbqa.links.geometric import from_geometric, to_geometric
    from kbqa.links.predictions import Links
    from kbqa.links.runs import export, load_links, nearest, predict

__all__ = ["Links", "embed", "export", "from_geometric", "load_links", "nearest", "predict", "to_geometric"]
__getattr__ = lazy_names(
    __name__,
    {
        "embedding": ["embed"],
        "geometric": ["from_geometric", "to_geometric"],
        "predictions": ["Links"],
        "runs": ["export", "load_links", "nearest", "predict"],
    },
)
