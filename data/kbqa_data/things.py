"""Tables with one thing in each row: plain tables, and the node tables of graph tools."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce

import numpy as np
import pyarrow.compute as pc

from kbqa_data.names import ALIAS_TITLES, ID_TITLES, NAME_TITLES
from kbqa_data.options import ReadOptions
from kbqa_data.part import Names, Part, Rank, Triples
from kbqa_data.table import Table
from kbqa_data.texts import (
    Mask,
    Texts,
    encode,
    filled,
    matches,
    positions_in,
    repeated,
    side_by_side,
    split_cells,
    texts,
    to_numpy,
)
from kbqa_data.wording import SERIAL, is_value, words

PERSON_NAMES = (("first name", "given name", "forename"), ("last name", "family name", "surname"))
WHOLE_NUMBER = r"^[0-9]+$"
WITH_POINT = r"^-?[0-9]+\.0$"
"""How pandas writes the whole numbers of a column with gaps."""
OTHER_VALUES = r"^[0-9]+$|^(?i:true|false|yes|no)$|^(https?://|www\.)\S+$|^\S+@\S+\.\S+$"
SENTENCE = r"(\S+\s+){9}"
POINTS_TO_ROW = re.compile(r"\b(id|key|ref|to|by|of|parent|manager)$", re.IGNORECASE)
THINGS = "one row per thing"


def read_things(table: Table, subject: int, options: ReadOptions) -> Part:
    """Every other column is a relation, named by its title."""
    table = table.where(filled(table.columns[subject]), f"{table.title(subject)} is empty")
    is_total = matches(table.columns[subject], "(?i)^(grand )?totals?:?$") & (
        table.lines == table.lines.max(initial=0)
    )
    table = table.where(~is_total, "a row of totals")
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
    if not naming:  # Then a serial number is all that a row can be called.
        serials = ids.filter(matches(ids, SERIAL))
        part.names.append(Names(serials, serials, Rank.CELL))
    elif options.subject and subject not in naming:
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
        if (
            len(values) < len(ids)
            and matches(values, WITH_POINT).all()
            and not matches(ids, WITH_POINT).any()
        ):
            values = pc.utf8_slice_codeunits(values, 0, -2)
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
