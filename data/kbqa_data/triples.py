"""Tables with one fact in each row."""

import pyarrow.compute as pc

from kbqa_data.errors import KbqaError
from kbqa_data.options import ReadOptions
from kbqa_data.part import Part
from kbqa_data.table import Table
from kbqa_data.texts import filled, split_cells
from kbqa_data.wording import FREEBASE


def read_facts(table: Table, options: ReadOptions) -> Part:
    if len(table.columns) != 3:
        raise KbqaError(f"{table.report.file} should have three columns.")
    titles = [table.find(t) for t in (["head", "subject"], ["relation", "predicate"], ["tail", "object"])]
    order = [0, 1, 2]
    if None not in titles:
        table, order = table.headed(), titles
    table = table.where(
        filled(table.columns[0]) & filled(table.columns[1]) & filled(table.columns[2]), "empty cell"
    )
    heads, relations, tails = (table.columns[i] for i in order)
    grouped = pc.all(pc.starts_with(tails, FREEBASE)).as_py()
    part = Part(table.report)
    part.set_facts(heads, relations, *split_cells(tails, " " if grouped else None), table.lines)
    table.describe("triples", dict(zip(order, ("head", "relation", "tail"), strict=True)))
    return part
