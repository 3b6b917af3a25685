"""What a user can say about their files. Each field is the command-line option of the same name."""

# ruff: noqa: RUF009 (`_option` returns a field)
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


def _option(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass(frozen=True)
class ReadOptions:
    names: Path | None = _option(None, "Table of id and name. An id's further rows are its aliases.")
    relation_names: Path | None = _option(None, "Table of relation and wording; a relation may have several.")
    wordings: tuple[str, ...] = _option((), "RELATION=WORDING: another way to say a relation. Repeatable.")
    language: str = _option("en", "Language of the RDF labels to show. Labels in others become aliases.")
    separator: str | None = _option(None, "What separates cells, if not a tab, comma, semicolon or bar.")
    header: bool | None = _option(None, "Whether the first row of a table of triples names its columns.")
    columns: str | None = _option(
        None, "HEAD,RELATION,TAIL or HEAD,TAIL: the columns that hold facts, by name or by number from 1."
    )
    sheet: str | None = _option(None, "The one sheet of a workbook to read. Without it all are read.")
    subject: str | None = _option(None, "In a table with one row per thing, the column that identifies it.")
    name_columns: tuple[str, ...] = _option((), "Column that is part of a row's name. Repeat it, in order.")
    alias_columns: tuple[str, ...] = _option((), "Column that holds other names of a row. Repeatable.")
    list_columns: tuple[str, ...] = _option((), "Column whose cells hold several values. Repeatable.")
    list_separator: str | None = _option(
        None, "What separates the values in a cell: of --list-columns if given, else of every column."
    )
    link_columns: tuple[str, ...] = _option((), "Column whose numbers are ids of other rows. Repeatable.")


DEFAULT_OPTIONS = ReadOptions()
