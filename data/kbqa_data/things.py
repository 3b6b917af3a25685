"""Tables with one thing in each row: plain tables, and the node tables of graph tools."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce

import numpy as np
import pyarrow.compute as pc

from kbqa_data.errors import KbqaError
from kbqa_data.names import ALIAS_TITLES, ID_TITLES, NAME_TITLES
from kbqa_data.options import ReadOptions
from kbqa_data.part import Names, Part, Rank, Triples
from kbqa_data.table import Table, title_key
from kbqa_data.texts import (
    Mask,
    Texts,
    encode,
    filled,
    joined,
    matches,
    positions_in,
    repeated,
    side_by_side,
    split_cells,
    texts,
    to_numpy,
)
from kbqa_data.wording import is_value, words

PERSON_NAMES = (("first name", "given name", "forename"), ("last name", "family name", "surname"))
WHOLE_NUMBER = r"^[0-9]+$"
OTHER_VALUES = r"^[0-9]+$|^(?i:true|false|yes|no)$|^(https?://|www\.)\S+$|^\S+@\S+\.\S+$"
SENTENCE = r"(\S+\s+){9}"
POINTS_TO_ROW = re.compile(r"\b(id|key|ref|to|by|of|parent|manager)$", re.IGNORECASE)
THINGS = "one row per thing"


def read_things(table: Table, subject: int, options: ReadOptions) -> Part:
    """Every other column is a relation, named by its title."""
    table = table.where(filled(table.columns[subject]), f"{table.title(subject)} is empty")
    part = Part(table.report)
    naming = _find(table, options.name_columns) or _name_columns(table, subject)
    ids, names = table.columns[subject], _names(table, naming)
    if naming == [subject]:
        ids = _number_namesakes(table, ids)
    else:
        _, codes = encode(ids)
        table.report.skip(
            "merged: repeats an id", np.delete(table.lines, np.unique(codes, return_index=True)[1])
        )
    part.things.append(ids)
    part.names.append(Names(ids, names, Rank.LABEL))
    if options.subject and naming and subject not in naming:
        codes = ids.filter(~matches(ids, WHOLE_NUMBER))
        part.names.append(Names(codes, codes, Rank.ALIAS))

    roles = dict.fromkeys(naming, "name") | {subject: "id and name" if subject in naming else "id"}
    lists, links = _find(table, options.list_columns), _find(table, options.link_columns)
    aliases, titled_aliases = _find(table, options.alias_columns), table.find(ALIAS_TITLES)
    triples = []
    for column, title in enumerate(table.top):
        if column == subject or [column] == naming or not title or not filled(table.columns[column]).any():
            continue
        splits = (
            column in lists
            or column == titled_aliases
            or (options.list_separator and not options.list_columns)
        )
        separator = options.list_separator or _list_separator(table.columns[column], column in lists)
        values, rows = split_cells(table.columns[column], separator if splits else None)
        if column in aliases or column == titled_aliases:
            part.names.append(Names(ids.take(rows), values, Rank.ALIAS))
            roles[column] = "alias"
            if column not in aliases:
                continue
        if column in roles:
            literal = np.ones(len(values), bool)
        else:
            values, literal = _interpret(values, title, ids, names, column in links)
            roles[column] = "relation to values" if literal.all() else "relation to things"
        heads, lines = ids.take(rows), table.lines[rows]
        things = values.filter(~literal)
        spelt = things.filter(positions_in(things, ids) < 0)
        part.names.append(Names(spelt, spelt, Rank.CELL))
        for chosen, tails in ((literal, part.add_literals(values.filter(literal))), (~literal, things)):
            triples.append(Triples(heads.filter(chosen), title, tails, lines[chosen]))
    part.set_triples(triples)
    table.describe(THINGS, roles)
    return part


def _find(table: Table, titles: Sequence[str]) -> list[int]:
    """Those that this table has; `check_things` sees that some table had each."""
    return [column for title in titles if (column := table.find([title])) is not None]


def _name_columns(table: Table, subject: int) -> list[int]:
    if subject in _find(table, NAME_TITLES):
        return [subject]
    if (column := table.find(("name", "full name", "display name"))) is not None:
        return [column]
    if len(pair := [column for titles in PERSON_NAMES if (column := table.find(titles)) is not None]) == 2:
        return pair
    key = words(table.title(subject)).lower()
    if key in ID_TITLES or key.endswith(" id"):
        column = table.find((key.removesuffix("id") + "name", *NAME_TITLES))
        return [] if column is None else [column]
    return [subject]


def _names(table: Table, naming: list[int]) -> Texts:
    if not naming:
        return repeated("", len(table.lines))
    pieces = [table.columns[column] for column in naming]
    return reduce(lambda left, right: pc.utf8_trim_whitespace(side_by_side(left, " ", right)), pieces)


def _number_namesakes(table: Table, names: Texts) -> Texts:
    """Rows that differ are different things even under one name: `Dune`, `Dune (2)`."""
    if len(pc.unique(names)) == len(names):
        return names
    contents = np.column_stack([encode(column)[1] for column in table.columns])
    taken, seen, known, ids = set(names.to_pylist()), Counter[str](), {}, []
    for name, content in zip(names.to_pylist(), map(bytes, contents), strict=True):
        if content not in known:
            seen[name] += 1
            while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
                seen[name] += 1
            known[content] = name if seen[name] == 1 else f"{name} ({seen[name]})"
        ids.append(known[content])
    numbered = to_numpy(pc.not_equal(texts(ids), names))
    table.report.skip("kept apart: another thing of the same name", table.lines[numbered])
    return texts(ids)


def _list_separator(cells: Texts, commas: bool) -> str:
    return next(
        (mark for mark in ("|;\n," if commas else "|;") if pc.any(pc.match_substring(cells, mark)).as_py()),
        "|",
    )


def _interpret(values: Texts, title: str, ids: Texts, names: Texts, links: bool) -> tuple[Texts, Mask]:
    """The cells with other rows' names replaced by their ids, and which cells are literals."""
    is_row = positions_in(values, ids) >= 0
    # Small numbers, such as ages, are often row numbers too, so for them it takes a telling title.
    if links or (is_row.all() and (POINTS_TO_ROW.search(words(title)) or not matches(ids, "^[01]$").any())):
        return values, np.zeros(len(values), bool)
    literal = is_value(values) | matches(values, OTHER_VALUES)
    if (literal | matches(values, SENTENCE)).mean() > 0.5:
        return values, np.ones(len(values), bool)
    distinct, codes = encode(names)
    unique = np.bincount(codes, minlength=len(distinct))[codes] == 1
    row = positions_in(values, names)
    by_name = ~is_row & (row >= 0) & unique[row]
    return pc.if_else(by_name, ids.take(np.maximum(row, 0)), values), literal & ~is_row & ~by_name


def check_things(parts: Sequence[Part], options: ReadOptions) -> None:
    """Refuse options that fit no table, and tables whose row numbers would merge different things."""
    tables = [part for part in parts if part.report.content == THINGS]
    asked = {
        "--subject": [options.subject] if options.subject and not options.subject.isdecimal() else [],
        "--name-columns": options.name_columns,
        "--alias-columns": options.alias_columns,
        "--list-columns": options.list_columns,
        "--link-columns": options.link_columns,
    }
    for option, wanted in asked.items():
        titles = [
            title
            for part in (parts if option == "--list-columns" else tables)
            for title in part.report.columns
        ]
        for title in wanted:
            if title_key(title) not in map(title_key, titles):
                raise KbqaError(
                    f"{option} {title!r} is not a column of a table with one row per thing. "
                    + (f"Choose among: {', '.join(dict.fromkeys(titles))}." if titles else "Check --subject.")
                )
    for count, part in enumerate(tables[1:], 1):
        own, earlier = part.names[0], [table.names[0] for table in tables[:count]]
        row = positions_in(own.ids, joined(names.ids for names in earlier))
        shared = np.flatnonzero((row >= 0) & matches(own.ids, WHOLE_NUMBER) & filled(own.texts))
        theirs = joined(names.texts for names in earlier).take(row[shared])
        for clash in np.flatnonzero(to_numpy(pc.not_equal(theirs, own.texts.take(shared))) & filled(theirs))[
            :1
        ]:
            raise KbqaError(
                f"Id {own.ids[shared[clash]]} is {own.texts[shared[clash]]} in {part.report.file} but "
                f"{theirs[clash]} in another table. Make the ids distinct, or choose names with --subject."
            )
