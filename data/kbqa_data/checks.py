"""Mistakes that show only when all tables have been read."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from kbqa_data.errors import KbqaError
from kbqa_data.options import ReadOptions
from kbqa_data.part import Part
from kbqa_data.table import title_key
from kbqa_data.texts import filled, joined, matches, positions_in, to_numpy
from kbqa_data.things import THINGS, WHOLE_NUMBER


def check_things(parts: Sequence[Part], options: ReadOptions) -> None:
    tables = [part for part in parts if part.report.content == THINGS]
    _check_options(parts, tables, options)
    _check_numbers(tables)


def _check_options(parts: Sequence[Part], tables: list[Part], options: ReadOptions) -> None:
    """A misspelt column must not pass unnoticed."""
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


def _check_numbers(tables: list[Part]) -> None:
    """Two tables that both number their rows from 1 would merge different things."""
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
