"""Changes to a model's graph while they are being made."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from kbqa.ragged import Ints
from kbqa.store.facts import FactIndex, link_keys, pack, unpack
from kbqa.store.knowledge import Indexes, Knowledge, Segment
from kbqa.store.names import index_names
from kbqa.store.variants import Form
from kbqa.words import fold, name_key
from kbqa_data import Dataset
from kbqa_data.errors import KbqaError


class Draft:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        changes = knowledge.changes
        self._entity_ids, self._is_literal = list(changes.entity_ids), changes.is_literal.tolist()
        self._relation_ids, self._relation_names = list(changes.relation_ids), list(changes.relation_names)
        self._names = {entity: list(names) for entity, names in changes.names}
        self._removed = set(changes.removed_entities.tolist())
        self._lists: dict[tuple[int, int], dict[int, None]] = {}
        """The objects of each changed (subject, directed relation), in order."""
        if knowledge.segment:
            for pair in zip(
                *(part.tolist() for part in unpack(knowledge.segment.indexes.facts.keys)), strict=True
            ):
                self._objects(*pair)
        self._positions: Ints = np.zeros(0, np.int64)
        self.new_entities: list[int] = []
        self.new_relations = 0

    def locate(self, dataset: Dataset, create: bool) -> Ints:
        """The data set's facts in the model's numbering. What the model lacks is created, or else is -1."""
        graph = dataset.graph
        self._positions = positions = self._knowledge.entities_with_ids(graph.entity_ids)
        # A value's id is bare text in a file of triples, and is in quotes in RDF and plain tables.
        values = np.flatnonzero((positions < 0) & graph.is_literal)
        for form in ("{}", '"{}"'):
            found = self._knowledge.entities_with_ids(
                list(map(form.format, graph.entity_names.take(values).to_pylist()))
            )
            is_value = (found >= 0) & self._knowledge.is_literal[found.clip(0)]
            positions[values[is_value]] = found[is_value]
        for entity in np.flatnonzero((positions < 0) & ~dataset.named & ~graph.is_literal).tolist():
            positions[entity] = self._bearer(graph.entity_ids[entity].as_py())
        for entity in (
            np.flatnonzero((positions < 0) | np.isin(positions, list(self._removed))).tolist()
            if create
            else []
        ):
            if positions[entity] < 0:
                positions[entity] = self._knowledge.built.entity_count + len(self._entity_ids)
                self._entity_ids.append(graph.entity_ids[entity].as_py())
                self._is_literal.append(bool(graph.is_literal[entity]))
                self.new_entities.append(int(positions[entity]))
            self._removed.discard(positions[entity])
            self._names[int(positions[entity])] = [
                name for name in [graph.entity_names[entity].as_py()] if name
            ]
        relations = np.array(
            [
                self._relation(*each, create)
                for each in zip(graph.relation_ids, graph.relation_names, strict=True)
            ],
            np.int64,
        )
        return np.column_stack(
            [positions[graph.facts[:, 0]], relations[graph.facts[:, 1]], positions[graph.facts[:, 2]]]
        )

    def _bearer(self, name: str) -> int:
        """People write a name where the graph has an id; making a second entity of it would split its facts."""
        rows = self._knowledge.named(np.array([name_key(fold(name))], np.uint64))[1]
        bearers = [
            entity
            for entity in rows.entity.tolist()
            if self._knowledge.name(entity).casefold() == name.casefold()
        ]
        if len(bearers) > 1:
            ids = ", ".join(map(self._knowledge.entity_id, bearers[:5]))
            raise KbqaError(f"{name!r} is the name of several entities. Write one of their ids: {ids}.")
        return bearers[0] if bearers else -1

    def _relation(self, relation_id: str, wordings: list[str], create: bool) -> int:
        built = self._knowledge.built
        ids, names = built.relation_ids + self._relation_ids, built.relation_names + self._relation_names
        if relation_id in ids:
            return ids.index(relation_id)
        alike = [number for number, own in enumerate(names) if fold(relation_id) in map(fold, own)]
        if len(alike) == 1 or not create:
            return alike[0] if len(alike) == 1 else -1
        self._relation_ids.append(relation_id)
        self._relation_names.append(wordings)
        self.new_relations += 1
        return len(ids)

    def _objects(self, subject: int, relation: int) -> dict[int, None]:
        if (subject, relation) not in self._lists:
            self._lists[subject, relation] = dict.fromkeys(
                self._knowledge.objects_of(subject, relation).tolist()
            )
        return self._lists[subject, relation]

    def set_facts(self, facts: Ints, present: bool) -> int:
        """Returns how many were not already so."""
        changed = 0
        for head, relation, tail in facts.tolist():
            tails, heads = self._objects(head, 2 * relation), self._objects(tail, 2 * relation + 1)
            if (tail in tails) == present:
                continue
            changed += 1
            if present:
                tails[tail] = heads[head] = None
            else:
                del tails[tail], heads[head]
        return changed

    def remove_entities(self, ids: list[str]) -> int:
        """Returns how many facts went with them."""
        removed = 0
        for given, found in dict(
            zip(ids, self._knowledge.entities_with_ids(ids).tolist(), strict=True)
        ).items():
            entity = found if found >= 0 else self._bearer(given)
            if entity < 0 or entity in self._removed:
                raise KbqaError(f"The graph has no entity {given!r}. Give its id or its whole name.")
            for directed in self._knowledge.pairs_of(np.array([entity])).relation.tolist():
                facts = np.array(
                    [(entity, directed // 2, other) for other in self._objects(entity, directed)], np.int64
                ).reshape(-1, 3)
                removed += self.set_facts(facts[:, ::-1] if directed % 2 else facts, present=False)
            self._names[entity] = []
            self._removed.add(entity)
        return removed

    def _given_names(self, dataset: Dataset) -> dict[int, tuple[list[str], list[str]]]:
        """For each entity that the data set names: its present names, and the given ones."""
        graph, built, given = dataset.graph, self._knowledge.built, defaultdict(list)
        named = np.flatnonzero(dataset.named & ~graph.is_literal)
        entities = self._positions[np.concatenate([named, graph.alias_entities])].tolist()
        for entity, name in zip(
            entities, graph.entity_names.take(named).to_pylist() + graph.alias_names.to_pylist(), strict=True
        ):
            if entity >= 0 and name:
                given[entity].append(name)
        present = {entity: self._names.get(entity) for entity in given}
        as_built = {
            entity: [self._knowledge.name(entity)] for entity, names in present.items() if names is None
        }
        rows = np.flatnonzero(np.isin(built.alias_entities, list(as_built)))
        for entity, alias in zip(
            built.alias_entities[rows].tolist(), built.alias_names.take(rows).to_pylist(), strict=True
        ):
            as_built[entity].append(alias)
        return {
            entity: (list(filter(None, as_built.get(entity) or present[entity] or [])), names)
            for entity, names in given.items()
        }

    def add_names(self, dataset: Dataset) -> int:
        """An entity keeps the name that it is shown by, and gains aliases."""
        added = 0
        for entity, (present, given) in self._given_names(dataset).items():
            if fresh := [name for name in dict.fromkeys(given) if name not in present]:
                self._names[entity] = present + fresh
                added += len(fresh)
        return added

    def remove_names(self, dataset: Dataset) -> int:
        removed = 0
        for entity, (present, given) in self._given_names(dataset).items():
            self._names[entity] = [
                name for name in present if name.casefold() not in map(str.casefold, given)
            ]
            removed += len(present) - len(self._names[entity])
        return removed

    def segment(self) -> Segment:
        """Its new entities and relations have no vectors yet."""
        pairs = sorted(self._lists)
        subjects, relations = np.array(pairs, np.int64).reshape(-1, 2).T
        sizes = np.array([len(self._lists[pair]) for pair in pairs], np.int64)
        objects = np.array([entity for pair in pairs for entity in self._lists[pair]], np.int32)
        links = np.sort(link_keys(subjects.repeat(sizes), objects))
        facts = FactIndex(pack(subjects, relations), np.append(0, sizes.cumsum()), objects, links)

        built = self._knowledge.built.entity_count
        degrees = np.bincount(subjects, sizes, built + len(self._entity_ids)).astype(np.int64)
        rows = [
            (entity, Form.ALIAS if place else Form.NAME, name)
            for entity, names in self._names.items()
            for place, name in enumerate(names)
        ]
        entities, forms = np.array([row[:2] for row in rows], np.int64).reshape(-1, 2).T
        changes = replace(
            self._knowledge.changes,
            entity_ids=self._entity_ids,
            is_literal=np.array(self._is_literal, bool),
            degrees=degrees[built:],
            relation_ids=self._relation_ids,
            relation_names=self._relation_names,
            names=list(self._names.items()),
            removed_entities=np.array(sorted(self._removed), np.int64),
        )
        return Segment(
            changes, Indexes(facts, *index_names(entities, [row[2] for row in rows], forms, facts, degrees))
        )
