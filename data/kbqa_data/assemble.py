"""One graph from the parts. Ids are sorted, so neither file order nor row order changes the result."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kbqa_data.errors import KbqaError
from kbqa_data.graph import Facts, Graph
from kbqa_data.part import Names, Part, Rank
from kbqa_data.texts import Mask, Positions, Texts, encode, filled, joined, matches, positions_in, repeated
from kbqa_data.wording import (
    MACHINE_ID,
    NUMBER,
    SERIAL,
    is_value,
    names_from_ids,
    relation_wording,
)


@dataclass(frozen=True)
class Assembly:
    graph: Graph
    splits: dict[str, Facts]
    negatives: dict[str, Facts]
    named: Mask


def assemble(parts: Sequence[Part], keep_all_names: bool) -> Assembly:
    things = [ids for part in parts for ids in part.things]
    things += [names.ids for part in parts for names in part.names if keep_all_names or names.lines is None]
    ids, positions = _vocabulary([part.ids for part in parts] + things)
    relations, kinds = _vocabulary([part.relations for part in parts])
    shape = (max(len(ids), 1), max(len(relations), 1), max(len(ids), 1))
    keys = []
    for part, entity, relation in zip(parts, positions, kinds, strict=False):
        heads, links, tails = part.facts.T
        keys.append(np.ravel_multi_index((entity[heads], relation[links], entity[tails]), shape))
    facts = _facts(_distinct_facts(parts, keys), shape)

    is_thing = np.zeros(len(ids), bool)
    for known in (facts[:, 0], *positions[len(parts) :]):
        is_thing[known] = True
    entities, given, shown = _given_names(parts, ids)
    named = np.zeros(len(ids), bool)
    named[entities[shown]] = True
    is_literal = _find_values(ids, is_thing, named)
    if literals := [names.ids for part in parts for names in part.literals]:
        is_literal |= positions_in(ids, joined(literals)) >= 0
    names = pc.replace_with_mask(ids, named, given.filter(shown))
    unnamed = ~named & ~is_literal
    derived = _derive_names(ids.filter(unnamed), others_named=bool((named & ~is_literal).any()))
    graph = Graph(
        entity_ids=ids,
        entity_names=pc.replace_with_mask(names, unnamed, derived),
        is_literal=is_literal,
        alias_entities=entities[~shown].astype(np.int32),
        alias_names=given.filter(~shown),
        relation_ids=relations.to_pylist(),
        relation_names=_relation_names(parts, relations.to_pylist()),
        facts=facts,
    )
    return Assembly(graph, _splits(parts, keys, shape, False), _splits(parts, keys, shape, True), named)


def _vocabulary(columns: list[Texts]) -> tuple[pa.Array, list[Positions]]:
    """The distinct texts in order, and the positions among them of each column."""
    distinct, codes = encode(joined(columns))
    order = pc.sort_indices(distinct).to_numpy()
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order))
    return distinct.take(order), np.split(place[codes], np.cumsum([len(column) for column in columns[:-1]]))


def _facts(keys: Positions, shape: tuple[int, ...]) -> Facts:
    return np.stack(np.unravel_index(keys, shape), axis=1, dtype=np.int32)


def _distinct_facts(parts: Sequence[Part], keys: list[Positions]) -> Positions:
    true = [(part, own) for part, own in zip(parts, keys, strict=True) if not part.negative]
    distinct, first = np.unique(np.concatenate([own for _, own in true]), return_index=True)
    again = np.ones(sum(len(own) for _, own in true), bool)
    again[first] = False
    for part, own in true:
        mine, again = again[: len(own)], again[len(own) :]
        part.report.skip(
            "merged: repeats a fact", () if part.lines is None else part.lines[mine], int(mine.sum())
        )
    return distinct


def _splits(
    parts: Sequence[Part], keys: list[Positions], shape: tuple[int, ...], negative: bool
) -> dict[str, Facts]:
    """In file order. Beside split files, the facts of any other file are for training."""
    if not any(part.split for part in parts):
        return {}
    groups = defaultdict(list)
    for part, own in zip(parts, keys, strict=True):
        if part.negative == negative and len(own):
            groups[part.split or "train"].append(own)
    splits = {}
    for split, pieces in groups.items():
        together = np.concatenate(pieces)
        splits[split] = _facts(together[np.sort(np.unique(together, return_index=True)[1])], shape)
    return splits


def _given_names(parts: Sequence[Part], ids: pa.Array) -> tuple[Positions, pa.Array, Mask]:
    """Distinct pairs of entity and name, by entity and then by rank, and which of them are shown."""
    sources: list[tuple[Part, Names]] = [
        (part, names) for part in parts for names in part.names + part.literals
    ]
    sources.sort(key=lambda source: source[1].rank)
    sizes = [len(names.ids) for _, names in sources]
    entities = positions_in(joined(names.ids for _, names in sources), ids)
    for (part, names), own in zip(
        sources, np.split(entities, np.cumsum(sizes[:-1], dtype=int)), strict=False
    ):
        if names.lines is not None:
            if names.rank == Rank.NAMES_FILE and len(own) and (own < 0).all():
                raise KbqaError(
                    f"{part.report.file} names none of the graph's entities: its first id is "
                    f"{names.ids[0].as_py()!r}, the graph's {ids[0].as_py()!r}. "
                    "Put ids in the first column, spelt as in the graph."
                )
            part.report.skip("names an id that the graph lacks", names.lines[own < 0])
    distinct, codes = encode(joined(names.texts for _, names in sources))
    rows = np.flatnonzero((entities >= 0) & filled(distinct)[codes])
    pairs = entities[rows].astype(np.int64) * len(distinct) + codes[rows]
    rows = np.sort(rows[np.unique(pairs, return_index=True)[1]])
    rows = rows[np.argsort(entities[rows], kind="stable")]
    may_show = np.repeat(np.array([names.rank < Rank.ALIAS for _, names in sources], bool), sizes)
    shown = (np.diff(entities[rows], prepend=-1) > 0) & may_show[rows]
    return entities[rows], distinct.take(codes[rows]), shown


def _find_values(ids: pa.Array, is_thing: Mask, named: Mask) -> Mask:
    """Numbers, dates and descriptions about which nothing is said."""
    found = ~is_thing & ~named
    found[found] = is_value(ids.filter(found))
    if found.any() and not named.any() and 2 * matches(ids.filter(is_thing), NUMBER).sum() > is_thing.sum():
        found &= ~matches(ids, "^[0-9]+$")  # This graph numbers its entities.
    return found


def _derive_names(ids: pa.Array, others_named: bool) -> pa.Array:
    """An id that says nothing is its own name only in a graph with no better ones."""
    opaque = matches(ids, f"{MACHINE_ID}|{SERIAL}" if others_named else MACHINE_ID)
    fallback = repeated("", len(ids)) if others_named else ids
    return pc.replace_with_mask(fallback, ~opaque, names_from_ids(ids.filter(~opaque)))


def _relation_names(parts: Sequence[Part], relations: list[str]) -> list[list[str]]:
    given = defaultdict(list)
    for part in parts:
        for relation, wording in part.wordings:
            given[relation].append(wording)
    return [list(dict.fromkeys(given[relation])) or [relation_wording(relation)] for relation in relations]
