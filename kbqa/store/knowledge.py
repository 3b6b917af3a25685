"""Look-ups in a model's graph: the built indexes, with the changes laid over them."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kbqa.ragged import Ints, contains, stack, take
from kbqa.store.changes import Changes
from kbqa.store.facts import FactIndex, Pairs, link_keys, pack, unpack
from kbqa.store.names import NameIndex, index_names
from kbqa.store.schema import Schema
from kbqa.store.spelling import SpellingIndex
from kbqa.store.variants import Form
from kbqa_data.columns import load_columns, save_columns
from kbqa_data.graph import Graph

_LONGEST_VALUE_AS_NAME = 60
_NO_OBJECTS = np.zeros(0, np.int32)


@dataclass(frozen=True)
class Indexes:
    facts: FactIndex
    names: NameIndex
    spelling: SpellingIndex

    def save(self, folder: Path) -> None:
        for name, index in vars(self).items():
            save_columns(index, folder / name)

    @classmethod
    def load(cls, folder: Path) -> "Indexes":
        return cls(
            load_columns(FactIndex, folder / "facts"),
            load_columns(NameIndex, folder / "names"),
            load_columns(SpellingIndex, folder / "spelling"),
        )


@dataclass(frozen=True)
class Segment:
    """`indexes.facts` lists the whole of each changed (subject, relation), and overrides the build's list."""

    changes: Changes
    indexes: Indexes

    def save(self, folder: Path) -> None:
        save_columns(self.changes, folder / "changes")
        self.indexes.save(folder)

    @classmethod
    def load(cls, folder: Path) -> "Segment":
        return cls(load_columns(Changes, folder / "changes"), Indexes.load(folder))


class Appended:
    """Two arrays that index as one, so that a memory map can grow without being copied."""

    def __init__(self, built: np.ndarray, added: np.ndarray) -> None:
        self._built, self._added = built, added

    def __getitem__(self, rows: Ints) -> np.ndarray:
        if not len(self._added):
            return self._built[rows]
        values = self._built[rows.clip(max=len(self._built) - 1)]
        added = rows >= len(self._built)
        values[added] = self._added[rows[added] - len(self._built)]
        return values

    def whole(self) -> np.ndarray:
        return np.concatenate([self._built, self._added]) if len(self._added) else self._built


def index_graph(graph: Graph, folder: Path) -> None:
    """Write the graph and its indexes for `Knowledge.load`."""
    degrees = np.bincount(graph.facts[:, [0, 2]].ravel(), minlength=graph.entity_count)
    facts = FactIndex.build(graph.facts, degrees)
    save_columns(Schema.build(graph, facts), folder / "schema")
    names = graph.entity_names.to_pylist()
    for literal in np.flatnonzero(graph.is_literal).tolist():
        if len(names[literal]) > _LONGEST_VALUE_AS_NAME:
            names[literal] = ""
    entities = np.concatenate([np.arange(graph.entity_count), graph.alias_entities])
    forms = np.where(np.arange(len(entities)) < graph.entity_count, Form.NAME, Form.ALIAS)
    Indexes(facts, *index_names(entities, names + graph.alias_names.to_pylist(), forms, facts, degrees)).save(
        folder
    )
    save_columns(graph, folder / "graph")
    np.save(folder / "degrees.npy", degrees)


class Knowledge:
    def __init__(
        self, built: Graph, degrees: Ints, schema: Schema, indexes: Indexes, segment: Segment | None
    ) -> None:
        self.built, self.indexes, self.segment = built, indexes, segment
        self.changes = changes = segment.changes if segment else Changes()
        self.schema = schema.with_relations(2 * len(changes.relation_ids)) if changes.relation_ids else schema
        self.relation_ids = built.relation_ids + changes.relation_ids
        self.relation_names = built.relation_names + changes.relation_names
        self.entity_count = built.entity_count + len(changes.entity_ids)
        self.degrees = Appended(degrees, changes.degrees)
        self.is_literal = Appended(built.is_literal, changes.is_literal)
        self.layers = [indexes, segment.indexes] if segment else [indexes]
        self._changed_names = dict(changes.names)
        self._renamed = np.array(sorted(self._changed_names), np.int64)

    @classmethod
    def load(cls, folder: Path, segment: Path | None = None) -> "Knowledge":
        return cls(
            load_columns(Graph, folder / "graph"),
            np.asarray(np.load(folder / "degrees.npy", mmap_mode="r")),
            load_columns(Schema, folder / "schema"),
            Indexes.load(folder),
            Segment.load(segment) if segment else None,
        )

    def entity_id(self, entity: int) -> str:
        added = entity - self.built.entity_count
        return self.changes.entity_ids[added] if added >= 0 else self.built.entity_ids[entity].as_py()

    def name(self, entity: int) -> str:
        """The name to show; empty where there is none."""
        names = self._changed_names.get(entity)
        if names is None:
            return self.built.entity_names[entity].as_py()
        return names[0] if names else ""

    def entities_with_ids(self, ids: list[str] | pa.Array) -> Ints:
        """The position of each id, or -1."""
        import pyarrow.compute as pc  # Slow to import, and not needed to answer a question.

        wanted = pa.array(ids, pa.large_string())
        known = pa.chunked_array(
            [self.built.entity_ids, pa.array(self.changes.entity_ids, pa.large_string())]
        )
        # Hashing the few wanted ids is far cheaper than hashing all the known ones.
        present = np.flatnonzero(pc.is_in(known, wanted).to_numpy())
        return np.append(present, -1)[pc.index_in(wanted, known.take(present)).fill_null(-1).to_numpy()]

    def named(self, keys: Ints) -> tuple[Ints, NameIndex]:
        """The entities under some name keys, preceded by the index of the key that found each."""
        owners, rows = self.indexes.names.find(keys)
        if self.segment is None:
            return owners, rows
        current = ~contains(self._renamed, rows.entity)
        added_owners, added_rows = self.segment.indexes.names.find(keys)
        return np.concatenate([owners[current], added_owners]), stack(take(rows, current), added_rows)

    def pairs_of(self, subjects: Ints) -> Pairs:
        pairs = self.indexes.facts.pairs_of(subjects)
        if self.segment is None:
            return pairs
        changed = self.segment.indexes.facts
        current = ~contains(changed.keys, pack(subjects[pairs.owner], pairs.relation))
        pairs = stack(take(pairs, current), changed.pairs_of(subjects))
        order = pack(pairs.owner, pairs.relation).argsort()
        return take(pairs, order[pairs.size[order] > 0])

    def objects_of(self, subject: int, relation: int) -> Ints:
        for layer in reversed(self.layers):
            objects = layer.facts.objects_of(subject, relation)
            if objects is not None:
                return objects
        return _NO_OBJECTS

    def neighbours(self, subjects: Ints, relation: int | None, most: int) -> tuple[Ints, Ints, Ints]:
        """Up to `most` objects for one relation, or for each, of some subjects: owners, objects and pair sizes."""
        owners, relations, objects, sizes = self.indexes.facts.neighbours(subjects, relation, most)
        if self.segment is None:
            return owners, objects, sizes
        changed = self.segment.indexes.facts
        current = ~contains(changed.keys, pack(subjects[owners], relations))
        added = changed.neighbours(subjects, relation, most)
        return (
            np.append(owners[current], added[0]),
            np.append(objects[current], added[2]),
            np.append(sizes[current], added[3]),
        )

    def are_linked(self, some: Ints, others: Ints) -> NDArray[np.bool_]:
        """Whether a fact joins each pair, or did so at the build."""
        keys = link_keys(some, others)
        return reduce(or_, (contains(layer.facts.links, keys) for layer in self.layers))

    @cached_property
    def graph(self) -> Graph:
        """The whole graph as it stands now. With changes, this copies it."""
        if self.segment is None:
            return self.built
        built, changed = self.built, self.segment.indexes.facts
        keys, tails = changed.rows()
        heads, relations = unpack(keys)
        added = np.stack([heads, relations // 2, tails], axis=1)[relations % 2 == 0].astype(np.int32)
        current = ~contains(changed.keys, pack(built.facts[:, 0], 2 * built.facts[:, 1]))
        names = built.entity_names.to_pylist() + [""] * len(self.changes.entity_ids)
        for entity in self._changed_names:
            names[entity] = self.name(entity)
        kept = ~contains(self._renamed, built.alias_entities)
        aliases = [(entity, alias) for entity, given in self._changed_names.items() for alias in given[1:]]
        return replace(
            built,
            entity_ids=_extended(built.entity_ids, self.changes.entity_ids),
            entity_names=pa.array(names, pa.large_string()),
            is_literal=np.concatenate([built.is_literal, self.changes.is_literal]),
            alias_entities=np.append(built.alias_entities[kept], [entity for entity, _ in aliases]).astype(
                np.int32
            ),
            alias_names=_extended(built.alias_names.filter(kept), [alias for _, alias in aliases]),
            relation_ids=self.relation_ids,
            relation_names=self.relation_names,
            facts=np.concatenate([built.facts[current], added]),
        )


def _extended(column: pa.Array, more: list[str]) -> pa.Array:
    return pa.concat_arrays([column, pa.array(more, pa.large_string())])
