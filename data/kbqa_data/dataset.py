"""A graph with its splits and questions, read from any number of sources."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xxhash

from kbqa_data.assemble import assemble
from kbqa_data.checks import check_things
from kbqa_data.errors import KbqaError
from kbqa_data.files import plain_name
from kbqa_data.formats import read_tables, table_in_memory
from kbqa_data.graph import Facts, Graph
from kbqa_data.layout import RDF_ENDINGS, FactFile, Layout
from kbqa_data.names import read_names, read_relation_names
from kbqa_data.options import DEFAULT_OPTIONS, ReadOptions
from kbqa_data.part import Names, Part, Rank
from kbqa_data.questions import QuestionFiles
from kbqa_data.rdf import read_rdf
from kbqa_data.recognise import read_table
from kbqa_data.report import SHOWN, FileReport
from kbqa_data.sources import locate
from kbqa_data.table import title_key
from kbqa_data.texts import Mask, as_bytes, filled, texts

if TYPE_CHECKING:
    import datasets


@dataclass(frozen=True)
class Dataset:
    graph: Graph
    """Its facts are those of all splits together."""
    splits: dict[str, Facts]
    negatives: dict[str, Facts]
    """Facts checked to be false, by split."""
    questions: Mapping[str, "datasets.Dataset"]
    named: Mask
    """True where a source gave the entity's name, False where it was made from the id."""
    files: list[FileReport]

    @cached_property
    def checksum(self) -> str:
        """Of the graph's content, whatever files it came from."""
        graph = self.graph
        digest = xxhash.xxh3_128(json.dumps([graph.relation_ids, graph.relation_names]).encode())
        for column in (graph.entity_ids, graph.entity_names, graph.alias_names):
            digest.update(as_bytes(column, "\0"))
        for array in (graph.is_literal, graph.alias_entities, graph.facts):
            digest.update(array.tobytes())
        return digest.hexdigest()

    @cached_property
    def report(self) -> dict[str, Any]:
        """What was read and what was left out, ready for JSON."""
        graph = self.graph

        def name(entity: int) -> str:
            return graph.entity_names[entity].as_py() or graph.entity_ids[entity].as_py()

        spread = np.linspace(0, len(graph.facts) - 1, min(SHOWN, len(graph.facts)), dtype=int)
        has_name = filled(graph.entity_names)
        return {
            "entities": graph.entity_count,
            "relations": graph.relation_count,
            "facts": len(graph.facts),
            "names": int((has_name & ~graph.is_literal).sum()),
            "aliases": len(graph.alias_names),
            "nameless": int((~has_name).sum()),
            "literals": int(graph.is_literal.sum()),
            "splits": {split: len(facts) for split, facts in self.splits.items()},
            "questions": list(self.questions),
            "checksum": self.checksum,
            "files": [asdict(file) for file in self.files],
            "examples": [[name(h), graph.relation_names[r][0], name(t)] for h, r, t in graph.facts[spread]],
        }


def read_dataset(
    sources: Any, options: ReadOptions = DEFAULT_OPTIONS, *, allow_empty: bool = False
) -> Dataset:
    """Read one source or a list of them: files, folders, known data sets, tables in memory, graphs.

    `allow_empty` is for changes to an existing graph: there need be no facts, and every id in a names
    file becomes an entity.
    """
    listed = isinstance(sources, list | tuple) and not (
        sources and isinstance(sources[0], dict | tuple | list)
    )
    layout = Layout(
        names=[Path(options.names)] if options.names else [],
        relation_names=[Path(options.relation_names)] if options.relation_names else [],
    )
    parts = list(_read_layout(layout, options))
    questions = defaultdict(list)
    for source in sources if listed else [sources]:
        if isinstance(source, Graph):
            parts.append(_part_of_graph(source))
        elif not isinstance(source, str | Path):
            parts += read_table(table_in_memory(source), options)
        elif isinstance(found := locate(source), Layout):
            parts += _read_layout(found, options)
            for split, path in found.questions.items():
                questions[split].append(path)
        else:
            parts += _read_layout(Layout([FactFile(found)]), options)
    check_things(parts, options)
    if not parts or not (allow_empty or any(len(part.facts) and not part.negative for part in parts)):
        where = (
            ", ".join(map(str, sources)) if listed and not parts else ", ".join(p.report.file for p in parts)
        )
        raise KbqaError(f"There are no facts in {where or sources}. Give a file of triples, edges or RDF.")
    built = assemble(parts, keep_all_names=allow_empty)
    graph = _with_wordings(built.graph, options.wordings)
    reports = [part.report for part in parts]
    return Dataset(graph, built.splits, built.negatives, QuestionFiles(dict(questions)), built.named, reports)


def _read_layout(layout: Layout, options: ReadOptions) -> Iterator[Part]:
    for file in layout.facts:
        for part in _read_file(file.path, options):
            yield replace(part, split=file.split, negative=file.negative)
    for paths, read in ((layout.names, read_names), (layout.relation_names, read_relation_names)):
        for path in paths:
            yield from map(read, read_tables(path, DEFAULT_OPTIONS))
    for path in layout.unread:
        yield Part(
            FileReport(str(path), "not read", "no part of the folder's layout; give it by name to read it")
        )


def _read_file(path: Path, options: ReadOptions) -> list[Part]:
    if plain_name(path).suffix in RDF_ENDINGS:
        return [read_rdf(path, options.language)]
    return [part for table in read_tables(path, options) for part in read_table(table, options)]


def _part_of_graph(graph: Graph) -> Part:
    ids, literal = graph.entity_ids, graph.is_literal
    return Part(
        FileReport("the Graph", "Graph", "graph", len(graph.facts)),
        ids,
        texts(graph.relation_ids),
        graph.facts,
        literals=[Names(ids.filter(literal), graph.entity_names.filter(literal), Rank.LABEL)],
        names=[
            Names(ids.filter(~literal), graph.entity_names.filter(~literal), Rank.LABEL),
            Names(ids.take(graph.alias_entities), graph.alias_names, Rank.ALIAS),
        ],
        wordings=[
            (relation, wording)
            for relation, wordings in zip(graph.relation_ids, graph.relation_names, strict=True)
            for wording in wordings
        ],
    )


def _with_wordings(graph: Graph, wordings: tuple[str, ...]) -> Graph:
    names = [list(own) for own in graph.relation_names]
    for option in wordings:
        relation, _, wording = (piece.strip() for piece in option.rpartition("="))
        meant = [
            own
            for identifier, own in zip(graph.relation_ids, names, strict=True)
            if title_key(relation) in (title_key(identifier), title_key(own[0]))
        ]
        if not meant or not wording:
            raise KbqaError(
                f"--wordings {option!r} should be RELATION=WORDING, with one of these relations: "
                f"{', '.join(own[0] for own in names[:30])}{', ...' * (len(names) > 30)}."
            )
        for own in meant:
            own += [wording] * (wording not in own)
    return replace(graph, relation_names=names)
