"""What one source adds to a graph, before its ids meet those of the other sources."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
import pyarrow as pa

from kbqa_data.graph import Facts
from kbqa_data.report import FileReport
from kbqa_data.texts import Positions, Texts, encode, joined, side_by_side, texts


class Rank(IntEnum):
    """Of an entity's names, the first of the lowest rank is shown."""

    NAMES_FILE = 0
    LABEL = 1
    OTHER_LABEL = 2
    CELL = 3
    ALIAS = 4


@dataclass(frozen=True)
class Names:
    ids: Texts
    texts: Texts
    rank: Rank
    lines: Positions | None = None
    """Set for a names file, which names the entities of other sources and adds none."""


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

    def set_triples(self, triples: Sequence[tuple[Texts, Texts, Texts, Positions]]) -> None:
        """From batches of heads, relations, tails and lines."""
        if triples:
            heads, relations, tails, lines = zip(*triples, strict=True)
            numbers = np.concatenate(lines)
            self.set_facts(joined(heads), joined(relations), joined(tails), np.arange(len(numbers)), numbers)

    def add_literals(self, values: Texts) -> Texts:
        """Their ids, which stand in quotes so that the year 1984 never meets the film."""
        ids = side_by_side('"', values, '"')
        self.literals.append(Names(ids, values, Rank.LABEL))
        return ids
