"""A seeded graph of FB2M's size and file format, grown around a real SimpleQuestions folder.

The real entities keep their names and outgoing facts, so the real questions can still be asked. All else is
made up: the graph measures time and memory, not accuracy.
"""

import json
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from kbqa_data.dataset import read_dataset
from kbqa_data.errors import KbqaError
from kbqa_data.files import plain_name, read_bytes
from kbqa_data.graph import Graph
from kbqa_data.progress import progress
from kbqa_data.texts import (
    TEXT,
    Positions,
    Texts,
    as_bytes,
    filled,
    joined,
    matches,
    repeated,
    side_by_side,
    texts,
)
from kbqa_data.wording import FREEBASE

ENTITIES, RELATIONS, FACTS, NAMES = 2_150_000, 6_701, 14_200_000, 4_000_000
HUB_FACTS, NAMESAKES = 100_000, 5_000
"""Reached at a tenth of the full size."""
ROWS_PER_FACT = 0.75
COPIED_NAMES = 0.1
SUMMARY = "synthetic.json"
ROWS_PER_WRITE = 500_000


def write_synthetic(
    base_folder: Path | str, out: Path | str, scale: float = 1.0, seed: int = 0
) -> dict[str, Any]:
    """Write the folder and return its summary, which names the most shared name and the largest subject."""
    out, base, random = Path(out), read_dataset(base_folder).graph, np.random.default_rng(seed)
    if out.exists() and any(out.iterdir()) and not (out / SUMMARY).exists():
        raise KbqaError(f"{out} is not empty. Choose a new folder for the synthetic graph.")
    entity_count, fact_count = round(ENTITIES * scale), round(FACTS * scale)
    hub_facts, namesakes = (round(full * min(1, 10 * scale)) for full in (HUB_FACTS, NAMESAKES))
    made = np.arange(base.entity_count, entity_count)
    if len(made) <= namesakes or fact_count - len(base.facts) - hub_facts < 3 * len(made):
        raise KbqaError(f"A scale of {scale} leaves no room around {base_folder}. Choose a larger one.")
    words = pc.utf8_split_whitespace(base.entity_names).flatten()
    words = words.filter(matches(words, r"^\pL+$"))
    relations = base.relation_ids + _relation_ids(base, words, min(RELATIONS, len(made)), random)
    shape = (entity_count, len(relations), entity_count)

    hub, twins = made[0], made[1 : 1 + namesakes]
    hub_relation = np.bincount(base.facts[:, 1]).argmax()
    pairs = np.unique(base.facts[:, :2], axis=0)
    twin_relation = np.bincount(pairs[:, 1]).argmax()
    room = fact_count - len(base.facts) - hub_facts
    rows = _subjects_and_relations(
        pairs, made[1:], len(relations), int(ROWS_PER_FACT * room) - namesakes, random
    )
    rows = np.union1d(rows, twins * len(relations) + twin_relation)
    hub_tails = random.choice(entity_count, hub_facts, replace=False)
    keys = [
        np.ravel_multi_index(tuple(base.facts.T), shape),
        np.ravel_multi_index((hub, hub_relation, hub_tails), shape),
        _facts(rows, room, shape, random),
    ]

    ids = pa.concat_arrays([base.entity_ids, side_by_side(f"{FREEBASE}m/1", pa.array(made).cast(TEXT))])
    hub_name, twin_name = _rare_names(words, random)
    name_count = max(
        round(NAMES * scale) - int(filled(base.entity_names).sum()) - len(base.alias_names), len(made)
    )
    owners = np.concatenate([made, random.choice(made, name_count - len(made))])
    invented = _names(base, words, name_count - 1 - namesakes, random)
    named = np.flatnonzero(filled(base.entity_names))
    owners = np.concatenate([named, base.alias_entities, owners])
    names = joined(
        [
            base.entity_names.take(named),
            base.alias_names,
            texts([hub_name]),
            repeated(twin_name, namesakes),
            invented,
        ]
    )

    summary = {
        "scale": scale,
        "seed": seed,
        "entities": entity_count,
        "relations": len(relations),
        "facts": fact_count,
        "names": len(names),
        "shared_name": {"name": twin_name, "entities": namesakes, "relation": relations[twin_relation]},
        "hub": {
            "id": ids[hub].as_py(),
            "name": hub_name,
            "facts": hub_facts,
            "relation": relations[hub_relation],
        },
    }
    out.mkdir(parents=True, exist_ok=True)
    (out / SUMMARY).write_text(json.dumps(summary, indent=1), encoding="utf-8")
    _write_graph(out / "graph.txt", np.sort(np.concatenate(keys)), ids, texts(relations))
    with (out / "names.tsv").open("wb") as file:
        order = np.argsort(owners, kind="stable")
        _write_lines(file, side_by_side(ids.take(owners[order]), "\t", names.combine_chunks().take(order)))
    for pattern in ("annotated_fb_data_*", "relation_pools_*"):
        for path in Path(base_folder).glob(pattern):
            (out / plain_name(path)).write_bytes(read_bytes(path))
    return summary


def _skewed(count: int, size: int, random: Generator) -> Positions:
    """Draws below `count`, each about as likely as one over its rank."""
    return np.power(count + 1.0, random.random(size)).astype(np.int64) - 1


def _relation_ids(base: Graph, words: pa.Array, total: int, random: Generator) -> list[str]:
    """Real relations again under made-up domains, as Freebase's user bases have them."""
    count = max(0, total - base.relation_count)
    domains = words.take(random.integers(len(words), size=count)).to_pylist()
    models = (base.relation_ids[i].split("/")[-2:] for i in random.integers(base.relation_count, size=count))
    return [
        f"{FREEBASE}base/{domain.lower()}{number}/{'/'.join(model)}"
        for number, (domain, model) in enumerate(zip(domains, models, strict=True))
    ]


def _subjects_and_relations(
    pairs: Positions, made: Positions, relation_count: int, most: int, random: Generator
) -> Positions:
    """Keys `subject * relation_count + relation`. Each subject has the relations of some real one."""
    _, starts, sizes = np.unique(pairs[:, 0], return_index=True, return_counts=True)
    weights = np.sqrt(sizes)
    models = random.choice(len(sizes), len(made), p=weights / weights.sum())
    counts = sizes[models]
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    copied = np.repeat(made, counts) * relation_count + pairs[np.repeat(starts[models], counts) + within, 1]
    new = np.arange(pairs[:, 1].max() + 1, relation_count)
    uses = np.append(new, new[_skewed(len(new), len(made) // 10, random)]) if len(new) else new
    needed = np.append(copied[within == 0], random.choice(made, len(uses)) * relation_count + uses)
    return np.append(needed, random.permutation(copied[within > 0])[: max(0, most - len(needed))])


def _facts(rows: Positions, count: int, shape: tuple[int, int, int], random: Generator) -> Positions:
    """Exactly `count` distinct keys: one for each row, and many for a few."""
    entity_count, relation_count, _ = shape
    favourites = random.integers(entity_count, size=relation_count)

    def with_tails(chosen: Positions) -> Positions:
        tails = favourites[chosen % relation_count] + _skewed(entity_count, len(chosen), random)
        return chosen * entity_count + tails % entity_count

    keys = with_tails(rows)
    weights = np.minimum(random.pareto(1.1, len(rows)), 20_000)
    while (missing := count - len(keys)) > 0:
        chosen = np.repeat(rows, random.multinomial(2 * missing, weights / weights.sum()))
        more = np.sort(with_tails(chosen))
        more = more[np.diff(more, prepend=-1) > 0]
        more = more[keys[np.minimum(np.searchsorted(keys, more), len(keys) - 1)] != more]
        keys = np.sort(np.append(keys, random.permutation(more)[:missing]))
    return keys


def _names(base: Graph, words: pa.Array, count: int, random: Generator) -> Texts:
    """Some copies of real names, which gives real subjects namesakes; the rest are real words drawn anew."""
    ends = np.cumsum(random.choice([1, 2, 3, 4], count, p=[0.1, 0.45, 0.3, 0.15]))
    phrases = pa.LargeListArray.from_arrays(
        np.append(0, ends), words.take(random.integers(len(words), size=ends[-1]))
    )
    real = base.entity_names.filter(filled(base.entity_names))
    copies = real.take(random.integers(len(real), size=count))
    return pc.if_else(random.random(count) < COPIED_NAMES, copies, pc.binary_join(phrases, texts([" "])[0]))


def _rare_names(words: pa.Array, random: Generator) -> list[str]:
    """Two names of three long words each, which chance will not make again."""
    distinct = pc.unique(pc.utf8_title(words))
    longer = distinct.filter(matches(distinct, r"^[A-Za-z]{6,9}$")).to_pylist()
    return [" ".join(three) for three in random.choice(longer, (2, 3), replace=False)]


def _write_graph(path: Path, keys: Positions, ids: pa.Array, relations: pa.Array) -> None:
    rows, tails = np.divmod(keys, len(ids))
    starts = np.flatnonzero(np.diff(rows, prepend=-1, append=-1))
    with path.open("wb") as file:
        for first in progress(path.name, range(0, len(starts) - 1, ROWS_PER_WRITE)):
            bounds = starts[first : first + ROWS_PER_WRITE + 1]
            heads, kinds = np.divmod(rows[bounds[:-1]], len(relations))
            groups = pa.LargeListArray.from_arrays(
                bounds - bounds[0], ids.take(tails[bounds[0] : bounds[-1]])
            )
            objects = pc.binary_join(groups, texts([" "])[0])
            _write_lines(file, side_by_side(ids.take(heads), "\t", relations.take(kinds), "\t", objects))


def _write_lines(file: IO[bytes], lines: pa.Array) -> None:
    file.write(as_bytes(lines, "\n"))
    file.write(b"\n")
