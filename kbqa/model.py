"""A built model: open it, and ask. Nothing here imports torch."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kbqa.answer import Answer, Entity, Reading
from kbqa.answering import Analysis, Answerer
from kbqa.encoder import Encoder, Encodings
from kbqa.inference import Guesser
from kbqa.limits import DEFAULT_LIMIT, LONGEST_QUESTION
from kbqa.network import usable_cores
from kbqa.ranker import Ranker
from kbqa.readings import Reader
from kbqa.rereading import misread_names, with_mentions, with_stand_ins
from kbqa.retriever import near_names, retrieve
from kbqa.store.knowledge import Knowledge
from kbqa.vectors import Vectors
from kbqa.words import Words, name_key, split_words
from kbqa_data.errors import KbqaError
from kbqa_data.folders import Folder, Manifest

if TYPE_CHECKING:
    from kbqa.links import Links

FORMAT_VERSION = 1
BATCH = 256


def model_folder(path: str | PathLike[str]) -> Folder:
    return Folder(Path(path), "model", FORMAT_VERSION)


def load(path: str | PathLike[str]) -> "Model":
    """Open the model that `kbqa.build` wrote to `path`."""
    folder = model_folder(path)
    while True:
        stamp = folder.stamp()
        try:
            return Model(folder.read())
        except Exception as error:  # ONNX Runtime and tokenizers raise nothing narrower.
            if folder.stamp() == stamp:  # Otherwise a writer replaced the parts meanwhile.
                raise error if isinstance(error, KbqaError) else folder.damaged(error) from error


def checked_words(question: str) -> Words:
    if len(question) > LONGEST_QUESTION:
        raise KbqaError(
            f"The question has {len(question)} characters, over the limit of {LONGEST_QUESTION}. Shorten it."
        )
    words = split_words(question)
    if not len(words):
        raise KbqaError("The question is empty: it has no words. Ask about something in the graph.")
    return words


def _page(limit: int, offset: int) -> slice:
    if limit < 0 or offset < 0:
        raise KbqaError("The limit and the offset cannot be negative.")
    return slice(offset, offset + limit)


class Model:
    """Safe to share between threads. It keeps answering from the state in which it was opened."""

    def __init__(self, manifest: Manifest) -> None:
        parts = manifest.parts
        self.manifest = manifest
        self.knowledge = Knowledge.load(parts["graph"], parts.get("changes"))
        changes = self.knowledge.changes
        self.encoder = Encoder(parts["encoder"])
        if changes.relation_ids:
            self.encoder.add_relations(changes.relation_vectors)
        self.vectors = (
            Vectors(parts["embeddings"], parts["ranker"], changes) if "embeddings" in parts else None
        )
        self.guesser = Guesser(parts["ranker"] / "guesser.onnx", self.knowledge, self.vectors)
        self._reader = Reader(self.knowledge, self.encoder)
        self._ranker = Ranker(parts["ranker"], self.vectors)
        self.answerer = Answerer(self.knowledge, self.guesser)

    def ask(self, question: str, *, limit: int = DEFAULT_LIMIT, offset: int = 0) -> Answer:
        """Answer from the graph, infer what it lacks, or decline with a reason."""
        return self.answer(self.analyse(self.encoder([checked_words(question)])), _page(limit, offset))[0]

    def ask_many(
        self, questions: Iterable[str], *, limit: int = DEFAULT_LIMIT, offset: int = 0
    ) -> list[Answer]:
        """The same answers as `ask` gives, in order, and faster."""
        page, cores = _page(limit, offset), usable_cores()
        words = [checked_words(question) for question in questions]

        def answer(batch: list[Words], one_core: bool = False) -> list[Answer]:
            return self.answer(self.analyse(self.encoder(batch, one_core=one_core)), page)

        if cores == 1 or len(words) <= BATCH:
            return list(chain.from_iterable(map(answer, batches(words))))
        # A batch for each core beats all cores on one batch: the encoder runs while others are in Python.
        with ThreadPoolExecutor(cores) as pool:
            shares = batches(words, BATCH // 2)
            return list(chain.from_iterable(pool.map(partial(answer, one_core=True), shares)))

    def analyse(self, encodings: Encodings) -> Analysis:
        """The way that a question travels from its mention and relation: candidates, readings, ranking."""
        candidates = retrieve(self.knowledge, encodings)
        readings = self._reader(encodings, candidates, self.knowledge.pairs_of(candidates.entity))
        return Analysis(encodings, candidates, self._ranker(encodings, readings))

    def answer(self, analysis: Analysis, page: slice) -> list[Answer]:
        """A question that was declined has a second chance where its name may have been misread."""
        answers = self.answerer(analysis, page)
        declined = np.flatnonzero(~analysis.verdicts.accepted)
        if len(declined) and (names := misread_names(self.knowledge, analysis.encodings, declined)).key.size:
            encodings = self.encoder(with_stand_ins(analysis.encodings.words, names))
            second = self.analyse(with_mentions(encodings, names))
            again = zip(names.question, second.verdicts.accepted, self.answerer(second, page), strict=True)
            for question, accepted, answer in again:
                if accepted:
                    answers[question] = answer
        return answers

    def search(self, name: str, *, limit: int = 10) -> list[Entity]:
        """Entities with this name, then those with a name like it."""
        folded = " ".join(checked_words(name).folded)
        spellings = [folded, *(found[0] for found in near_names(self.knowledge, folded, max(limit, 1)))]
        owners, rows = self.knowledge.named(np.array([name_key(text) for text in spellings], np.uint64))
        entities = dict.fromkeys(rows.entity[np.lexsort((rows.form, owners))].tolist())
        return [self.answerer.entity(entity) for entity in list(entities)[_page(limit, 0)]]

    def facts(
        self,
        entity: str,
        relation: str | None = None,
        *,
        inverse: bool = False,
        limit: int = DEFAULT_LIMIT,
        offset: int = 0,
    ) -> list[Reading]:
        """What the graph says of the entity with this id: a page for each of its relations, or for one."""
        subjects = self.knowledge.entities_with_ids([entity])
        if subjects[0] < 0 or subjects[0] in self.knowledge.changes.removed_entities:
            raise KbqaError(
                f"The graph has no entity with the id {entity!r}. Search for its name to find the id."
            )
        if relation is None:
            relations = self.knowledge.pairs_of(subjects).relation.tolist()
        elif relation in self.knowledge.relation_ids:
            relations = [2 * self.knowledge.relation_ids.index(relation) + inverse]
        else:
            raise KbqaError(f"The graph has no relation with the id {relation!r}.")
        return [
            self.answerer.look_up(int(subjects[0]), directed, _page(limit, offset)) for directed in relations
        ]

    @property
    def examples(self) -> list[str]:
        """A few questions that this model answered correctly when it was built."""
        return self.manifest.details["examples"]

    def links(self) -> "Links":
        """Link prediction over the model's embeddings."""
        from kbqa.links import Links
        from kbqa_embeddings import Embeddings

        if self.vectors is None:
            raise KbqaError(
                "This model was built with --backbone none, so it has no embeddings to predict with."
            )
        rows = (self.vectors.entity_rows.whole(), self.vectors.relation_rows.whole())
        return Links(
            self.knowledge.graph, Embeddings.load(self.manifest.parts["embeddings"]).with_rows(*rows)
        )


def batches(questions: Iterable[Words], size: int = BATCH) -> Iterator[list[Words]]:
    remaining = iter(questions)
    while batch := list(islice(remaining, size)):
        yield batch
