"""Ask a knowledge graph questions in plain language."""

from typing import TYPE_CHECKING

from kbqa_data.errors import KbqaError
from kbqa_data.lazy import lazy_names
from kbqa_data.options import ReadOptions

if TYPE_CHECKING:
    from kbqa.answer import Answer
    from kbqa.editing import add, remove
    from kbqa.first_look import demo, info
    from kbqa.links import embed, export, from_geometric, load_links, nearest, predict, to_geometric
    from kbqa.model import Model, load
    from kbqa.service.app import serve
    from kbqa.training.build import build

__all__ = [
    "Answer",
    "KbqaError",
    "Model",
    "ReadOptions",
    "add",
    "build",
    "demo",
    "embed",
    "export",
    "from_geometric",
    "info",
    "load",
    "load_links",
    "nearest",
    "predict",
    "remove",
    "serve",
    "to_geometric",
]
__getattr__ = lazy_names(
    __name__,
    {
        "answer": ["Answer"],
        "editing": ["add", "remove"],
        "first_look": ["demo", "info"],
        "links": ["embed", "export", "from_geometric", "load_links", "nearest", "predict", "to_geometric"],
        "model": ["Model", "load"],
        "service.app": ["serve"],
        "training.build": ["build"],
    },
)
