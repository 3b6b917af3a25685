"""Public names that import their module on first use, so that no command pays for another's libraries."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_names(package: str, names_by_module: dict[str, list[str]]) -> Callable[[str], Any]:
    """A `__getattr__` for the package."""
    modules = {name: module for module, names in names_by_module.items() for name in names}

    def load(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{modules[name]}"), name)

    return load
