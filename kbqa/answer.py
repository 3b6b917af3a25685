"""What a question returns. The fields are those of `kbqa ask --json`."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Status = Literal["found", "inferred", "unanswered"]


@dataclass(frozen=True)
class Entity:
    id: str
    name: str


@dataclass(frozen=True)
class Guess(Entity):
    """An answer that the graph does not state."""

    probability: float


@dataclass(frozen=True)
class Relation:
    id: str
    name: str
    inverse: bool
    """True where the answers are the heads of the facts, and the subject is their tail."""


@dataclass(frozen=True)
class Mention:
    """`text` is `question[start:end]`."""

    text: str
    start: int
    end: int


@dataclass(frozen=True, kw_only=True)
class Reading:
    """One way to understand a question, with what the graph says to it."""

    status: Status
    confidence: float = 0.0
    subject: Entity | None = None
    relation: Relation | None = None
    answers: list[Guess | Entity] = field(default_factory=list)
    """One page of them, best first."""
    total: int = 0

    @property
    def facts(self) -> list[tuple[Entity, Relation, Entity]]:
        """The (head, relation, tail) facts behind the answers. Inferred answers have none."""
        subject, relation = self.subject, self.relation
        if self.status != "found" or subject is None or relation is None:
            return []
        return [
            (answer, relation, subject) if relation.inverse else (subject, relation, answer)
            for answer in self.answers
        ]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class Answer(Reading):
    question: str
    reason: str | None = None
    """Why the status is not "found"."""
    mention: Mention | None = None
    alternatives: list[Reading] = field(default_factory=list)
