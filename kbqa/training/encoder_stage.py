"""Fine-tune an encoder and write it for answering."""

import json
import logging
from pathlib import Path

import numpy as np
import torch

from kbqa.encoder import Encoder
from kbqa.model import batches
from kbqa.training.alignment import AlignmentLoss
from kbqa.training.curriculum import Curriculum
from kbqa.training.examples import Example
from kbqa.training.export import export, quantise
from kbqa.training.fine_tuning import Lessons, fine_tune
from kbqa.training.lexicon import Lexicon
from kbqa.training.networks import QuestionEncoder
from kbqa.training.pretrained import Pretrained
from kbqa_embeddings import Embeddings

_AFFORDABLE_LOSS = 0.003


def write_encoder(
    pretrained: Pretrained,
    lexicon: Lexicon,
    curriculum: Curriculum,
    align_with: Embeddings | None,
    seed: int,
    checkpoint: Path,
    folder: Path,
) -> None:
    lessons, label_vectors = Lessons(curriculum.encoder, pretrained), lexicon.label_vectors
    torch.manual_seed(seed)
    encoder = QuestionEncoder(pretrained.bert, torch.from_numpy(label_vectors)).to(pretrained.device)
    width = label_vectors.shape[1]
    fine_tune(
        encoder,
        lessons,
        seed,
        checkpoint,
        AlignmentLoss(align_with, width).to(pretrained.device) if align_with else None,
    )

    pretrained.tokenizer.save(str(folder / "tokenizer.json"))
    np.save(folder / "label_vectors.npy", label_vectors)
    settings = {"most_tokens": pretrained.most_tokens, "associations": lexicon.associations()}
    (folder / "encoder.json").write_text(json.dumps(settings))
    tokens = torch.tensor([max(lessons.tokens[:50], key=len)] * 2)
    exact, fast = folder / "float32.onnx", folder / "int8.onnx"
    export(encoder, (tokens, torch.zeros(3, width)), exact, free_axes=(2, 1))
    quantise(exact, fast)
    accuracy = {
        path.stem: _accuracy(Encoder(folder, path.name), curriculum.calibration) for path in (exact, fast)
    }
    chosen, other = (
        (fast, exact) if accuracy["int8"] >= accuracy["float32"] - _AFFORDABLE_LOSS else (exact, fast)
    )
    logging.getLogger(__name__).info("The encoder will run in %s.", chosen.stem)
    other.unlink()
    chosen.rename(folder / "encoder.onnx")
    (folder / "precision.json").write_text(json.dumps({"chosen": chosen.stem, "expected_accuracy": accuracy}))


def _accuracy(encoder: Encoder, examples: list[Example]) -> float:
    """The mean probability given to the right mention and relation; a count of wins would be mostly noise."""
    total, remaining = 0.0, iter(examples)
    for batch in batches(example.words for example in examples):
        encodings = encoder(batch)
        for row, example in zip(range(len(batch)), remaining, strict=False):
            relation = np.exp(
                encodings.relation[row, list({relation for _, relation in example.pairs})]
            ).sum()
            first, last = example.mention or (
                encodings.mention_start[row].argmax(),
                encodings.mention_end[row].argmax(),
            )
            total += float(
                relation * np.exp(encodings.mention_start[row, first] + encodings.mention_end[row, last])
            )
    return total / max(len(examples), 1)
