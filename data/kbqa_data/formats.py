"""Tables from text, Parquet, JSON, workbooks and objects in memory, with every cell as text."""

import datetime
import io
import json
import math
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kbqa_data.delimited import read_delimited
from kbqa_data.errors import KbqaError
from kbqa_data.files import check_expansion, plain_name, read_blocks, read_bytes
from kbqa_data.options import ReadOptions
from kbqa_data.report import FileReport
from kbqa_data.table import MAX_COLUMNS, Table, table_of_rows
from kbqa_data.texts import ITEM_END, TEXT, Texts, filled, texts

TEXT_ENDINGS = {".txt", ".tsv", ".csv", ".tab", ".psv"}
JSON_ENDINGS = {".jsonl", ".ndjson", ".json"}
WORKBOOK_ENDINGS = {".xlsx", ".xlsm", ".xls", ".ods"}
PARQUET_ENDINGS = {".parquet", ".pq"}
TABLE_ENDINGS = TEXT_ENDINGS | JSON_ENDINGS | WORKBOOK_ENDINGS | PARQUET_ENDINGS
OTHER_ENDINGS = {".tar", ".tgz", ".rdf", ".owl", ".xml", ".jsonld", ".graphml", ".gexf", ".pdf", ".html"}


def read_tables(path: Path, options: ReadOptions, pad: bool = False) -> list[Table]:
    """The file's table; for a workbook, one for each sheet that has cells."""
    ending = plain_name(path).suffix
    if ending in OTHER_ENDINGS:
        raise KbqaError(f"{path}: {ending} files are not read. Unpack it, or convert it to Turtle or CSV.")
    if ending in WORKBOOK_ENDINGS:
        return _read_workbook(path, options.sheet)
    if ending in PARQUET_ENDINGS:
        return [_read_parquet(path)]
    if ending in JSON_ENDINGS:
        return [_table_of_records(_json_records(path), FileReport(str(path), "JSON"))]
    return [read_delimited(path, options.separator, pad)]


def table_in_memory(source: Any) -> Table:
    """From a DataFrame, an Arrow table, a `datasets.Dataset`, or a list of dicts or tuples."""
    report = FileReport(f"the {type(source).__name__}", type(source).__name__)
    if isinstance(source, list | tuple):
        return _table_of_records(enumerate(source, 1), report)
    if hasattr(source, "with_format") and hasattr(source, "features"):
        source = source.with_format("arrow")[:]
    if isinstance(source, pa.Table):
        return _table_of_columns(source.column_names, map(_text_column, source.columns), report)
    if not hasattr(source, "iloc"):
        raise KbqaError(f"Cannot read a {type(source).__name__}. Give a path, a DataFrame or an Arrow table.")
    if any(source.index.names):
        source = source.reset_index()
    cells = (column.astype(object).where(column.notna(), None) for _, column in source.items())
    return _table_of_columns(list(source.columns), (texts(map(as_text, column)) for column in cells), report)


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


def _text_column(column: pa.ChunkedArray) -> Texts:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_floating(kind):  # By way of text, or a 32-bit 0.1 would become 0.10000000149.
        column = column.cast(TEXT).cast(pa.float64())
    if kind in (pa.string(), TEXT, pa.binary()) or pa.types.is_integer(kind):
        return pc.utf8_trim_whitespace(column.cast(TEXT)).fill_null("")
    return texts(map(as_text, column.to_pylist()))


def _table_of_columns(
    titles: list[Any], columns: Iterable[Texts], report: FileReport, lines: Any = None
) -> Table:
    cells = list(columns)
    if not any(filled(column).any() for column in cells):
        raise KbqaError(f"{report.file} is empty. Check that it has rows.")
    numbered = [str(title) for title in titles] == [str(i) for i in range(len(titles))]
    header = None if numbered else [str(title).strip() for title in titles]
    table = Table(
        report, cells, np.arange(1, len(cells[0]) + 1) if lines is None else np.array(lines), header
    )
    return table.where(np.any([filled(column) for column in cells], axis=0), "empty row")


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(read_bytes(path)))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_expansion(path, sum(max(group.total_byte_size, group.num_rows) for group in groups))
        table = file.read().flatten()
        table = table.drop_columns([name for name in table.column_names if name.startswith("__index_level")])
        columns = [_text_column(column) for column in table.columns]
    except (pa.ArrowException, OSError) as error:
        raise KbqaError(f"{path} is not a readable Parquet file ({error}). Export it again.") from error
    return _table_of_columns(table.column_names, columns, FileReport(str(path), "Parquet"))


def _json_records(path: Path) -> Iterator[tuple[int, Any]]:
    """Numbered records, from one to a line or from one array. Numbers keep their spelling."""
    blocks = read_blocks(path)
    decode = json.JSONDecoder(parse_int=str, parse_float=str).decode
    number = 1
    try:
        if plain_name(path).suffix == ".json" and blocks[0].lstrip().startswith("["):
            yield from enumerate(decode("".join(blocks)), 1)
            return
        for number, line in enumerate(chain.from_iterable(map(io.StringIO, blocks)), 1):
            if line.strip():
                yield number, decode(line.rstrip())
    except json.JSONDecodeError as error:
        raise KbqaError(
            f"{path}, line {number + error.lineno - 1}: not valid JSON ({error.msg}). "
            "Write one object on each line, or one array of objects."
        ) from error
    except RecursionError as error:
        raise KbqaError(f"{path}, line {number}: the JSON is nested too deeply. Flatten it.") from error


def _table_of_records(records: Iterable[tuple[int, Any]], report: FileReport) -> Table:
    columns: dict[Any, list[str]] = {}
    lines: list[int] = []
    for number, record in records:
        if not isinstance(record, Mapping | list | tuple):
            raise KbqaError(
                f"{report.file}, line {number}: expected an object with named values. Mend the row."
            )
        for key, value in record.items() if isinstance(record, Mapping) else enumerate(record):
            nested = isinstance(value, Mapping)
            for title, cell in ((f"{key}.{k}", v) for k, v in value.items()) if nested else [(key, value)]:
                column = columns.setdefault(title, [])
                column.extend([""] * (len(lines) - len(column)))
                column[len(lines) :] = [as_text(cell)]
        if len(columns) > MAX_COLUMNS:
            raise KbqaError(f"{report.file} has over {MAX_COLUMNS:,} different keys. Write it as triples.")
        lines.append(number)
    try:
        padded = [texts(column + [""] * (len(lines) - len(column))) for column in columns.values()]
    except UnicodeEncodeError as error:
        raise KbqaError(f"{report.file} holds half a character in {error.object[:40]!r}. Mend it.") from error
    return _table_of_columns(list(columns), padded, report, lines)


def _read_workbook(path: Path, only: str | None) -> list[Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    content = io.BytesIO(read_bytes(path))
    try:
        if zipfile.is_zipfile(content):
            check_expansion(path, sum(member.file_size for member in zipfile.ZipFile(content).infolist()))
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        names = [name for name in book.sheet_names if only is None or name.casefold() == only.casefold()]
        if not names:
            raise KbqaError(
                f"{path} has no sheet {only!r}. Give --sheet one of: {', '.join(book.sheet_names)}."
            )
        sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise KbqaError(f"{path} is not a readable workbook ({error}). Save it again as .xlsx.") from error
    tables = []
    for name, values in sheets.items():
        rows = [[as_text(value) for value in row] for row in values]
        if any(map(any, rows)):
            batch = pa.array(rows, pa.list_(TEXT)), np.arange(1, len(rows) + 1)
            report = FileReport(f"{path}, sheet {name}", "workbook")
            tables.append(table_of_rows(iter([batch]), len(rows[0]), report))
    if not tables:
        raise KbqaError(f"{path} is empty. Check the path, or export it again.")
    return tables
