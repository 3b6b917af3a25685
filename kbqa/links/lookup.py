"""Find the entity or relation that a person means by an id or a name."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz import fuzz, process, utils

from kbqa.limits import LONGEST_QUESTION
from kbqa.words import fold
from kbqa_data.errors import KbqaError
from kbqa_data.graph import Graph

SHORTLIST = 100
SHOWN = 5


class Lookup:
    """`names[i]` names the thing at position `owners[i]` of `ids`."""

    def __init__(self, kind: str, ids: pa.Array, names: pa.Array, owners: np.ndarray) -> None:
        self._kind, self._ids, self._names, self._owners = kind, ids, names, owners

    @classmethod
    def of_entities(cls, graph: Graph) -> "Lookup":
        names = pa.concat_arrays([graph.entity_names, graph.alias_names])
        return cls(
            "entity", graph.entity_ids, names, np.append(np.arange(graph.entity_count), graph.alias_entities)
        )

    @classmethod
    def of_relations(cls, graph: Graph) -> "Lookup":
        names = pa.array([name for wordings in graph.relation_names for name in wordings], pa.large_string())
        owners = np.arange(graph.relation_count).repeat([len(wordings) for wordings in graph.relation_names])
        return cls("relation", pa.array(graph.relation_ids, pa.large_string()), names, owners)

    @cached_property
    def _spellings(self) -> list[str]:
        return self._names.to_pylist() + self._ids.to_pylist()

    def find(self, text: str) -> int:
        """An id wins, then a name as written, then one that differs in case, accents or punctuation."""
        if not text.strip() or len(text) > LONGEST_QUESTION:
            raise KbqaError(f"Give the {self._kind}'s name or id, in 1 to {LONGEST_QUESTION} characters.")
        text = text.encode(errors="replace").decode()
        if (position := pc.index(self._ids, text).as_py()) >= 0:
            return position
        meant = self._owners[pc.indices_nonzero(pc.equal(self._names, text)).to_numpy()].tolist()
        meant = list(dict.fromkeys(meant or self._loosely(text)))
        if len(meant) > 1:
            ids = ", ".join(self._ids.take(meant[:SHOWN]).to_pylist()) + ", ..." * (len(meant) > SHOWN)
            raise KbqaError(f"{text!r} names more than one {self._kind}. Give one of these ids: {ids}")
        return meant[0]

    def _loosely(self, text: str) -> list[int]:
        near = process.extract(
            text, self._spellings, scorer=fuzz.ratio, processor=utils.default_process, limit=SHORTLIST
        )
        owners = np.append(self._owners, np.arange(len(self._ids)))
        folded = fold(text)
        if folded and (
            same := [int(owners[index]) for spelling, _, index in near if fold(spelling) == folded]
        ):
            return same
        distinct = list(dict.fromkeys(spelling for spelling, _, _ in near if spelling))
        nearest = process.extract(text, distinct, processor=utils.default_process, limit=SHOWN)
        suggestions = ", ".join(repr(spelling) for spelling, _, _ in nearest)
        raise KbqaError(f"The graph has no {self._kind} {text!r}. The nearest are: {suggestions}.")
