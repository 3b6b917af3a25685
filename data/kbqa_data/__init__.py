"""Graphs, names and question sets. Readers load on first use, so that answering starts without them."""

from typing import TYPE_CHECKING

from kbqa_data.lazy import lazy_names

if TYPE_CHECKING:
    from kbqa_data.dataset import Dataset, read_dataset
    from kbqa_data.errors import KbqaError
    from kbqa_data.graph import Facts, Graph
    from kbqa_data.options import ReadOptions
    from kbqa_data.questions import read_questions

__all__ = ["Dataset", "Facts", "Graph", "KbqaError", "ReadOptions", "read_dataset", "read_questions"]
__getattr__ = lazy_names(
    __name__,
    {
        "dataset": ["Dataset", "read_dataset"],
        "errors": ["KbqaError"],
        "graph": ["Facts", "Graph"],
        "options": ["ReadOptions"],
        "questions": ["read_questions"],
    },
)
