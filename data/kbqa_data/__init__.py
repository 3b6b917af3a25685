"""Graphs, names and question sets. Readers load on first use, so that answering starts without them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kbqa_data.dataset import Dataset, read_dataset
    from kbqa_data.errors import KbqaError
    from kbqa_data.graph import Facts, Graph
    from kbqa_data.options import ReadOptions
    from kbqa_data.questions import read_questions

__all__ = ["Dataset", "Facts", "Graph", "KbqaError", "ReadOptions", "read_dataset", "read_questions"]

_MODULES = {
    "Dataset": "dataset",
    "Facts": "graph",
    "Graph": "graph",
    "KbqaError": "errors",
    "ReadOptions": "options",
    "read_dataset": "dataset",
    "read_questions": "questions",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
