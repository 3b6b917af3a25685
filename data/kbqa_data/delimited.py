"""Tables in text whose cells are separated by a character."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kbqa_data.errors import KbqaError
from kbqa_data.files import read_blocks
from kbqa_data.report import FileReport
from kbqa_data.table import SAMPLE_ROWS, Rows, Table, table_of_rows, usual_width
from kbqa_data.texts import TEXT, texts

SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar"}
SPELT_SEPARATORS = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t", "space": " "}
SAMPLE_CHARACTERS = 1 << 17
BATCH_ROWS = 100_000


def read_delimited(path: Path, separator: str | None, pad: bool = False) -> Table:
    if separator and set(separator) & set('"\r\n'):
        raise KbqaError("--separator cannot hold a quote or a line break. Give the text between two cells.")
    blocks = read_blocks(path)
    sample = blocks[0].lstrip("\n")[:SAMPLE_CHARACTERS]
    separator = SPELT_SEPARATORS.get(separator, separator) if separator else _find_separator(sample, path)
    report = FileReport(str(path), f"text separated by {SEPARATORS.get(separator, repr(separator))}")
    quoted = _uses_quoting(blocks, separator)
    rows = _sample_rows(sample, separator, quoted)
    batches = _parse_quoted(blocks, separator, path) if quoted else _split(blocks, separator)
    return table_of_rows(batches, usual_width(rows), report, pad)


def _sample_rows(sample: str, separator: str, quoted: bool) -> list[list[str]]:
    lines = io.StringIO(sample)
    if quoted:
        rows: Iterator[list[str]] = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    else:
        rows = (line.split(separator) for line in lines)
    return list(islice((row for row in rows if "".join(row).strip()), SAMPLE_ROWS))


def _find_separator(sample: str, path: Path) -> str:
    """The one that cuts most rows into the same number of cells."""
    fits = {}
    for separator in SEPARATORS:
        rows = _sample_rows(sample, separator, _uses_quoting([sample], separator))
        width = usual_width(rows)
        if width > 1:
            fits[separator] = sum(len(row) == width for row in rows)
        # Text holds commas, semicolons and bars, but no tabs.
        if separator == "\t" and width > 1 and (len(rows[0]) > 1 or 2 * fits[separator] >= len(rows)):
            return separator
    best = [separator for separator, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:  # Punctuation, unlike a separator, is followed by a space.
        best = [mark for mark in best if re.search(rf"{re.escape(mark)}\S", sample)] or best
    if len(best) > 1:
        choices = " or ".join(SEPARATORS[separator] for separator in best)
        raise KbqaError(f"{path} could be separated by {choices}. Say which with --separator.")
    return best[0] if best else "\t"


def _uses_quoting(blocks: list[str], separator: str) -> bool:
    """In CSV quotes enclose cells. Tab and bar files often hold them as text, so there it takes evidence."""
    with_quotes = [block for block in blocks if '"' in block]
    if len(separator) > 1 or not with_quotes:
        return False
    if separator in ",; ":
        return True
    mark = re.escape(separator)
    start, end = rf'"(?<![^{mark}\n]")', rf"(?![^{mark}\n])"
    # A cell in quotes for a reason: it holds a doubled quote, the separator or a line break.
    needed = re.compile(
        rf'{start}(?:[^"\n]*+(?:""[^"\n]*+)++|[^"\n{mark}]*+(?:{mark}[^"\n]*+|\n[^"{mark}]*+))"{end}'
    )
    if re.search(rf'(?m)^"[^"\n]*+"{mark}"', blocks[0][:1000]):  # All text is in quotes.
        return True
    whole_cell = re.compile(rf'{start}(?:[^"]|"")*+"{end}')
    return any(map(needed.search, with_quotes)) and all(
        '"' not in whole_cell.sub("", block) for block in with_quotes
    )


def _split(blocks: list[str], separator: str) -> Iterator[Rows]:
    first = 1
    while blocks:  # Each block is freed as its cells are made.
        lines = pc.split_pattern(texts([blocks.pop(0)]), "\n").flatten()[:-1]
        yield pc.split_pattern(lines, separator), np.arange(first, first + len(lines), dtype=np.int32)
        first += len(lines)


def _parse_quoted(blocks: list[str], separator: str, path: Path) -> Iterator[Rows]:
    # Spaces after a closing quote are padding, which the strict parser would refuse.
    mark = re.escape(separator)
    padded = re.compile(rf'((?<![^{mark}\n]) *+"(?:[^"]|"")*+")(?: +(?=[{mark}\n]))?')
    unpadded = (padded.sub(r"\1", block) if '" ' in block else block for block in blocks)
    lines = chain.from_iterable(map(io.StringIO, unpadded))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        rows, starts = [], [reader.line_num + 1]
        try:
            for row in islice(reader, BATCH_ROWS):
                rows.append(row or [""])
                starts.append(reader.line_num + 1)
        except csv.Error as error:
            raise KbqaError(
                f"{path}, line {starts[-1]}: a quoted cell does not end properly ({error}). "
                "Close the quote, and double the quotes inside a cell."
            ) from error
        if not rows:
            return
        yield pa.array(rows, pa.list_(TEXT)), np.array(starts[:-1], np.int32)
