"""The templates, and how one is filled in."""

import re
import tomllib
from collections.abc import Callable, Mapping
from importlib.resources import files
from random import Random
from typing import Any

TEMPLATES: dict[str, Any] = tomllib.loads(
    files(__package__).joinpath("templates.toml").read_text(encoding="utf-8")
)
WORDS = TEMPLATES["words"]
FUNCTION_WORDS = frozenset([*WORDS["function"].split(), *WORDS["auxiliaries"], *WORDS["prepositions"]])
NAME = "\ue000"
"""Holds the mention's place until the question is finished."""

_CHOICE = re.compile(r"\(([^()]*)\)")
_SLOT = re.compile(r"\{(\w+)\}")
Slots = Mapping[str, Callable[[], str]]


def fill(templates: list[str], slots: Slots, random: Random) -> str:
    """One of the templates with its choices made. Slots are filled last, so their text stays text."""
    chosen = _CHOICE.sub(lambda match: random.choice(match[1].split("|")), random.choice(templates))
    return " ".join(_SLOT.sub(lambda match: slots[match[1]](), chosen).split())
