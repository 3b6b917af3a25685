"""Turtle, N-Triples and their relatives."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyoxigraph as ox
import xxhash

from kbqa_data.errors import KbqaError
from kbqa_data.files import plain_name, read_blocks
from kbqa_data.labels import naming_rank, relation_key
from kbqa_data.part import Names, Part, Rank, Triples
from kbqa_data.progress import progress
from kbqa_data.report import FileReport
from kbqa_data.texts import matches, texts
from kbqa_data.wording import SERIAL, names_from_ids, relation_wording

# Turtle includes N-Triples, and unlike it allows the relative IRIs that people put in .nt files.
FORMATS = {".nq": ox.RdfFormat.N_QUADS, ".trig": ox.RdfFormat.TRIG}
BASE = "file:///"
"""Not the file's own address, so that ids survive a move and agree between files."""


ARTICLE = re.compile(r"^https?://[^/]*(dbpedia.org/resource|/wiki)/")


class Statements(NamedTuple):
    """Those of one predicate, in columns. A language of None marks an object that is no literal."""

    subjects: list[str]
    objects: list[str]
    languages: list[str | None]


def read_rdf(path: Path, language: str) -> Part:
    part = Part(FileReport(str(path), "RDF", "statements"))
    predicates = _parse(path, part.report)
    labels = _take_labels(predicates, language.lower(), part.report)
    described = {subject for statements in predicates.values() for subject in statements.subjects}
    wordings = defaultdict(list)
    for rank, pairs in sorted(labels.items()):
        for subject, label in pairs:
            if subject in predicates:
                wordings[subject].append(label)
        # A labelled predicate is not for that reason an entity.
        if named := [pair for pair in pairs if pair[0] not in predicates or pair[0] in described]:
            part.names.append(Names(texts(pair[0] for pair in named), texts(pair[1] for pair in named), rank))
    part.wordings = [(p, text) for p, given in wordings.items() for text in (*given, relation_wording(p))]
    # An encyclopaedia's IRI is the article's title, which is more exact than a `name` from its infobox.
    articles = texts(dict.fromkeys(subject for subject, _ in labels[Rank.NAME] if ARTICLE.search(subject)))
    articles = articles.filter(~matches(articles, SERIAL))
    part.names.append(Names(articles, names_from_ids(articles), Rank.LABEL))
    part.set_triples([batch for item in predicates.items() for batch in _facts(part, *item)])
    return part


def _parse(path: Path, report: FileReport) -> dict[str, Statements]:
    content = b"".join(block.encode() for block in read_blocks(path))
    scope = xxhash.xxh32_hexdigest(content)
    blanks: dict[str, str] = {}

    def identify(node: ox.NamedNode | ox.BlankNode) -> str:
        if isinstance(node, ox.NamedNode):
            return node.value
        # The parser's own labels for anonymous nodes are random.
        return blanks.setdefault(node.value, f"_:{scope}-{len(blanks)}")

    predicates: dict[str, Statements] = defaultdict(lambda: Statements([], [], []))
    syntax = FORMATS.get(plain_name(path).suffix, ox.RdfFormat.TURTLE)
    try:
        for quad in progress(
            path.name, ox.parse(content, syntax, base_iri=BASE, lenient=True), unit=" triples"
        ):
            report.rows += 1
            subject, value = quad.subject, quad.object
            if isinstance(subject, ox.Triple) or isinstance(value, ox.Triple):
                report.skip("a statement about a statement", count=1)
                continue
            literal = (value.value.strip(), value.language or "") if isinstance(value, ox.Literal) else None
            if literal and not literal[0]:
                report.skip("empty literal", count=1)
                continue
            statements = predicates[quad.predicate.value]
            statements.subjects.append(identify(subject))
            statements.objects.append(literal[0] if literal else identify(value))
            statements.languages.append(literal[1].lower() if literal else None)
    except SyntaxError as error:
        cause = re.sub(r"^Parser error [^:]*: ", "", error.msg)[:200]
        raise KbqaError(f"{path}, line {error.lineno}: {cause}. Mend the RDF there.") from error
    return dict(predicates)


def _take_labels(
    predicates: dict[str, Statements], language: str, report: FileReport
) -> dict[Rank, list[tuple[str, str]]]:
    """Move the statements that give names out of `predicates`."""
    labels: dict[Rank, list[tuple[str, str]]] = defaultdict(list)
    ranks = {predicate: rank for predicate in predicates if (rank := naming_rank(predicate)) is not None}
    named = {subject for p, rank in ranks.items() if rank < Rank.ALIAS for subject in predicates[p].subjects}
    ranks |= {p: Rank.NAME for p in predicates if p not in ranks and _is_title(p, predicates[p], named)}
    for predicate, rank in sorted(ranks.items()):
        rows = list(zip(*predicates[predicate], strict=True))
        # The wanted language, then English, then the others, then no language.
        rows.sort(key=lambda row: (row[2] != language, row[2] == "", row[2] != "en", row[2] or "", row[1]))
        for subject, text, tag in rows:
            if tag is not None:
                foreign = rank < Rank.ALIAS and tag != "" and tag.split("-")[0] != language.split("-")[0]
                labels[Rank.OTHER_LABEL if foreign else rank].append((subject, text))
        # A nickname is also something to ask about; a thesaurus's alternative label is not.
        if rank < Rank.ALIAS or relation_key(predicate).endswith("label"):
            links = [(subject, text) for subject, text, tag in rows if tag is None]
            predicates[predicate] = Statements(
                [s for s, _ in links], [o for _, o in links], [None] * len(links)
            )
        report.columns[predicate] = "alias" if rank == Rank.ALIAS else "name"
    return labels


def _is_title(predicate: str, statements: Statements, named: set[str]) -> bool:
    """A vocabulary's own `title` or `label` names things if it gives each nameless one a text of its own."""
    count = len(statements.subjects)
    return (
        relation_key(predicate) in ("title", "label")
        and None not in statements.languages
        and named.isdisjoint(statements.subjects)
        and len(set(zip(statements.subjects, statements.languages, strict=True))) == count
        and len(set(statements.objects)) > 0.7 * count
    )


def _facts(part: Part, predicate: str, statements: Statements) -> Iterator[Triples]:
    subjects, objects = texts(statements.subjects), texts(statements.objects)
    literal = np.array([language is not None for language in statements.languages], bool)
    part.things.append(objects.filter(~literal))
    yield Triples(subjects.filter(literal), predicate, part.add_literals(objects.filter(literal)))
    yield Triples(subjects.filter(~literal), predicate, objects.filter(~literal))
