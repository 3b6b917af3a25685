"""Learn where questions point in the embedding spaces."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from kbqa.ragged import Floats, Ints
from kbqa.training.export import export, quantise
from kbqa.training.fine_tuning import Lessons
from kbqa.training.networks import Alignment, Projection
from kbqa_embeddings import Embeddings

_RIDGE = 0.3


def _spaces(embeddings: Embeddings) -> tuple[Tensor, Tensor]:
    entities = embeddings.entity_rows[:, embeddings.entity_alignment]
    return torch.from_numpy(entities), torch.from_numpy(
        embeddings.relation_rows[:, embeddings.relation_alignment]
    )


def fit_alignment(embeddings: Embeddings, questions: Floats, pairs: Ints) -> Alignment:
    """Ridge regression from (n, width) question vectors to the vectors of their (n, 2) subjects and relations."""
    projections = []
    for vectors, targets in zip(_spaces(embeddings), pairs.T, strict=True):
        projection = Projection(questions.shape[1], vectors[:: 1 + len(vectors) // 100_000])
        inputs = torch.from_numpy(
            np.column_stack([questions, np.ones(len(questions), np.float32)])[targets >= 0]
        )
        wanted = projection.standardise(vectors[targets[targets >= 0]])
        gram = (inputs.T @ inputs).double() + _RIDGE * torch.eye(inputs.shape[1])
        solution = torch.linalg.solve(gram, (inputs.T @ wanted).double()).float()
        projection.linear.load_state_dict({"weight": solution[:-1].T, "bias": solution[-1]})
        projections.append(projection)
    return Alignment(
        projections[0], projections[1], embeddings.entity_alignment, embeddings.relation_alignment
    )


def write_vectors(embeddings: Embeddings, alignment: Alignment, folder: Path) -> None:
    """The networks that `Vectors` runs."""
    three = np.zeros(3, np.int64)
    entities, relations = (
        torch.from_numpy(embeddings.entity_rows[three]),
        torch.from_numpy(embeddings.relation_rows[three]),
    )
    questions = torch.zeros(2, alignment.entity.linear.in_features)
    export(
        alignment,
        (questions, torch.from_numpy(three), entities, relations),
        folder / "alignment.onnx",
        (1, 1, 1, 1),
    )
    quantise(folder / "alignment.onnx", folder / "alignment.onnx")
    export(embeddings.scorer(), (entities[:1], relations[:1], entities), folder / "scorer.onnx", (0, 0, 1))


class AlignmentLoss(nn.Module):
    """Pulls the encoder itself towards the embeddings while it is fine-tuned."""

    def __init__(self, embeddings: Embeddings, width: int) -> None:
        super().__init__()
        self._spaces = _spaces(embeddings)
        self.projections = nn.ModuleList(Projection(2 * width, vectors) for vectors in self._spaces)

    def forward(self, lessons: Lessons, rows: list[int], outputs: tuple[Tensor, ...]) -> Tensor:
        questions = torch.cat(outputs[-2:], dim=1)
        owners = torch.arange(len(rows), device=questions.device)
        targets = (lessons.subjects[rows], lessons.relations[rows, 0])
        losses = [
            (1 - projection(questions, owners, vectors[wanted].to(questions.device))[:, 0])
            @ (wanted >= 0).to(questions)
            for projection, vectors, wanted in zip(self.projections, self._spaces, targets, strict=True)
        ]
        return losses[0] + losses[1]
