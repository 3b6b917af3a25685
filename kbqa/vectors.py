"""The graph's embeddings as a model uses them, without torch."""

from pathlib import Path

import numpy as np

from kbqa.encoder import Encodings
from kbqa.network import Network
from kbqa.ragged import Floats, Ints
from kbqa.readings import Readings
from kbqa.store.changes import Changes
from kbqa.store.knowledge import Appended


class Vectors:
    def __init__(self, embeddings: Path, networks: Path, changes: Changes) -> None:
        self.entity_rows = Appended(
            np.asarray(np.load(embeddings / "entity_rows.npy", mmap_mode="r")), changes.entity_rows
        )
        self.relation_rows = Appended(
            np.asarray(np.load(embeddings / "relation_rows.npy", mmap_mode="r")), changes.relation_rows
        )
        self._alignment, self._scorer = (
            Network(networks / "alignment.onnx"),
            Network(networks / "scorer.onnx"),
        )

    def agreement(self, encodings: Encodings, readings: Readings) -> Floats:
        """(readings, 4): how near each subject and relation lie to where the question points."""
        rows = (self.entity_rows[readings.subject], self.relation_rows[readings.relation])
        return self._alignment(encodings.vectors, readings.question, *rows)[0]

    def score_objects(self, subject: int, relation: int, objects: Ints) -> Floats:
        """The backbone's score for each (subject, relation, object)."""
        head, via = self.entity_rows[np.array([subject])], self.relation_rows[np.array([relation])]
        return self._scorer(head, via, self.entity_rows[objects])[0][0]

    def likeness(self, entity: int, others: Ints) -> Floats:
        """The cosine between an entity's row and each of the others'."""
        own, rows = self.entity_rows[np.array([entity])][0], self.entity_rows[others]
        return rows @ own / np.sqrt(np.einsum("nd,nd->n", rows, rows) * (own @ own) + 1e-20)
