"""A table of text, whatever format it came from."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kbqa_data.errors import KbqaError
from kbqa_data.report import FileReport
from kbqa_data.texts import Mask, Positions, Texts, filled, joined, tidied, to_numpy
from kbqa_data.wording import words

SAMPLE_ROWS = 200
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
"""For formats in which empty cells take no room in the file."""

Rows = tuple[pa.Array, Positions]
"""Lists of cells, and the line on which each row begins."""


@dataclass(frozen=True)
class Table:
    report: FileReport
    columns: list[Texts]
    lines: Positions
    header: list[str] | None = None
    """None until the first row is known to be one."""

    @cached_property
    def top(self) -> list[str]:
        """The header, or the row that may be one."""
        return self.header or [column[0].as_py() for column in self.columns]

    @cached_property
    def _title_keys(self) -> list[str]:
        return [title_key(title) for title in self.top]

    def body(self, column: int) -> Texts:
        """The cells below `top`."""
        return self.columns[column][0 if self.header else 1 :]

    def recurs(self, column: int) -> bool:
        """Whether the top cell comes again as data, and not just in a repeat of the whole row."""
        if self.header or pc.index(self.body(column), self.top[column]).as_py() < 0:
            return False
        return bool((self._same_as_top(column) & ~self._repeats_top()).any())

    def _same_as_top(self, column: int) -> Mask:
        return to_numpy(pc.equal(self.body(column), self.top[column]))

    def _repeats_top(self) -> Mask:
        return np.all([self._same_as_top(column) for column in range(len(self.columns))], axis=0)

    def where(self, kept: Mask, reason: str) -> "Table":
        """Only the rows in `kept`; the report says why the others went."""
        if kept.all():
            return self
        self.report.skip(reason, self.lines[~kept])
        return replace(self, columns=[column.filter(kept) for column in self.columns], lines=self.lines[kept])

    def headed(self) -> "Table":
        if self.header:
            return self
        body = Table(self.report, [column[1:] for column in self.columns], self.lines[1:], self.top)
        return body.where(~self._repeats_top(), "repeats the header")

    def title(self, column: int) -> str:
        return (self.header and self.header[column]) or f"column {column + 1}"

    def find(self, titles: Iterable[str]) -> int | None:
        """The column with the earliest of `titles`, whatever its case and punctuation."""
        own = self._title_keys
        return next((own.index(key) for key in map(title_key, titles) if key in own), None)

    def require(self, title: str, option: str) -> int:
        found = self.top.index(title) if title in self.top else self.find([title])
        if found is None and title.isdecimal() and 1 <= int(title) <= len(self.columns):
            return int(title) - 1
        if found is None:
            raise KbqaError(
                f"{self.report.file} has no column {title!r}. Give {option} one of: {self.shown()}."
            )
        return found

    def shown(self) -> str:
        return ", ".join(repr(title[:40]) for title in self.top[:30])

    def describe(self, content: str, roles: Mapping[Any, str]) -> None:
        self.report.content, self.report.rows = content, len(self.lines)
        self.report.columns = {self.title(i): roles.get(i, "not used") for i in range(len(self.columns))}


def title_key(title: str) -> str:
    return words(title).casefold().replace(" ", "") or title


def check_size(rows: int, columns: int, file: str) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise KbqaError(
            f"{file} spans {rows:,} rows by {columns:,} columns; the limits are {MAX_COLUMNS:,} columns "
            f"and {MAX_CELLS:,} cells. Delete stray cells, or write it as triples."
        )


def usual_width(rows: Collection[Sequence[str]]) -> int:
    """The commonest number of cells; a row with one, such as a title, counts only if all are such."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and any(cell.strip() for cell in row))
    return widths.most_common(1)[0][0] if widths else 1


def table_of_rows(batches: Iterator[Rows], width: int, report: FileReport, pad: bool = False) -> Table:
    """Rows as people leave them, made rectangular. `pad` lets a row omit its last cells."""
    check_size(1, width, report.file)
    pieces: list[list[Texts]] = []
    numbers = []
    for rows, lines in batches:
        cells = tidied(rows.flatten())
        counts = to_numpy(pc.list_value_length(rows))
        starts = np.cumsum(counts) - counts
        used_before = np.concatenate([[0], np.cumsum(filled(cells))])
        used = used_before[starts + counts] - used_before[starts]
        remark = (used < width) & (counts != width) & to_numpy(pc.starts_with(cells, "#"))[starts]
        if not pieces and (used > 1).any():  # Titles above the header fill few of its cells.
            remark[: np.argmax((used > max(1, np.median(used[used > 1]) / 2)) & ~remark)] = True
        report.skip("empty row", lines[used == 0])
        report.skip("title or comment", lines[remark & (used > 0)])
        kept = (used > 0) & ~remark
        too_long = used_before[starts + counts] > used_before[starts + np.minimum(counts, width)]
        for row in np.flatnonzero(kept & (too_long | (counts < (0 if pad else width))))[:1]:
            raise KbqaError(
                f"{report.file}, line {lines[row]}: expected {width} cells but found {counts[row]} in "
                f"{str(rows[row].as_py())[:120]}. Mend the row, quote cells that hold the separator, "
                "or set --separator."
            )
        if kept.any():
            starts, counts = starts[kept], counts[kept]
            pieces.append(
                [cells.take(pa.array(starts + i, mask=counts <= i)).fill_null("") for i in range(width)]
            )
            numbers.append(lines[kept])
    if not pieces:
        raise KbqaError(f"{report.file} is empty. Check the path, or export it again.")
    columns = [joined(chunks) for chunks in zip(*pieces, strict=True)]
    return Table(report, [column for column in columns if filled(column).any()], np.concatenate(numbers))
