"""Our whole answer against a bare transformers forward pass of the same encoder."""

import sys
from pathlib import Path
from statistics import median
from typing import Any

import torch
from transformers import AutoModel, AutoTokenizer

import kbqa
from kbqa.network import usable_cores
from kbqa_eval.bench.timing import KBQA, median_milliseconds, run_process, seconds

_ROUNDS = 3
_SINGLES = 150
_BATCHED = 1024
_PEER_BATCH = 64
_LOAD_PEER = """
import sys, torch, transformers
transformers.AutoTokenizer.from_pretrained(sys.argv[1])
transformers.AutoModel.from_pretrained(sys.argv[1])
"""


def bench_answers(path: Path, questions: list[str]) -> dict[str, Any]:
    """The peer is spared tokenising, and gets its batches sorted by length. The two sides take turns."""
    model = kbqa.load(path)
    name = model.manifest.details["encoder"]
    tokenizer, bert = (
        AutoTokenizer.from_pretrained(name),
        AutoModel.from_pretrained(name, dtype=torch.float32).eval(),
    )
    singles, batched = (
        questions[:_SINGLES],
        sorted(questions[:_BATCHED], key=lambda text: len(tokenizer(text).input_ids)),
    )
    encoded = [tokenizer(text, return_tensors="pt") for text in singles]
    blocks = [
        tokenizer(batched[start : start + _PEER_BATCH], padding=True, return_tensors="pt")
        for start in range(0, len(batched), _PEER_BATCH)
    ]
    rounds = []
    with torch.inference_mode():
        for _ in range(_ROUNDS):
            rounds.append(
                {
                    "one_ms": median_milliseconds(model.ask, singles),
                    "peer_one_ms": median_milliseconds(lambda tokens: bert(**tokens), encoded),
                    "per_second": len(batched) / seconds(model.ask_many, questions[:_BATCHED]),
                    "peer_per_second": len(batched) / seconds(lambda: [bert(**block) for block in blocks]),
                    "cold_seconds": run_process(*KBQA, "ask", path, "--", singles[0])["seconds"],
                    "peer_cold_seconds": run_process(sys.executable, "-c", _LOAD_PEER, name)["seconds"],
                    "help_seconds": run_process(*KBQA, "--help")["seconds"],
                }
            )
    times = {key: median(each[key] for each in rounds) for key in rounds[0]}
    return times | {
        "one_speedup": times["peer_one_ms"] / times["one_ms"],
        "batch_speedup": times["per_second"] / times["peer_per_second"],
        "cold_speedup": times["peer_cold_seconds"] / times["cold_seconds"],
        "threads": usable_cores(),
    }
