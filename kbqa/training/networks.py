"""The trainable parts. Each is written once, here, and exported for answering."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, normalize

from kbqa.encoder import Kind

_LIKELY_RELATIONS = 8
_SHARPNESS = 20.0
"""Turns a cosine into a logit."""


class QuestionEncoder(nn.Module):
    """BERT with heads for the mention, the relation and the kind of question."""

    def __init__(self, bert: nn.Module, label_vectors: Tensor) -> None:
        super().__init__()
        relations, width = label_vectors.shape
        self.bert = bert
        self.edges = nn.Linear(width, 3)
        # Starting from zero and from the labels, relations are first told apart by their text alone.
        self.adjust = nn.Linear(3 * width, width)
        self.relations = nn.Linear(width, 2 * relations)
        self.direction = nn.Linear(3 * width, 1)
        self.unknown = nn.Linear(3 * width, 1)
        self.kinds = nn.Linear(3 * width, len(Kind))
        for parameter in (*self.adjust.parameters(), *self.direction.parameters(), self.relations.bias):
            nn.init.zeros_(parameter)
        self.relations.weight.data.copy_(label_vectors.repeat_interleave(2, dim=0))

    def forward(self, tokens: Tensor, added_relations: Tensor) -> tuple[Tensor, ...]:
        """(questions, tokens), unpadded, and (relations, width) to the fields of `Encodings`, by token."""
        states = self.bert(input_ids=tokens)[0]
        with torch.autocast(tokens.device.type, enabled=False):
            return self._heads(states.float(), added_relations)

    def _heads(self, states: Tensor, added_relations: Tensor) -> tuple[Tensor, ...]:
        special = torch.full_like(states[:, :1, :3], -1e4)
        start, end, within = torch.cat([special, self.edges(states[:, 1:-1]), special], dim=1).unbind(dim=2)
        start, end, inside = (
            start.log_softmax(dim=1),
            end.log_softmax(dim=1),
            within.sigmoid().detach().unsqueeze(2),
        )
        context = ((1 - inside) * states).sum(dim=1) / (1 - inside).sum(dim=1)
        mention = (inside * states).sum(dim=1) / (inside.sum(dim=1) + 1e-3)
        summary = torch.cat([states[:, 0], context, mention], dim=1)

        meaning = normalize(context, dim=1)
        query = _SHARPNESS * normalize(context + self.adjust(summary), dim=1)
        added = (_SHARPNESS * meaning @ added_relations.T).unsqueeze(2).expand(-1, -1, 2).flatten(1)
        backwards = self.direction(summary)
        logits = torch.cat([self.relations(query), added], dim=1)
        logits = (
            logits.reshape(logits.shape[0], -1, 2) + torch.stack([-backwards, backwards], dim=2)
        ).flatten(1)
        relation = logits.log_softmax(dim=1)
        known = (logits[:, 0] - relation[:, 0]) - _SHARPNESS / 2 - self.unknown(summary)[:, 0]
        likely = relation.topk(min(_LIKELY_RELATIONS, self.relations.out_features), dim=1)[1]
        return (
            start,
            end,
            within,
            relation,
            likely,
            known,
            self.kinds(summary).log_softmax(dim=1),
            meaning,
            normalize(mention, dim=1),
        )


class Projection(nn.Module):
    """From a question's vectors to a point in one embedding space."""

    centre: Tensor
    spread: Tensor

    def __init__(self, width: int, vectors: Tensor) -> None:
        """Centring and scaling the space's `vectors` makes every backbone's distances comparable."""
        super().__init__()
        self.linear = nn.Linear(width, vectors.shape[1])
        self.register_buffer("centre", vectors.mean(dim=0))
        self.register_buffer("spread", (vectors - self.centre).norm(dim=1).mean().clamp_min(1e-9))

    def standardise(self, vectors: Tensor) -> Tensor:
        return (vectors - self.centre) / self.spread

    def predict(self, questions: Tensor) -> Tensor:
        """Points in the embeddings' own coordinates."""
        return self.linear(questions) * self.spread + self.centre

    def forward(self, questions: Tensor, owners: Tensor, vectors: Tensor) -> Tensor:
        """(vectors, 2): the cosine and log distance between each vector and its owner's point."""
        points, vectors = self.linear(questions)[owners], self.standardise(vectors)
        distance = (points - vectors).square().sum(dim=1)
        return torch.stack([cosine_similarity(points, vectors, dim=1), (distance + 0.01).log()], dim=1)


class Alignment(nn.Module):
    """Projections into the entity space and the relation space."""

    def __init__(
        self, entity: Projection, relation: Projection, entity_part: slice, relation_part: slice
    ) -> None:
        super().__init__()
        self.entity, self.relation = entity, relation
        self.entity_part, self.relation_part = entity_part, relation_part

    def forward(
        self, questions: Tensor, owners: Tensor, entity_rows: Tensor, relation_rows: Tensor
    ) -> Tensor:
        subjects = self.entity(questions, owners, entity_rows[:, self.entity_part])
        return torch.cat(
            [subjects, self.relation(questions, owners, relation_rows[:, self.relation_part])], dim=1
        )


class Perceptron(nn.Module):
    """A linear model on standardised features, with a small hidden layer to correct it."""

    centre: Tensor
    scale: Tensor
    prior: Tensor

    def __init__(self, features: Tensor, outputs: int, hidden: int, ignored: tuple[int, ...] = ()) -> None:
        super().__init__()
        spread = features.std(dim=0, correction=0)
        # A feature that never varied in training has taught nothing, and must not count later.
        scale = torch.where(spread > 0, 1 / spread.clamp_min(0.1), 0)
        scale[list(ignored)] = 0
        self.register_buffer("centre", features.mean(dim=0))
        self.register_buffer("scale", scale)
        width = features.shape[1]
        self.register_buffer("prior", torch.zeros(width, outputs))
        self.linear = nn.Linear(width, outputs)
        nn.init.zeros_(self.linear.weight)
        self.correction = (
            nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, outputs)) if hidden else None
        )
        self.is_classifier = outputs > 1

    def forward(self, features: Tensor) -> Tensor:
        """(rows, outputs): a score, or the log-probabilities of classes."""
        standard = (features - self.centre) * self.scale
        scores = (
            features @ self.prior
            + self.linear(standard)
            + (self.correction(standard) if self.correction else 0)
        )
        return scores.log_softmax(dim=1) if self.is_classifier else scores
