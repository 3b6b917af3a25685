"""Standard output. A graph's text is never trusted with the terminal."""

import json
import unicodedata
from dataclasses import fields, is_dataclass
from typing import Any

_CONTROLS = {code: "�" for code in range(0xA0) if unicodedata.category(chr(code)) == "Cc"}
# Marks that reorder a line, and the surrogates that stand for undecodable bytes.
_UNPRINTABLE = dict.fromkeys([*range(0x202A, 0x202F), *range(0x2066, 0x206A), *range(0xD800, 0xE000)], "�")
_SAFE = _CONTROLS | _UNPRINTABLE | dict.fromkeys(map(ord, "\t\n\r"), " ")
_ESCAPED = {code: f"\\u{code:04x}" for code in [*range(0x7F, 0xA0), *_UNPRINTABLE]}


def printable(text: str) -> str:
    """One line, with no control characters."""
    return text.translate(_SAFE)


def print_lines(*lines: str) -> None:
    print("\n".join(map(printable, lines)), flush=True)


def print_json(value: Any) -> None:
    """One line of JSON; dataclasses become objects."""
    print(json.dumps(value, default=_plain, ensure_ascii=False).translate(_ESCAPED))


def _plain(value: Any) -> Any:
    return (
        {field.name: getattr(value, field.name) for field in fields(value)}
        if is_dataclass(value)
        else str(value)
    )
