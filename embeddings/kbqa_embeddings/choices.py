"""Settings that take one of a few names."""

from collections.abc import Collection
from difflib import get_close_matches

from kbqa_data.errors import KbqaError


def check_choice(what: str, name: str, choices: Collection[str]) -> str:
    """The choice that `name` spells, in any letter case."""
    folded = name.strip().lower()
    if folded in choices:
        return folded
    nearest = get_close_matches(folded, choices, n=1)
    hint = f" Did you mean {nearest[0]}?" if nearest else ""
    raise KbqaError(f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(choices)}.")
