"""Entities by the hash of a folded name."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kbqa.ragged import Ints, best_of_each, matches, stack, take
from kbqa.store.facts import FactIndex
from kbqa.store.spelling import SpellingIndex
from kbqa.store.variants import Form, count_qualifiers, variants
from kbqa.words import fold, name_key
from kbqa_data.progress import progress

CROWD = 32
"""A name lists this many of its bearers. The rest are found by name and relation together."""
_BEARERS_PER_RELATION = 4
LONGEST_NAME = 300


@dataclass(frozen=True)
class NameIndex:
    """A row for each (spelling, entity), sorted by key."""

    key: Ints
    entity: Ints
    form: Ints
    namesakes: Ints
    """How many entities bear this spelling."""

    def find(self, keys: Ints) -> tuple[Ints, "NameIndex"]:
        """The rows under `keys`, preceded by the index of the key that found each."""
        owners, rows = matches(self.key, keys)
        return owners, take(self, rows)


def crowd_keys(keys: Ints, relations: Ints) -> Ints:
    """Where the bearers of a crowded name that have a given relation are listed."""
    return keys + (relations + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)


def index_names(
    entities: Ints, names: list[str], forms: Ints, facts: FactIndex, degrees: Ints
) -> tuple[NameIndex, SpellingIndex]:
    """Index `names[i]`, and its shorter forms, as spellings of `entities[i]`."""
    qualifiers = count_qualifiers(names)
    sources, spelling_forms, spellings = [], [], []
    for source, (name, given) in enumerate(
        progress("Indexing names", zip(names, forms.tolist(), strict=True), total=len(names))
    ):
        if not name or len(name) > LONGEST_NAME:
            continue
        for spelling, form in ((name, given), *variants(name, qualifiers)):
            if folded := fold(spelling):
                sources.append(source)
                spelling_forms.append(form)
                spellings.append(folded)
    keys = np.fromiter(map(name_key, spellings), np.uint64, len(spellings))
    rows = NameIndex(
        keys,
        entities[sources].astype(np.int32),
        np.array(spelling_forms, np.int8),
        np.zeros(len(keys), np.int32),
    )

    whole = np.flatnonzero(rows.form < Form.SHORTENED)
    distinct = whole[np.unique(keys[whole], return_index=True)[1]]
    spelling = SpellingIndex.build(pa.array(spellings, pa.large_string()).take(distinct))
    return _thin_crowds(_without_repeats(rows), facts, degrees), spelling


def _without_repeats(rows: NameIndex) -> NameIndex:
    rows = take(rows, np.lexsort((rows.form, rows.entity, rows.key)))
    fresh = np.ones(len(rows.key), bool)
    fresh[1:] = (rows.key[1:] != rows.key[:-1]) | (rows.entity[1:] != rows.entity[:-1])
    rows = take(rows, fresh)
    sizes = np.unique(rows.key, return_counts=True)[1]
    return NameIndex(rows.key, rows.entity, rows.form, sizes.repeat(sizes).astype(np.int32))


def _thin_crowds(rows: NameIndex, facts: FactIndex, degrees: Ints) -> NameIndex:
    """Bound the rows under any key, so that a name shared by thousands is as quick to find as any other."""

    def most_prominent(table: NameIndex, limit: int) -> NameIndex:
        prominence = degrees[table.entity].astype(np.int64) - (table.form.astype(np.int64) << 32)
        return take(table, best_of_each(table.key, prominence, limit))

    crowded = take(rows, rows.namesakes > CROWD)
    pairs = facts.pairs_of(crowded.entity)
    crowded = take(crowded, pairs.owner)
    by_relation = NameIndex(
        crowd_keys(crowded.key, pairs.relation), crowded.entity, crowded.form, crowded.namesakes
    )
    rows = stack(most_prominent(rows, CROWD), most_prominent(by_relation, _BEARERS_PER_RELATION))
    return take(rows, np.argsort(rows.key, kind="stable"))
