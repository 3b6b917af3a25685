"""Operations on Arrow columns of text that every reader needs."""

import datetime
import json
import math
from collections.abc import Iterable
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Texts: TypeAlias = pa.Array | pa.ChunkedArray
Mask = NDArray[np.bool_]
Positions = NDArray[np.integer[Any]]

TEXT = pa.large_string()
ITEM_END = "\x01"
"""Ends each item of a cell that was a list in its source, such as a JSON array."""


def texts(values: Iterable[str] = ()) -> pa.Array:
    return pa.array(values, TEXT)


def as_text(value: Any) -> str:
    """A typed cell as its owner would write it: a year stored as a float has no `.0`, a date no midnight."""
    match value:
        case str():
            return value.strip()
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return "" if math.isnan(value) else np.format_float_positional(value, trim="-")
        case datetime.datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
        case list() | tuple() | np.ndarray():
            return "".join(as_text(item) + ITEM_END for item in value)
        case dict():
            return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def repeated(text: str, count: int) -> pa.Array:
    return pa.repeat(pa.scalar(text, TEXT), count)


def joined(columns: Iterable[Texts]) -> pa.ChunkedArray:
    """The columns end to end, without copying."""
    chunks = [chunk for column in columns for chunk in getattr(column, "chunks", [column])]
    return pa.chunked_array(chunks, TEXT)


def side_by_side(*pieces: Texts | str) -> Texts:
    """Each row's pieces as one text."""
    typed = [pa.scalar(piece, TEXT) if isinstance(piece, str) else piece for piece in (*pieces, "")]
    return pc.binary_join_element_wise(*typed)


def as_bytes(column: pa.Array, separator: str) -> pa.Buffer:
    """The whole column as one UTF-8 text."""
    whole = pa.LargeListArray.from_arrays([0, len(column)], column)
    return pc.binary_join(whole, pa.scalar(separator, TEXT))[0].as_buffer()


def tidied(cells: pa.Array) -> pa.Array:
    """Without the differences that nobody can see, which would split one entity in two."""
    unusual = pc.invert(pc.string_is_ascii(cells))
    if pc.any(unusual).as_py():
        composed = (normalize("NFC", cell).replace("\xa0", " ") for cell in cells.filter(unusual).to_pylist())
        cells = pc.replace_with_mask(cells, unusual, texts(composed))
    return pc.utf8_trim_whitespace(cells)


def to_numpy(column: Texts) -> NDArray[Any]:
    return column.to_numpy(zero_copy_only=False)


def filled(column: Texts) -> Mask:
    return to_numpy(pc.binary_length(column)) > 0


def matches(column: Texts, pattern: str) -> Mask:
    return to_numpy(pc.match_substring_regex(column, pattern))


def positions_in(column: Texts, among: Texts) -> Positions:
    """Where each text first stands in `among`; -1 where it is absent."""
    return to_numpy(pc.index_in(column, value_set=among).fill_null(-1))


def encode(column: Texts) -> tuple[pa.Array, Positions]:
    """The distinct texts in order of appearance, and each row's position among them."""
    if not len(column):
        return texts(), np.empty(0, np.int32)
    chunks = joined([column]).dictionary_encode().chunks
    return chunks[-1].dictionary, np.concatenate([to_numpy(chunk.indices) for chunk in chunks])


def split_cells(column: Texts, separator: str | None = None) -> tuple[Texts, Positions]:
    """The non-empty values in the cells, and the row of each. Cells that were lists are always split."""
    values, counts = [], [np.empty(0, int)]
    for cells in joined([column]).chunks:  # One at a time, because each step copies its text.
        if separator:
            marked = pc.replace_substring(cells, separator, ITEM_END)
            cells = pc.if_else(pc.ends_with(cells, ITEM_END), cells, marked)
        lists = pc.split_pattern(cells, ITEM_END)
        values.append(pc.utf8_trim_whitespace(lists.flatten()))
        counts.append(to_numpy(pc.list_value_length(lists)))
    items, rows = joined(values), np.repeat(np.arange(len(column), dtype=np.int32), np.concatenate(counts))
    kept = filled(items)
    return (items, rows) if kept.all() else (items.filter(kept), rows[kept])
