"""The stages of a build. Each writes one folder, and is skipped where that folder already stands."""

import json
import logging
import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from random import Random

import numpy as np
from xxhash import xxh3_64_hexdigest

from kbqa.encoder import Encoder
from kbqa.ragged import Floats, Ints
from kbqa.settings import Settings
from kbqa.store.changes import Changes
from kbqa.store.knowledge import Knowledge, index_graph
from kbqa.training.alignment import fit_alignment, write_vectors
from kbqa.training.curriculum import Curriculum, plan
from kbqa.training.encoder_stage import write_encoder
from kbqa.training.examples import Example
from kbqa.training.guesser_stage import Riddle, hold_out, pose_riddles, write_guesser
from kbqa.training.lexicon import Lexicon
from kbqa.training.networks import Alignment
from kbqa.training.pretrained import Pretrained
from kbqa.training.ranker_stage import write_ranker
from kbqa.training.trials import Trial, encode, run_trials
from kbqa.vectors import Vectors
from kbqa_data.folders import Manifest
from kbqa_data.graph import Facts, Graph
from kbqa_embeddings import Embeddings, Recipe, choose_device, default_recipe, random_embeddings, train

_FACTS_SEEN = 1_500_000
"""Embeddings train for about this many facts, and at least one epoch. More adds little to answering."""
_log = logging.getLogger(__name__)


def stage(folder: Path, write: Callable[[Path], None]) -> Path:
    """`folder` appears only when whole. The seconds that it took stand beside it."""
    if not folder.exists():
        draft, start = folder.with_suffix(".draft"), time.monotonic()
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        write(draft)
        folder.with_suffix(".seconds").write_text(f"{time.monotonic() - start:.1f}")
        draft.rename(folder)
    return folder


def seconds_of(*folders: Path) -> float:
    return sum(float(folder.with_suffix(".seconds").read_text()) for folder in folders)


def indexed(graph: Graph, work: Path) -> Knowledge:
    return Knowledge.load(stage(work / "graph", lambda folder: index_graph(graph, folder)))


class Stages:
    """Everything but the embeddings and the ranker is made once, and shared by any number of backbones."""

    def __init__(
        self, knowledge: Knowledge, train: list[Example], valid: list[Example], settings: Settings, work: Path
    ) -> None:
        self.knowledge, self.settings, self.work = knowledge, settings, work
        self._train, self._valid = train, valid
        self._alignments: dict[str, Alignment] = {}

    @cached_property
    def _pretrained(self) -> Pretrained:
        return Pretrained(self.settings.encoder, choose_device(self.settings.device))

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon.build(self.knowledge, self._pretrained, Random(self.settings.seed))

    @cached_property
    def curriculum(self) -> Curriculum:
        return plan(self.knowledge, self._lexicon, self._train, self._valid, self.settings)

    @cached_property
    def encoder(self) -> Encoder:
        settings, checkpoint = self.settings, self.work / "encoder.safetensors"
        align_with = self.embeddings(settings.backbone) if settings.align_encoder else None

        def write(folder: Path) -> None:
            _log.info("Teaching the encoder %s questions.", f"{len(self.curriculum.encoder):,}")
            write_encoder(
                self._pretrained,
                self._lexicon,
                self.curriculum,
                align_with,
                settings.seed,
                checkpoint,
                folder,
            )

        encoder = Encoder(stage(self.work / "encoder", write))
        checkpoint.unlink(missing_ok=True)
        return encoder

    @cached_property
    def _held_out(self) -> tuple[list[tuple[int, int]], Facts]:
        return hold_out(self.knowledge, self.settings.seed)

    @cached_property
    def _riddles(self) -> list[Riddle]:
        return pose_riddles(self.knowledge, self._held_out[0])

    @cached_property
    def trials(self) -> tuple[list[Trial], list[Trial]]:
        """To fit the ranker on, and to calibrate it."""
        fitting = run_trials(self.knowledge, self.encoder, self.curriculum.ranker, Random(self.settings.seed))
        return fitting, run_trials(self.knowledge, self.encoder, self.curriculum.calibration)

    @cached_property
    def _pointers(self) -> tuple[Floats, Ints]:
        """Question vectors, and the subject and relation that each should point to."""
        examples = self.curriculum.alignment
        vectors = [encodings.vectors for _, encodings in encode(self.encoder, examples, "Aligning questions")]
        return np.concatenate(vectors), np.array([example.pairs[0] for example in examples])

    def prepare(self) -> None:
        """Do now the work that backbones share, so that the first is not charged for it."""
        _ = self.trials, self._pointers, self._riddles

    def recipe(self, backbone: str) -> Recipe:
        graph = self.knowledge.built
        recipe = default_recipe(
            "complex" if backbone == "random" else backbone, graph.entity_count, len(graph.facts)
        )
        return replace(
            recipe,
            epochs=self.settings.embedding_epochs
            or max(1, min(recipe.epochs, _FACTS_SEEN // len(graph.facts))),
        )

    def embeddings(self, backbone: str) -> Embeddings | None:
        if backbone == "none":
            return None
        graph, seed, recipe = self.knowledge.built, self.settings.seed, self.recipe(backbone)
        sizes, checkpoint = (graph.entity_count, graph.relation_count), self.work / f"checkpoint-{backbone}"

        def write(folder: Path) -> None:
            if backbone == "random":
                random_embeddings(*sizes, recipe, seed).save(folder)
            else:
                _log.info("Training %s embeddings.", backbone)
                train(
                    self._held_out[1],
                    *sizes,
                    recipe,
                    seed=seed,
                    device=self.settings.device,
                    checkpoint=checkpoint,
                ).save(folder)

        embeddings = Embeddings.load(stage(self.work / f"embeddings-{backbone}", write))
        shutil.rmtree(checkpoint, ignore_errors=True)
        return embeddings

    def alignment(self, backbone: str, embeddings: Embeddings) -> Alignment:
        if backbone not in self._alignments:
            self._alignments[backbone] = fit_alignment(embeddings, *self._pointers, self.settings.seed)
        return self._alignments[backbone]

    def finish(self, backbone: str) -> Manifest:
        """Run what is left, and describe the model that the stages' folders make."""
        folder, seed = self.work / f"ranker-{backbone}", self.settings.seed
        parts = {"graph": self.work / "graph", "encoder": self.work / "encoder", "ranker": folder}
        _ = self.encoder  # First, so that a wrong name for it is found out at once.
        embeddings = self.embeddings(backbone)
        if embeddings:
            parts["embeddings"] = self.work / f"embeddings-{backbone}"

        def write(draft: Path) -> None:
            _log.info("Fitting the ranker.")
            vectors = None
            if embeddings:
                write_vectors(embeddings, self.alignment(backbone, embeddings), draft)
                vectors = Vectors(parts["embeddings"], draft, Changes())
            write_guesser(self.knowledge, self._riddles, vectors, seed, draft / "guesser.onnx")
            findings = write_ranker(*self.trials, vectors, self.settings, draft)
            (draft / "findings.json").write_text(json.dumps(findings))

        findings = json.loads((stage(folder, write) / "findings.json").read_bytes())
        graph = self.knowledge.built
        details = (
            vars(self.settings)
            | findings
            | {
                "backbone": backbone,
                "entities": graph.entity_count,
                "relations": graph.relation_count,
                "facts": len(graph.facts),
                "labelled_questions": len(self._train) + len(self._valid),
                "stage_seconds": {role: seconds_of(part) for role, part in parts.items()},
            }
        )
        return Manifest(parts, details)


def fingerprint(*inputs: object) -> str:
    """Of a job's inputs and of the code that would run it, so that no other job's work is ever reused."""
    import kbqa_embeddings

    roots = (Path(__file__).parents[1], Path(kbqa_embeddings.__file__).parent)
    code = [
        path.read_text(encoding="utf-8")
        for root in roots
        for path in sorted(root.rglob("*"))
        if path.suffix in (".py", ".toml")
    ]
    return xxh3_64_hexdigest(json.dumps([inputs, code], default=repr).encode())
