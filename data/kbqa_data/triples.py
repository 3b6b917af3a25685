"""Tables with one fact in each row: triples, and the edge tables of graph tools."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from kbqa_data.errors import KbqaError
from kbqa_data.labels import add_names_from_facts
from kbqa_data.options import ReadOptions
from kbqa_data.part import Part
from kbqa_data.table import SAMPLE_ROWS, Table, title_key
from kbqa_data.texts import filled, matches, positions_in, repeated, split_cells, texts, to_numpy
from kbqa_data.wording import FREEBASE, is_value

HEADS = ("head", "subject", "source", "from", "start", "src", "subj", "entity 1", "node 1", "e1", "entity")
TAILS = ("tail", "object", "target", "to", "end", "dst", "obj", "entity 2", "node 2", "e2", "destination")
RELATIONS = ("relation", "predicate", "relationship", "rel", "pred", "property", "attribute", "edge", "link")
ENDINGS = ("", " id", " name", " entity", " node", " label", " type")
EDGE_KINDS = ("label", "type", "kind", "interaction")
INITIALS = ("spo", "hrt")
USUAL_TITLES = ("id", "name", "title", "entity", "item", "value", "column 1", "col 1", *HEADS[:4], *TAILS[:3])
CAPITALISED = r"^\p{Lu}\p{Ll}[\pL .'-]*$"
UNLABELLED = "linked to"


@dataclass(frozen=True)
class FactColumns:
    head: int
    relation: int | None
    tail: int
    direction: int | None = None


def chosen_columns(table: Table, option: str) -> FactColumns:
    found = [table.require(title.strip(), "--columns") for title in option.split(",")]
    if len(found) not in (2, 3) or len(set(found)) < len(found):
        raise KbqaError(f"--columns {option!r} should be HEAD,RELATION,TAIL or HEAD,TAIL, all different.")
    return FactColumns(found[0], found[1] if len(found) == 3 else None, found[-1], _direction(table))


def titled_columns(table: Table) -> FactColumns | None:
    """The columns that the first row names, if it is a header of triples or edges."""
    for initials in INITIALS:
        head, relation, tail = (table.find([letter]) for letter in initials)
        if head is not None and relation is not None and tail is not None:
            return FactColumns(head, relation, tail)
    head, relation, tail = (
        table.find(title + ending for ending in ENDINGS for title in titles)
        for titles in (HEADS, RELATIONS, TAILS)
    )
    # In a row of data, such as `Berlin, link, Potsdam`, the relation is one that other rows have too.
    if (
        len(table.columns) == 3
        and relation is not None
        and None in (head, tail)
        and not table.recurs(relation)
    ):
        others = [column for column in range(3) if column not in (head, relation, tail)]
        if len(others) == 1 or (relation == 1 and table.find(RELATIONS[:2]) == 1):
            head, tail = others[0] if head is None else head, others[-1] if tail is None else tail
    if head is None or tail is None:
        return None
    direction = _direction(table)
    if relation is None:
        # `flight, from, to` and `name, start, end` are things with two ends, not edges.
        if any(
            title_key(title) not in ("", "id", "edgeid", *EDGE_KINDS)
            for title in table.top[: min(head, tail)]
        ):
            return None
        kinds = (table.find([title]) for title in EDGE_KINDS)
        relation = next(
            (i for i in kinds if i not in (None, direction) and filled(table.body(i)).any()), None
        )
    if relation is None and (len(table.columns), head, tail) == (3, 0, 2) and direction is None:
        relation = None if is_value(table.body(1)).all() else 1
    return FactColumns(head, relation, tail, direction)


def _direction(table: Table) -> int | None:
    """Gephi's `Type` column, which says whether an edge has a direction."""
    column = table.find(["type"])
    if column is None:
        return None
    cells = table.body(column)
    # "directed" is also what directors do.
    is_direction = (
        matches(cells, "(?i)^undirected$").any() or matches(cells, "^(Directed|directed|Mutual|)$").all()
    )
    return column if is_direction else None


def may_have_header(table: Table) -> bool:
    """Whether a table of three columns looks like anything but bare triples."""
    if table.header:
        return True
    if table.recurs(1) or len(table.lines) == 1:
        return False
    top = table.top
    heads, relations, tails = (table.body(column)[:SAMPLE_ROWS] for column in range(3))
    if is_value(relations).mean() > 0.5 or top[1].isdecimal():
        return True
    ends = texts(top[::2])
    known = any((positions_in(ends, table.body(column)) >= 0).any() for column in (0, 2))
    if known or (is_value(ends) | matches(ends, "^[0-9]+$")).any():
        return False
    uses = to_numpy(pc.value_counts(table.body(1)).field("counts"))
    several, wordlike = len(heads) >= 2, top[1].replace(" ", "").isalpha()
    usual_title = table.find(USUAL_TITLES) in (0, 2)
    only_lone_relation = wordlike and len(heads) >= 10 and uses.min() > 1
    text_over_numbers = several and is_value(tails).all()
    lower_over_capitals = several and wordlike and "".join(top).islower() and matches(heads, r"^\p{Lu}").all()
    names_in_the_middle = len(pc.unique(heads)) == len(heads) and matches(relations, CAPITALISED).mean() > 0.8
    return bool(
        usual_title or only_lone_relation or text_over_numbers or lower_over_capitals or names_in_the_middle
    )


def read_triples(table: Table, columns: FactColumns, options: ReadOptions) -> Part:
    needed = [columns.head, columns.tail]
    if columns.relation is not None and columns.direction is None:
        needed.append(columns.relation)
    table = table.where(np.all([filled(table.columns[i]) for i in needed], axis=0), "a cell is empty")
    heads, tails = table.columns[columns.head], table.columns[columns.tail]
    relations = (
        repeated(UNLABELLED, len(heads)) if columns.relation is None else table.columns[columns.relation]
    )
    if columns.direction is not None:
        relations = pc.if_else(filled(relations), relations, UNLABELLED)
    listed = not options.list_columns or columns.tail == table.find(options.list_columns)
    separator = options.list_separator if listed else None
    if matches(tails[:SAMPLE_ROWS], f"^{FREEBASE}").all():
        separator = " "  # Its subsets group all objects of a subject and relation in one row.
    part = Part(table.report)
    tails, rows = split_cells(tails, separator)
    part.set_facts(heads, relations, tails, rows, table.lines)
    if columns.direction is not None:
        undirected = matches(table.columns[columns.direction], "(?i)undirected|mutual")[rows]
        part.add_reverses(undirected)
    if positions_in(repeated(UNLABELLED, 1), part.relations)[0] >= 0:
        part.wordings += [(UNLABELLED, wording) for wording in (UNLABELLED, "connected to", "related to")]
    add_names_from_facts(part)
    roles = {
        columns.head: "head",
        columns.relation: "relation",
        columns.tail: "tail",
        columns.direction: "direction",
    }
    table.describe("triples" if columns.relation is not None else "edges", roles)
    return part
