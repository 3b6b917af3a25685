"""Operations on Arrow columns of text that every reader needs."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Texts = pa.Array | pa.ChunkedArray
Mask = NDArray[np.bool_]
Positions = NDArray[np.integer[Any]]

TEXT = pa.large_string()
ITEM_END = "\x01"
"""Ends each item of a cell that was a list in its source, such as a JSON array."""


def texts(values: Iterable[str] = ()) -> pa.Array:
    return pa.array(values, TEXT)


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
    if separator:
        was_list = pc.ends_with(column, ITEM_END)
        column = pc.if_else(was_list, column, pc.replace_substring(column, separator, ITEM_END))
    lists = pc.split_pattern(column, ITEM_END)
    values = pc.utf8_trim_whitespace(pc.list_flatten(lists))
    rows = np.repeat(np.arange(len(column), dtype=np.int32), to_numpy(pc.list_value_length(lists)))
    kept = filled(values)
    return (values, rows) if kept.all() else (values.filter(kept), rows[kept])
