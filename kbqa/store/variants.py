"""The shorter forms in which people type a name."""

from collections import Counter
from collections.abc import Iterator
from enum import IntEnum

import regex

_QUALIFIED = regex.compile(r"(.*\S)\s*[(\[（]([^()\[\]（）]+)[)\]）]")
_ARTICLES = ("the", "a", "an")
_MOST_NAMES_PER_SHORT_FORM = 2


class Form(IntEnum):
    """How closely a spelling is tied to its entity, closest first."""

    NAME = 0
    ALIAS = 1
    UNQUALIFIED = 2
    SHORTENED = 3


def count_qualifiers(names: list[str]) -> Counter[str]:
    return Counter(match[2] for match in map(_qualified, names) if match)


def variants(name: str, qualifiers: Counter[str]) -> Iterator[tuple[str, Form]]:
    if match := _qualified(name):
        name, qualifier = match[1], match[2]
        yield name, Form.UNQUALIFIED
        # "(WHO)" is another name; "(film)", or a bracket that many names share, only tells namesakes apart.
        if qualifier[0].isupper() and qualifiers[qualifier] <= _MOST_NAMES_PER_SHORT_FORM:
            yield qualifier, Form.SHORTENED
    if " & " in name:
        yield name.replace(" & ", " and "), Form.UNQUALIFIED
    words = name.split()
    if len(words) > 1 and words[0].lower() in _ARTICLES:
        yield " ".join(words[1:]), Form.SHORTENED
    elif len(words) in (3, 4) and all(word[0].isupper() for word in words):
        yield f"{words[0]} {words[-1]}", Form.SHORTENED


def _qualified(name: str) -> regex.Match[str] | None:
    return _QUALIFIED.fullmatch(name) if name.endswith((")", "]", "）")) else None
