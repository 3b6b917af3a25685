"""Add to a model's graph and remove from it, without a rebuild."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

import numpy as np

from kbqa.model import Model, load, model_folder
from kbqa.newcomers import with_vectors
from kbqa.store.draft import Draft
from kbqa_data import Dataset, read_dataset
from kbqa_data.errors import KbqaError
from kbqa_data.options import DEFAULT_OPTIONS, ReadOptions


def add(
    model: str | PathLike[str], graphs: Any = (), *, options: ReadOptions = DEFAULT_OPTIONS
) -> dict[str, int]:
    """Add the facts in `graphs` and the names in `options.names`, all or nothing. Returns what was new."""
    dataset = _read(graphs, options)

    def change(draft: Draft) -> dict[str, int]:
        facts = draft.locate(dataset, create=True)
        return {
            "facts": draft.set_facts(facts, present=True),
            "entities": len(draft.new_entities),
            "relations": draft.new_relations,
            "names": draft.add_names(dataset),
        }

    return _edit(model, change)


def remove(
    model: str | PathLike[str],
    graphs: Any = (),
    *,
    entities: Sequence[str] = (),
    options: ReadOptions = DEFAULT_OPTIONS,
) -> dict[str, int]:
    """Remove the facts in `graphs`, the names in `options.names`, and `entities` with all their facts."""
    entities = [entities] if isinstance(entities, str) else list(entities)
    dataset = None if entities and _is_nothing(graphs, options) else _read(graphs, options)

    def change(draft: Draft) -> dict[str, int]:
        counts = {"facts": 0, "entities": len(set(entities)), "names": 0, "facts_not_found": 0}
        if dataset:
            facts = draft.locate(dataset, create=False)
            counts["facts"] = draft.set_facts(facts[(facts >= 0).all(axis=1)], present=False)
            counts["facts_not_found"] = len(facts) - counts["facts"]
            # Labels that merely came with the facts may be in use by others.
            if options.names or not len(facts):
                counts["names"] = draft.remove_names(dataset)
        counts["facts"] += draft.remove_entities(entities)
        return counts

    return _edit(model, change)


def _is_nothing(graphs: Any, options: ReadOptions) -> bool:
    return isinstance(graphs, list | tuple) and not graphs and not options.names


def _read(graphs: Any, options: ReadOptions) -> Dataset:
    if _is_nothing(graphs, options):
        raise KbqaError("There is nothing to change. Give a file of facts, or --names.")
    return read_dataset(graphs, options, allow_empty=True)


def _edit(path: str | PathLike[str], change: Callable[[Draft], dict[str, int]]) -> dict[str, int]:
    folder = model_folder(path)
    folder.read()
    with folder.writing() as writer:
        model: Model = load(path)  # Under the lock, so that no other edit is lost.
        draft = Draft(model.knowledge)
        counts = change(draft)
        part = writer.new_part()
        segment = draft.segment()
        with_vectors(model, segment, np.array(draft.new_entities, np.int64)).save(part)
        writer.publish(model.manifest.parts | {"changes": part}, model.manifest.details)
    return counts
