"""What one source adds to a graph, before its ids meet those of the other sources."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
import pyarrow as pa

from kbqa_data.graph import Facts
from kbqa_data.report import FileReport
from kbqa_data.texts import Mask, Positions, Texts, encode, joined, repeated, side_by_side, texts


class Rank(IntEnum):
    """Of an entity's names, the first of the lowest rank is shown."""

    NAMES_FILE = 0
    LABEL = 1
    NAME = 2
    OTHER_LABEL = 3
    CELL = 4
    ALIAS = 5


@dataclass(frozen=True)
class Names:
    ids: Texts
    texts: Texts
    rank: Rank
    lines: Positions | None = None
    """Set for a names file, which names the entities of other sources and adds none."""


@dataclass(frozen=True)
class Triples:
    heads: Texts
    relation: str
    tails: Texts
    lines: Positions | None = None


@dataclass
class Part:
    report: FileReport
    ids: pa.Array = field(default_factory=texts)
    relations: pa.Array = field(default_factory=texts)
    facts: Facts = field(default_factory=lambda: np.empty((0, 3), np.int32))
    """Positions in `ids` and `relations`."""
    lines: Positions | None = None
    """The line of each fact."""
    things: list[Texts] = field(default_factory=list)
    """Ids known to be entities, whether or not they have facts."""
    literals: list[Names] = field(default_factory=list)
    names: list[Names] = field(default_factory=list)
    wordings: list[tuple[str, str]] = field(default_factory=list)
    split: str | None = None
    negative: bool = False

    def set_facts(
        self, heads: Texts, relations: Texts, tails: Texts, rows: Positions, lines: Positions | None = None
    ) -> None:
        """Tail `i` belongs to the head, relation and line of row `rows[i]`."""
        self.ids, entities = encode(joined([heads, tails]))
        self.relations, kinds = encode(relations)
        self.facts = np.column_stack([entities[rows], kinds[rows], entities[len(heads) :]])
        self.lines = None if lines is None else lines[rows]

    def set_triples(self, batches: Sequence[Triples]) -> None:
        if not batches:
            return
        heads, tails = joined(batch.heads for batch in batches), joined(batch.tails for batch in batches)
        relations = joined(repeated(batch.relation, len(batch.heads)) for batch in batches)
        lines = [batch.lines for batch in batches if batch.lines is not None]
        self.set_facts(
            heads, relations, tails, np.arange(len(heads)), np.concatenate(lines) if lines else None
        )

    def add_reverses(self, chosen: Mask) -> None:
        chosen = chosen & (self.facts[:, 0] != self.facts[:, 2])
        self.facts = np.concatenate([self.facts, self.facts[chosen, ::-1]])
        self.lines = None if self.lines is None else np.concatenate([self.lines, self.lines[chosen]])

    def add_literals(self, values: Texts) -> Texts:
        """Their ids, which stand in quotes so that the year 1984 never meets the film."""
        ids = side_by_side('"', values, '"')
        self.literals.append(Names(ids, values, Rank.LABEL))
        return ids
