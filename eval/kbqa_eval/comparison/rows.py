"""Measure one backbone on one graph, through the same stages and the same model that users get."""

from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from kbqa.encoder import Encodings
from kbqa.model import Model
from kbqa.relation_words import RelationWords
from kbqa.settings import Settings
from kbqa.store.knowledge import Knowledge
from kbqa.training.examples import Example
from kbqa.training.stages import Stages, indexed
from kbqa.training.trials import Lack
from kbqa_embeddings import Embeddings, evaluate
from kbqa_eval.bench.timing import seconds
from kbqa_eval.comparison.distances import Batch, Space, choose, list_choices
from kbqa_eval.comparison.missing import hide_half, looks_up_nothing
from kbqa_eval.outcomes import (
    Gold,
    Outcomes,
    as_columns,
    encode_golds,
    first_answer,
    judge,
    judge_choice,
    rightness,
)

_EXAMPLES_OF_EACH_ERROR = 4
_MOST_VALIDATION_LOOK_UPS = 1500


class Bench:
    """One graph, whole or with links hidden, under one seed. What backbones share is computed once."""

    def __init__(
        self,
        whole: Knowledge,
        train: list[Example],
        valid: list[Example],
        golds: list[Gold],
        missing: bool,
        settings: Settings,
        work: Path,
    ) -> None:
        self._whole, self._golds, self._missing = whole, golds, missing
        knowledge = indexed(hide_half(whole.built, settings.seed) if missing else whole.built, work)
        self._hidden_validation = [e for e in valid or train if missing and looks_up_nothing(knowledge, e)][
            :_MOST_VALIDATION_LOOK_UPS
        ]
        if missing:
            train, valid = (
                [example for example in split if not looks_up_nothing(knowledge, example)]
                for split in (train, valid)
            )
        self._train = train
        self._stages = Stages(knowledge, train, valid, settings, work)
        # A failure of the encoder is every row's, so it ends the run.
        self._encoded = list(encode_golds(self._stages.encoder, golds))
        self._shared_seconds = seconds(self._stages.prepare)

    def measure(self, backbone: str) -> dict[str, Any]:
        manifest = self._stages.finish(backbone)
        model = Model(manifest)
        outcomes = judge(model, self._golds, self._encoded, self._missing)
        embeddings = self._stages.embeddings(backbone)
        row = {
            "validation_accuracy": manifest.details["validation"]["accuracy"],
            "seconds": manifest.details["stage_seconds"] | {"shared": self._shared_seconds},
            "device": embeddings.training.get("device") if embeddings else None,
            "link_mrr": self._link_mrr(embeddings),
            "errors": self._errors(model, outcomes),
        }
        if self._missing:
            outcomes |= self._inference(model)
            row["validation_inference"] = self._validation_inference(model)
        else:
            outcomes |= self._by_distance(model, backbone, embeddings) | self._familiarity()
        kept = outcomes.keys() - {"chosen_subject", "chosen_relation", "confidence"}
        return row | {"outcomes": {name: encode_column(outcomes[name]) for name in sorted(kept)}}

    def _link_mrr(self, embeddings: Embeddings | None) -> float | None:
        if embeddings is None or not len(embeddings.held_out):
            return None
        return evaluate(
            embeddings, embeddings.held_out, self._stages.knowledge.built.facts, self._stages.settings.device
        ).mrr

    def _familiarity(self) -> Outcomes:
        relations = Counter(example.pairs[0][1] for example in self._train)
        pairs = {pair for example in self._train for pair in example.pairs}
        counts = np.array(
            [max((relations[relation] for relation in gold.relations), default=0) for gold in self._golds]
        )
        unseen = [pairs.isdisjoint(gold.example.pairs) for gold in self._golds]
        return {
            "relation_seen": np.digitize(counts, [1, 10]).astype(float),
            "new_pair": np.array(unseen, float),
        }

    @cached_property
    def _choices(self) -> tuple[list[Batch], list[Batch]]:
        """To fit the weighting on, and to test it."""
        knowledge = self._stages.knowledge
        words = RelationWords(knowledge.relation_names, [])

        def batch(examples: list[Example], encodings: Encodings) -> Batch:
            return examples, encodings, list_choices(knowledge, words, encodings)

        trials = [trial for trial in self._stages.trials[0] if trial.lack is not Lack.SUBJECT]
        fitting = [batch(trial.examples, trial.encodings) for trial in trials]
        return fitting, [batch([], encodings) for encodings in self._encoded]

    def _by_distance(self, model: Model, backbone: str, embeddings: Embeddings | None) -> Outcomes:
        space = Space(embeddings, self._stages.alignment(backbone, embeddings) if embeddings else None)
        return {
            weighting: rightness(
                as_columns(
                    [judge_choice(model, gold, *pair) for gold, pair in zip(self._golds, pairs, strict=True)]
                )
            )
            for weighting, pairs in choose(space, *self._choices, self._stages.settings.seed).items()
        }

    def _inference(self, model: Model) -> Outcomes:
        """Given the gold subject and relation, where they look up nothing."""
        empty = [
            gold.answers is not None and looks_up_nothing(model.knowledge, gold.example)
            for gold in self._golds
        ]
        hits = [
            first_answer(model, *gold.example.pairs[0]) in (gold.answers or ()) if is_empty else np.nan
            for gold, is_empty in zip(self._golds, empty, strict=True)
        ]
        return {"empty": np.array(empty, float), "inference": np.array(hits, float)}

    def _validation_inference(self, model: Model) -> float | None:
        pairs = [example.pairs[0] for example in self._hidden_validation if example.pairs[0][0] >= 0]
        hits = [first_answer(model, *pair) in self._whole.objects_of(*pair) for pair in pairs]
        return float(np.mean(hits)) if hits else None

    def _errors(self, model: Model, outcomes: Outcomes) -> dict[str, dict[str, Any]]:
        """Wrong answers by the first stage at fault, with examples."""
        knowledge = model.knowledge

        def reading(subject: int, relation: int) -> str:
            name = "nothing"
            if subject >= 0:
                # Only their ids tell namesakes apart.
                entity = model.answerer.entity(subject)
                name = entity.name if entity.name == entity.id else f"{entity.name} ({entity.id})"
            return (
                f"{name}; {knowledge.relation_names[relation // 2][0]}{' (inverse)' * (relation % 2)}"
                if relation >= 0
                else name
            )

        errors: dict[str, dict[str, Any]] = {}
        for question in np.flatnonzero(rightness(outcomes) == 0).tolist():
            gold = self._golds[question]
            subject, relation = (
                int(outcomes[f"chosen_{part}"][question]) for part in ("subject", "relation")
            )
            faults = {
                "subject not retrieved": outcomes["candidate"][question] == 0 or subject < 0,
                "wrong relation": relation not in gold.relations,
                "wrong subject": subject not in gold.subjects,
                "wrong guess": True,
            }
            error = errors.setdefault(
                next(stage for stage, failed in faults.items() if failed), {"count": 0, "examples": []}
            )
            error["count"] += 1
            if len(error["examples"]) < _EXAMPLES_OF_EACH_ERROR:
                wanted = reading(*gold.example.pairs[0]) if gold.example.pairs else "not in the graph"
                error["examples"].append(
                    {
                        "question": gold.example.words.text,
                        "wanted": wanted,
                        "chosen": reading(subject, relation),
                    }
                )
        return errors


def encode_column(values: np.ndarray) -> str:
    """A digit for each question, and "." where there is no value."""
    return "".join("." if np.isnan(value) else str(int(value)) for value in values)


def decode_column(text: str) -> np.ndarray:
    digits = np.frombuffer(text.encode(), np.uint8)
    return np.where(digits == ord("."), np.nan, digits - float(ord("0")))
