"""Tables from text, Parquet, JSON, workbooks and objects in memory, with every cell as text."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from kbqa_data.delimited import read_delimited
from kbqa_data.errors import KbqaError
from kbqa_data.files import check_expansion, plain_name, read_blocks, read_bytes
from kbqa_data.options import ReadOptions
from kbqa_data.report import FileReport
from kbqa_data.table import Table, check_size
from kbqa_data.texts import TEXT, Texts, as_text, filled, joined, texts, tidied
from kbqa_data.workbooks import read_workbook

TEXT_ENDINGS = {".txt", ".tsv", ".csv", ".tab", ".psv"}
JSON_ENDINGS = {".jsonl", ".ndjson", ".json"}
WORKBOOK_ENDINGS = {".xlsx", ".xlsm", ".xls", ".ods"}
PARQUET_ENDINGS = {".parquet", ".pq"}
TABLE_ENDINGS = TEXT_ENDINGS | JSON_ENDINGS | WORKBOOK_ENDINGS | PARQUET_ENDINGS
OTHER_ENDINGS = {".tar", ".tgz", ".rdf", ".owl", ".xml", ".jsonld", ".graphml", ".gexf", ".pdf", ".html"}


PARQUET_BATCH_ROWS = 2048
ARRAY = re.compile(r"\s*\[\s*[][{]")


def read_tables(path: Path, options: ReadOptions, pad: bool = False) -> list[Table]:
    """The file's table; for a workbook, one for each sheet that has cells."""
    ending = plain_name(path).suffix
    if ending in OTHER_ENDINGS:
        raise KbqaError(f"{path}: {ending} files are not read. Unpack it, or convert it to Turtle or CSV.")
    if ending in WORKBOOK_ENDINGS:
        return read_workbook(path, options.sheet)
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


def _text_column(column: pa.ChunkedArray) -> Texts:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_floating(kind):  # By way of text, or a 32-bit 0.1 would become 0.10000000149.
        column = column.cast(TEXT).cast(pa.float64())
    if kind in (pa.string(), TEXT, pa.binary()) or pa.types.is_integer(kind):
        return column.cast(TEXT).fill_null("")
    return texts(map(as_text, column.to_pylist()))


def _table_of_columns(
    titles: list[Any], columns: Iterable[Texts], report: FileReport, lines: Any = None
) -> Table:
    cells = [tidied(joined([column]).combine_chunks()) for column in columns]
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
        batches, expanded = [], 0
        for batch in file.iter_batches(PARQUET_BATCH_ROWS, use_threads=False):
            expanded += max(batch.nbytes, batch.num_rows)
            check_expansion(path, expanded)
            batches.append(batch)
        table = pa.Table.from_batches(batches, file.schema_arrow).flatten()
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
        if ARRAY.match(blocks[0]):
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
        check_size(len(lines), len(columns), report.file)
        lines.append(number)
    try:
        padded = [texts(column + [""] * (len(lines) - len(column))) for column in columns.values()]
    except UnicodeEncodeError as error:
        raise KbqaError(f"{report.file} holds half a character in {error.object[:40]!r}. Mend it.") from error
    return _table_of_columns(list(columns), padded, report, lines)
