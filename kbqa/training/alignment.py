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
_BATCH = 256
_MOST_STEPS = 400
_RATE = 0.01
_PULL = 0.03
"""Weight of the squared distance to the wanted vector, which keeps points at the scale of the space."""


def _spaces(embeddings: Embeddings) -> tuple[Tensor, Tensor]:
    entities = embeddings.entity_rows[:, embeddings.entity_alignment]
    return torch.from_numpy(entities), torch.from_numpy(
        embeddings.relation_rows[:, embeddings.relation_alignment]
    )


def fit_alignment(embeddings: Embeddings, questions: Floats, pairs: Ints, seed: int) -> Alignment:
    """Project (n, width) question vectors to the vectors of their (n, 2) subjects and relations."""
    projections = []
    for vectors, targets in zip(_spaces(embeddings), torch.from_numpy(pairs.T), strict=True):
        projection = Projection(questions.shape[1], vectors[:: 1 + len(vectors) // 100_000])
        inputs, wanted = torch.from_numpy(questions)[targets >= 0], targets[targets >= 0]
        _regress(projection.linear, inputs, projection.standardise(vectors[wanted]))
        _contrast(projection, inputs, vectors, wanted, torch.Generator().manual_seed(seed))
        projections.append(projection.requires_grad_(False))
    return Alignment(
        projections[0], projections[1], embeddings.entity_alignment, embeddings.relation_alignment
    )


def _regress(linear: nn.Linear, inputs: Tensor, outputs: Tensor) -> None:
    inputs = nn.functional.pad(inputs, (0, 1), value=1)
    gram = (inputs.T @ inputs).double() + _RIDGE * torch.eye(inputs.shape[1])
    solution = torch.linalg.solve(gram, (inputs.T @ outputs).double()).float()
    linear.load_state_dict({"weight": solution[:-1].T, "bias": solution[-1]})


def _contrast(
    projection: Projection, inputs: Tensor, vectors: Tensor, wanted: Tensor, random: torch.Generator
) -> None:
    """Make the wanted vector the nearest. Regression alone lands among its look-alikes, or near the centre."""
    log_sharpness = nn.Parameter(torch.tensor(2.0))
    optimiser = torch.optim.Adam([*projection.parameters(), log_sharpness], fused=True)
    steps = min(_MOST_STEPS, 50 + len(inputs) // 40) if len(inputs) else 0
    for step in range(steps):
        rows = torch.randint(len(inputs), (_BATCH,), generator=random)
        drawn = torch.randint(len(vectors), (_BATCH,), generator=random)
        rivals, places = torch.cat([wanted[rows], drawn]).unique(return_inverse=True)
        points, targets = projection.linear(inputs[rows]), projection.standardise(vectors[rivals])
        nearness = 2 * points @ targets.T - targets.square().sum(dim=1)
        strayed = (points - targets[places[:_BATCH]]).square().sum(dim=1).mean()
        loss = nn.functional.cross_entropy(nearness * log_sharpness.exp(), places[:_BATCH]) + _PULL * strayed
        optimiser.param_groups[0]["lr"] = _RATE * (1 - step / steps)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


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
