"""Question sets, with the same five columns whatever their source."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kbqa_data.delimited import read_delimited
from kbqa_data.errors import KbqaError
from kbqa_data.files import plain_name
from kbqa_data.formats import read_tables, table_in_memory
from kbqa_data.layout import Layout, split_name
from kbqa_data.options import DEFAULT_OPTIONS
from kbqa_data.sources import locate
from kbqa_data.table import Table
from kbqa_data.texts import Texts, filled, joined, matches, repeated, split_cells, texts
from kbqa_data.wording import FREEBASE

if TYPE_CHECKING:
    import datasets

TITLES = {
    "question": ("question", "questions", "query"),
    "answers": ("answers", "answer"),
    "subject": ("subject", "subject id", "topic"),
    "relation": ("relation", "relation id", "predicate"),
    "pool": ("pool",),
}
LISTS = {"answers": "|", "pool": " "}
SCHEMA = pa.schema({name: pa.list_(pa.string()) if name in LISTS else pa.string() for name in TITLES})
HUB_NAME = re.compile(r"\w[\w-]*/\w[\w-]*(\.\d[\w-]*)*")


class QuestionFiles(Mapping[str, "datasets.Dataset"]):
    """The question sets of a data set by split, each read when first asked for."""

    def __init__(self, paths: dict[str, list[Path]]) -> None:
        self._paths = paths
        self._read: dict[str, datasets.Dataset] = {}

    def __getitem__(self, split: str) -> "datasets.Dataset":
        if split not in self._read:
            self._read[split] = _dataset([table for path in self._paths[split] for table in _read_file(path)])
        return self._read[split]

    def __contains__(self, split: object) -> bool:
        return split in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


def read_questions(source: Any, split: str | None = None) -> "datasets.Dataset":
    """Questions from a file, a table in memory, or one split (by default "test") of a data set.

    The columns are `question`, `answers`, `subject`, `relation` and `pool`; what is unknown is empty.
    """
    if not isinstance(source, str | Path):
        return _dataset([_from_table(table_in_memory(source))])
    if isinstance(source, str) and HUB_NAME.fullmatch(source) and not Path(source).parent.exists():
        return read_questions(_from_hub(source, split or "test"))
    found = locate(source)
    if not isinstance(found, Layout):
        return _dataset(_read_file(found))
    if not found.questions:
        raise KbqaError(f"{source} has no questions. Give a table with the columns `question` and `answers`.")
    wanted = split_name(split or "test")
    if wanted not in found.questions:
        raise KbqaError(
            f"{source} has no {wanted!r} questions. Give --split one of: {', '.join(found.questions)}."
        )
    return _dataset(_read_file(found.questions[wanted]))


def _from_hub(name: str, split: str) -> "datasets.Dataset":
    import datasets

    try:
        return datasets.load_dataset(name, split="validation" if split == "valid" else split)
    except (OSError, ValueError, RuntimeError) as error:
        raise KbqaError(
            f"{name} is not a file, and loading its {split!r} split from the Hugging Face hub failed: "
            f"{error}. Check the path, or the name and --split."
        ) from error


def _dataset(tables: list[pa.Table]) -> "datasets.Dataset":
    import datasets

    return datasets.Dataset(pa.concat_tables(tables).combine_chunks())


def _read_file(path: Path) -> list[pa.Table]:
    return [_from_table(table, path) for table in read_tables(path, DEFAULT_OPTIONS, pad=True)]


def _from_table(table: Table, path: Path | None = None) -> pa.Table:
    found = {name: column for name, titles in TITLES.items() if (column := table.find(titles)) is not None}
    if "question" in found and found.keys() & {"answers", "subject"}:
        table = table.headed()
        columns = {name: table.columns[column] for name, column in found.items()}
    elif len(table.columns) == 4 and table.top[0].startswith(FREEBASE):
        columns = {"subject": table.columns[0], "relation": table.columns[1], "question": table.columns[3]}
        columns |= _pools(table, path) if path else {}
    elif len(table.columns) == 2 and not table.header and matches(table.columns[0], r"\[.+\]").all():
        marked, answers = table.columns
        topics = pc.replace_substring_regex(marked, r"^[^\[]*\[(.+)\][^\]]*$", r"\1")
        bare = pc.replace_substring_regex(marked, r"\[(.+)\]", r"\1")
        columns = {"question": bare, "answers": answers, "subject": topics}
    else:
        raise KbqaError(
            f"{table.report.file} begins with {table.shown()}, but a table of questions needs a header with "
            "the columns `question` and `answers`, and optionally `subject` and `relation`."
        )
    if not len(table.lines):
        raise KbqaError(f"{table.report.file} has a header but no questions. Add some.")
    for line in table.lines[~filled(columns["question"])][:1]:
        raise KbqaError(
            f"{table.report.file}, line {line}: the question is empty. Write it, or delete the row."
        )
    cells = {name: columns.get(name, repeated("", len(table.lines))) for name in TITLES}
    cells |= {name: _lists(cells[name], separator) for name, separator in LISTS.items()}
    return pa.table(cells).cast(SCHEMA)


def _lists(column: Texts, separator: str) -> pa.Array:
    values, rows = split_cells(column, separator)
    offsets = np.searchsorted(rows, np.arange(len(column) + 1))
    return pa.LargeListArray.from_arrays(offsets, joined([values]).combine_chunks())


def _pools(questions: Table, path: Path) -> dict[str, Texts]:
    """The relations to choose among, from the file beside SimpleQuestions that lists them by line."""
    split = plain_name(path).stem.rpartition("_")[2]
    for file in sorted(path.parent.glob(f"relation_pools_{split}.tsv*"))[:1]:
        lines, *_, pools = (column.to_pylist() for column in read_delimited(file, "\t").columns)
        by_line = dict(zip(lines, pools, strict=True))
        return {"pool": texts([by_line.get(str(line), "") for line in questions.lines])}
    return {}
