"""Ask a knowledge graph questions in plain language.

Names load on first use, so that asking never pays for importing torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kbqa_data.errors import KbqaError

if TYPE_CHECKING:
    from kbqa.answer import Answer
    from kbqa.editing import add, remove
    from kbqa.links import embed, predict
    from kbqa.model import Model, load
    from kbqa.sample import demo, info
    from kbqa.service.app import serve
    from kbqa.training.build import build
    from kbqa_data.options import ReadOptions

_MODULES = {
    "Answer": "kbqa.answer",
    "Model": "kbqa.model",
    "ReadOptions": "kbqa_data.options",
    "add": "kbqa.editing",
    "build": "kbqa.training.build",
    "demo": "kbqa.sample",
    "embed": "kbqa.links",
    "info": "kbqa.sample",
    "load": "kbqa.model",
    "predict": "kbqa.links",
    "remove": "kbqa.editing",
    "serve": "kbqa.service.app",
}
__all__ = [
    *("Answer", "KbqaError", "Model", "ReadOptions"),
    *("add", "build", "demo", "embed", "info", "load", "predict", "remove", "serve"),
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'kbqa' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
