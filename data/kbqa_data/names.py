"""Files that name entities or relations."""

import numpy as np
import pyarrow.compute as pc

from kbqa_data.errors import KbqaError
from kbqa_data.part import Names, Part, Rank
from kbqa_data.table import Table
from kbqa_data.texts import filled, split_cells, to_numpy
from kbqa_data.wording import FREEBASE

ID_TITLES = (
    "id",
    "entity id",
    "entity",
    "node id",
    "node",
    "mid",
    "qid",
    "iri",
    "uri",
    "key",
    "code",
    "identifier",
)
RELATION_ID_TITLES = ("relation id", "relation", "property", "predicate")
NAME_TITLES = ("name", "label", "title", "entity name", "display name", "full name", "pref label", "wording")
ALIAS_TITLES = ("alias", "aliases", "alt label", "alt labels", "synonym", "synonyms", "also known as", "aka")


def read_names(table: Table) -> Part:
    if table.top[0].startswith("<fb:") and len(table.columns) > 2:
        return _read_freebase_names(table)
    key, name, alias = (
        table.find(ID_TITLES + RELATION_ID_TITLES),
        table.find(NAME_TITLES),
        table.find(ALIAS_TITLES),
    )
    if key is not None and (name is not None or alias is not None):
        table = table.headed()
    elif len(table.columns) == 2:
        key, name, alias = 0, 1, None
    else:
        raise KbqaError(
            f"{table.report.file} begins with {table.shown()}, but a file of names has two columns, id and "
            "name. Keep only those, or title them `id`, `name` and, if there is one, `aliases`."
        )
    roles = {column: role for column, role in ((name, "name"), (alias, "alias")) if column is not None}
    has_text = np.any([filled(table.columns[column]) for column in roles], axis=0)
    table = table.where(filled(table.columns[key]) & has_text, "no id or no name")
    part = Part(table.report)
    for column, role in roles.items():
        values, rows = split_cells(table.columns[column], "|" if role == "alias" else None)
        rank = Rank.ALIAS if role == "alias" else Rank.NAMES_FILE
        part.names.append(Names(table.columns[key].take(rows), values, rank, table.lines[rows]))
    table.describe("names", {key: "id"} | roles)
    return part


def read_relation_names(table: Table) -> Part:
    pairs = [
        zip(names.ids.to_pylist(), names.texts.to_pylist(), strict=True) for names in read_names(table).names
    ]
    table.report.content = "relation names"
    return Part(table.report, wordings=[pair for group in pairs for pair in group])


def _read_freebase_names(table: Table) -> Part:
    """Rows such as `<fb:m.0abc>`, `<fb:type.object.name>`, `"text"`; any other property gives an alias."""
    subjects, properties, quoted = table.columns[:3]
    paths = pc.replace_substring(pc.utf8_slice_codeunits(subjects, len("<fb:"), -1), ".", "/")
    ids = pc.utf8_replace_slice(paths, 0, 0, FREEBASE)
    unquoted = pc.replace_substring_regex(quoted, r'^"(.*)"(@[\w-]+)?$', r"\1")
    values = pc.replace_substring_regex(unquoted, r'\\(["\\])', r"\1")
    is_name = to_numpy(pc.equal(properties, "<fb:type.object.name>"))
    table.describe("Freebase names", {0: "id", 1: "name or alias", 2: "text"})
    ranked = ((is_name, Rank.NAMES_FILE), (~is_name, Rank.OTHER_LABEL))
    names = [Names(ids.filter(rows), values.filter(rows), rank, table.lines[rows]) for rows, rank in ranked]
    return Part(table.report, names=names)
