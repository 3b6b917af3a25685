"""The sheets of a spreadsheet as tables."""

import io
import re
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from kbqa_data.errors import KbqaError
from kbqa_data.files import check_expansion, read_bytes
from kbqa_data.report import FileReport
from kbqa_data.table import Table, check_size, table_of_rows
from kbqa_data.texts import TEXT, as_text

CELL_WITH_VALUE = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,9})"[^<>]*(?<!/)>')


def read_workbook(path: Path, only: str | None) -> list[Table]:
    content = read_bytes(path)
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            _check_extent(zipfile.ZipFile(io.BytesIO(content)), path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [name for name in book.sheet_names if only is None or name.casefold() == only.casefold()]
        if not names:
            raise KbqaError(
                f"{path} has no sheet {only!r}. Give --sheet one of: {', '.join(book.sheet_names)}."
            )
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise KbqaError(f"{path} is not a readable workbook ({error}). Save it again as .xlsx.") from error
    tables = []
    for sheet in sheets:
        rows = [[as_text(value) for value in row] for row in sheet.to_python(skip_empty_area=False)]
        if any(map(any, rows)):
            batch = pa.array(rows, pa.list_(TEXT)), np.arange(1, len(rows) + 1)
            report = FileReport(f"{path}, sheet {sheet.name}", "workbook")
            tables.append(table_of_rows(iter([batch]), len(rows[0]), report))
    if not tables:
        raise KbqaError(f"{path} is empty. Check the path, or export it again.")
    wide = [table for table in tables if len(table.columns) > 1]
    for notes in tables:
        if wide and len(notes.columns) == 1:
            wide[0].report.skip(f"{notes.report.file} holds notes, not a table", notes.lines)
    return wide or tables


def _check_extent(archive: zipfile.ZipFile, path: Path) -> None:
    """The reader fills the rectangle out to the furthest cell, so one stray cell could exhaust memory."""
    check_expansion(path, sum(member.file_size for member in archive.infolist()))
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and (cells := CELL_WITH_VALUE.findall(archive.read(name))):
            letters = max({column for column, _ in cells}, key=lambda column: (len(column), column))
            columns = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
            check_size(int(cells[-1][1]), columns, str(path))
