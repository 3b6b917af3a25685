"""Build a model from a graph and, if there are any, questions."""

import time
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from kbqa.model import Model, load, model_folder
from kbqa.settings import CONTROLS, Settings
from kbqa_data import read_dataset, read_questions
from kbqa_data.errors import KbqaError
from kbqa_data.options import DEFAULT_OPTIONS, ReadOptions
from kbqa_embeddings import BACKBONE_NAMES
from kbqa_embeddings.choices import check_choice

if TYPE_CHECKING:
    from kbqa_data import Dataset

Rows = list[dict[str, Any]]


def checked_backbone(name: str) -> str:
    return check_choice("backbone", name, (*BACKBONE_NAMES, *CONTROLS))


def teaching_rows(dataset: "Dataset", questions: Any) -> tuple[Rows, Rows]:
    """Training and validation questions. Test questions are never read."""
    if questions is False:
        return [], []
    if questions is not None:
        return read_questions(questions, "train").to_list(), []
    splits = {
        name: dataset.questions[name].to_list() for name in ("train", "valid") if name in dataset.questions
    }
    train, valid = splits.get("train", []), splits.get("valid", [])
    return (train, valid) if train else (valid, [])


def build(
    graphs: Any,
    output: str | PathLike[str],
    *,
    questions: Any = None,
    options: ReadOptions = DEFAULT_OPTIONS,
    **settings: Any,
) -> Model:
    """Write a model to the folder `output`, and open it.

    `graphs` is one or a list of: files, a data set's folder or name, DataFrames. `questions` is a table of
    labelled questions, None for a data set's own, or False for none. `settings` are the fields of `Settings`.
    An interrupted build resumes, and a model already in `output` stays whole until the new one is.
    """
    start, chosen = time.monotonic(), Settings(**settings)
    chosen = replace(chosen, backbone=checked_backbone(chosen.backbone))
    folder = model_folder(output)
    folder.check_writable()
    dataset = read_dataset(graphs, options)
    rows = teaching_rows(dataset, questions)

    # Imported late, so that a mistake in the input is reported without the wait for torch.
    from kbqa.training.curriculum import usable
    from kbqa.training.examples import Labeller
    from kbqa.training.stages import Stages, fingerprint, indexed

    with folder.writing() as writer:
        work = writer.work(fingerprint(dataset.checksum, rows, chosen))
        knowledge = indexed(dataset.graph, work)
        del dataset  # From here the graph is a memory map.
        pa.default_memory_pool().release_unused()
        train, valid = (usable(Labeller(knowledge, split).examples()) for split in rows)
        if rows[0] and not train:
            raise KbqaError(
                "No labelled question matches a fact in the graph. Check that the answers are the graph's names "
                "or ids, or build with --no-questions."
            )
        manifest = Stages(knowledge, train, valid, chosen, work).finish(chosen.backbone)
        parts = {role: writer.adopt(part) for role, part in manifest.parts.items()}
        writer.publish(parts, manifest.details | {"seconds": round(time.monotonic() - start, 1)})
        writer.clear_work()
    return load(output)
