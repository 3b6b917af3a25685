"""Tables as Neo4j and Neptune export them, restated as plain node and edge tables."""

import json
import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from kbqa_data.table import Table
from kbqa_data.texts import ITEM_END, Mask, Texts, as_text, filled, matches, side_by_side, texts

# `name`, `born:int`, `genres:string[]`, `personId:ID(Person)`, `age:Int(single)`
TYPED = re.compile(r"(?P<name>.*):(?P<type>[A-Za-z_]+)(?:\((?P<space>[^)]*)\))?(?P<array>\[\])?(?:\{.*\})?")
MARKS = {
    "id": (":id", "~id", "_id"),
    "head": (":start_id", "~from", "_start", "start.id"),
    "tail": (":end_id", "~to", "_end", "end.id"),
    "relation": (":type", "_type"),
    "labels": (":label", "~label", "_labels"),
    "ignored": (":ignore",),
}
ROLES = {mark: role for role, marks in MARKS.items() for mark in marks}
APOC_JSON_ROLES = ROLES | {"id": "id", "labels": "labels", "label": "relation", "type": "ignored"}


@dataclass(frozen=True)
class Export:
    nodes: Table | None
    """The id comes first."""
    edges: Table | None


def split_export(table: Table) -> Export | None:
    """None unless the header is that of such an export. One file may hold both nodes and edges."""
    known = APOC_JSON_ROLES if "start.id" in table.top else ROLES
    fields = [TYPED.fullmatch(title) for title in table.top]
    marks = [f":{field['type']}" if field else title for field, title in zip(fields, table.top, strict=True)]
    roles = [known.get(mark.lower()) for mark in marks]
    has_edges = "head" in roles and "tail" in roles
    # In a first row of data, `dc:id` is a relation and not a title.
    if not has_edges and {":ID", "~id", "_id"}.isdisjoint(marks):
        return None
    table = table.headed()
    special, properties = {}, []
    for title, field, role, cells in zip(table.top, fields, roles, table.columns, strict=True):
        if role:  # Ids need only be distinct within their id space.
            in_space = side_by_side(field["space"], ":", cells) if field and field["space"] else cells
            special[role] = pc.if_else(filled(cells), in_space, cells)
        else:
            name = (field["name"] if field else title).removeprefix("properties.")
            properties.append((name, _lists(cells, ";") if field and field["array"] else _json_lists(cells)))
    is_edge = np.full(len(table.lines), has_edges)
    if has_edges and "id" in special:
        is_edge = filled(special["head"]) | filled(special["tail"])
    nodes = edges = None
    if not is_edge.all():
        kinds = [("type", _lists(special["labels"], "[;:]"))] if "labels" in special else []
        nodes = _restate(table, [("id", special["id"]), *kinds, *properties], ~is_edge)
    if is_edge.any():
        relation = [("relation", special[role]) for role in ("relation", "labels") if role in special][:1]
        unused = [(f"property {name}", cells) for name, cells in properties]
        edges = _restate(
            table, [("head", special["head"]), ("tail", special["tail"]), *relation, *unused], is_edge
        )
    return Export(nodes, edges)


def _restate(table: Table, columns: list[tuple[str, Texts]], rows: Mask) -> Table:
    kept = [(title, cells.filter(rows)) for title, cells in columns]
    titles, cells = zip(*kept[:2], *(column for column in kept[2:] if filled(column[1]).any()), strict=True)
    report = replace(table.report, skipped=[dict(entry) for entry in table.report.skipped])
    return Table(report, list(cells), table.lines[rows], list(titles))


def _lists(cells: Texts, separator: str) -> Texts:
    """A backslash keeps a separator as text."""
    marked = pc.replace_substring_regex(cells, rf"(^|[^\\]){separator}", rf"\1{ITEM_END}")
    return pc.replace_substring(marked, "\\;", ";")


def _json_lists(cells: Texts) -> Texts:
    """APOC writes a list property as JSON."""

    def parse(cell: str) -> str:
        try:
            return as_text(json.loads(cell)) if cell.startswith("[") else cell
        except (ValueError, RecursionError):
            return cell

    return texts(map(parse, cells.to_pylist())) if matches(cells, r"^\[.*\]$").any() else cells
