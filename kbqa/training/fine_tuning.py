"""Fine-tune the question encoder, resumably."""

import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor
from torch.nn.functional import softplus

from kbqa.encoder import Kind, word_tokens
from kbqa.training.examples import Example
from kbqa.training.networks import QuestionEncoder
from kbqa.training.pretrained import Pretrained, batches_of_one_length
from kbqa_data.folders import write_atomically
from kbqa_data.progress import progress
from kbqa_embeddings import mixed_precision

_MOST_RELATIONS = 4
_CHECKPOINT_SECONDS = 45
_HEAD_RATE = 1e-3
_WARM_UP = 0.06
_FAITHFULNESS = 3.0
"""Weight of staying near the pretrained reading, which knows the wordings that no template has."""


class Lessons:
    """Examples as tensors. A missing label is -1."""

    def __init__(self, examples: list[Example], pretrained: Pretrained) -> None:
        encoded = pretrained.tokenizer.encode_batch([example.words.spoken for example in examples])
        self.tokens = [encoding.ids[: pretrained.most_tokens] for encoding in encoded]
        edges, relations = np.full((len(examples), 2), -1), np.full((len(examples), _MOST_RELATIONS), -1)
        for row, (example, encoding) in enumerate(zip(examples, encoded, strict=True)):
            if example.mention and len(encoding) <= pretrained.most_tokens:
                first, last = word_tokens(example.words, encoding.offsets)
                edges[row] = first[example.mention[0]], last[example.mention[1]]
            meant = list(dict.fromkeys(relation for _, relation in example.pairs))[:_MOST_RELATIONS]
            relations[row, : len(meant)] = meant
        self.edges, self.relations = torch.from_numpy(edges), torch.from_numpy(relations)
        self.subjects = torch.tensor([example.pairs[0][0] if example.pairs else -1 for example in examples])
        self.kinds = torch.tensor([int(example.kind) for example in examples])
        self.foreign = torch.tensor([example.foreign for example in examples])
        taught = [
            row
            for row, example in enumerate(examples)
            if example.generated and example.mention and example.kind is Kind.SIMPLE
        ]
        self.teachers = torch.full((len(examples),), -1)
        self.teachers[taught] = torch.arange(len(taught))
        self.readings = torch.from_numpy(
            pretrained.embed(
                ["", *(" ".join(examples[row].around_mention()) for row in taught)], "Reading questions"
            )
        )

    def loss(self, rows: list[int], outputs: tuple[Tensor, ...]) -> Tensor:
        """Summed over the batch."""
        start, end, within, relation, _, known, kind, meaning, _ = outputs
        edges, relations, kinds, foreign, teachers = (
            labels[rows].to(start.device)
            for labels in (self.edges, self.relations, self.kinds, self.foreign, self.teachers)
        )
        at = edges.clamp_min(0)
        mention = (start.gather(1, at[:, :1]) + end.gather(1, at[:, 1:]))[:, 0].where(edges[:, 0] >= 0, 0)
        places = torch.arange(within.shape[1], device=within.device)
        outside = (places < edges[:, :1]) | (places > edges[:, 1:])
        # Other kinds of question may hold a second name, which is not marked.
        one_name = (edges[:, 0] >= 0) & (kinds <= Kind.TWO_STEPS)
        mention = mention - 0.5 * softplus(within.where(outside, -within)).sum(dim=1) * one_name
        has_relation = relations[:, 0] >= 0
        meant = relation.gather(1, relations.clamp_min(0)).masked_fill(relations < 0, -1e4).logsumexp(dim=1)
        meant = 0.97 * meant + 0.03 * relation.mean(dim=1)
        familiar = softplus(known.where(foreign, -known)) * (foreign | has_relation)
        drift = 1 - (meaning * self.readings[self.teachers[rows] + 1].to(start.device)).sum(dim=1)
        likelihood = 0.5 * mention + meant.where(has_relation, 0) + kind.gather(1, kinds[:, None])[:, 0]
        return (0.5 * familiar + _FAITHFULNESS * drift * (teachers >= 0) - likelihood).sum()


def fine_tune(
    encoder: QuestionEncoder,
    lessons: Lessons,
    seed: int,
    checkpoint: Path,
    extra: torch.nn.Module | None = None,
) -> None:
    """One pass over the lessons. `extra` maps (lessons, rows, outputs) to a further loss, and learns too."""
    device = next(encoder.parameters()).device
    size = 64 if len(lessons.tokens) > 40_000 else 32
    batches = batches_of_one_length(list(map(len, lessons.tokens)), size, Random(seed))
    # Word vectors stay as they are: words that no lesson holds would be left behind.
    encoder.bert.get_input_embeddings().requires_grad_(False)  # type: ignore[operator]
    body = [parameter for parameter in encoder.bert.parameters() if parameter.requires_grad]
    heads = [
        p for name, p in encoder.named_parameters() if not name.startswith(("bert.", "relations.weight"))
    ]
    heads += extra.parameters() if extra else []
    # Wide models need smaller steps.
    rate = 2e-4 * min(1.0, (384 / encoder.edges.in_features) ** 1.5)
    peaks = (rate, _HEAD_RATE, _HEAD_RATE)
    # Adam would blow the faint push on a rare relation's vector up to full steps, and erase its label.
    table: dict[str, Any] = {"params": [encoder.relations.weight], "eps": 1e-4}
    optimiser = torch.optim.AdamW([{"params": body}, {"params": heads}, table], weight_decay=0.01, fused=True)
    parameters = [*body, *heads, encoder.relations.weight]
    done = _restore(checkpoint, parameters, optimiser) if checkpoint.exists() else 0
    no_relations = torch.zeros(0, encoder.edges.in_features, device=device)
    saved_at = time.monotonic()
    encoder.train()
    for step in progress(
        "Fine-tuning the encoder", range(done, len(batches)), initial=done, total=len(batches)
    ):
        share = (step + 1) / (len(batches) + 1)
        for group, peak in zip(optimiser.param_groups, peaks, strict=True):
            group["lr"] = peak * min(share / _WARM_UP, (1 - share) / (1 - _WARM_UP))
        _seed_dropout(device, seed * 1_000_003 + step)
        rows = batches[step]
        with mixed_precision(device):
            outputs = encoder(
                torch.tensor([lessons.tokens[row] for row in rows], device=device), no_relations
            )
        loss = lessons.loss(rows, outputs) + (extra(lessons, rows, outputs) if extra else 0)
        optimiser.zero_grad()
        (loss / size).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 2.0, foreach=True)
        optimiser.step()
        if time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
            _store(checkpoint, parameters, optimiser, step + 1)
            saved_at = time.monotonic()
    encoder.eval()


def _seed_dropout(device: torch.device, seed: int) -> None:
    """Seeded by step, a resumed run drops the same units as an unbroken one."""
    seeder: Callable[[int], object] = (
        torch.cuda.manual_seed if device.type == "cuda" else torch.default_generator.manual_seed
    )
    seeder(seed)


def _store(path: Path, parameters: list[Tensor], optimiser: torch.optim.Optimizer, steps: int) -> None:
    tensors = {f"{place}.value": parameter.data for place, parameter in enumerate(parameters)}
    for place, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{place}.{name}": value for name, value in state.items()}
    write_atomically(path, save(tensors | {"steps": torch.tensor(steps)}))


def _restore(path: Path, parameters: list[Tensor], optimiser: torch.optim.Optimizer) -> int:
    tensors = load(path.read_bytes())
    steps, state = int(tensors.pop("steps")), optimiser.state_dict()
    for key, value in tensors.items():
        place, name = key.split(".")
        if name == "value":
            parameters[int(place)].data.copy_(value)
        else:
            state["state"].setdefault(int(place), {})[name] = value.clone()
    optimiser.load_state_dict(state)
    return steps
