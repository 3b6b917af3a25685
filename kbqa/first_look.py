"""A first look: what a graph holds, and the bundled sample answering."""

import logging
from typing import Any

from kbqa.answer import Answer
from kbqa.model import FORMAT_VERSION, load
from kbqa_data import read_dataset
from kbqa_data.downloads import cache_folder
from kbqa_data.folders import kind_of
from kbqa_data.options import DEFAULT_OPTIONS, ReadOptions

_QUESTIONS = (
    "Where was Albert Einstein born?",
    "what is the capital of canada",
    "Which books did Jane Austen write?",
    "where was marie curei born?",
    "What is the capital of Atlantis?",
)


def info(graphs: Any, *, options: ReadOptions = DEFAULT_OPTIONS) -> dict[str, Any]:
    """What reading `graphs` gives: counts, how each file was understood, and what was skipped."""
    return read_dataset(graphs, options).report


def demo(*, seed: int = 0) -> list[Answer]:
    """Build the bundled sample in the user's cache, unless it is there, and ask it a few questions."""
    path = cache_folder() / f"demo-{FORMAT_VERSION}-{seed}"
    if kind_of(path) is None:
        from kbqa.training.build import build

        build("sample", path, seed=seed)
    logging.getLogger(__name__).info("Ask your own questions with: kbqa ask %s\n", path)
    return load(path).ask_many(_QUESTIONS)
