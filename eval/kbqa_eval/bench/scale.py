"""A build at Freebase's size, on a synthetic graph grown around a real SimpleQuestions folder."""

import json
from pathlib import Path
from typing import Any

import kbqa
from kbqa.network import usable_cores
from kbqa_data import read_questions
from kbqa_embeddings import Embeddings
from kbqa_eval.bench.timing import KBQA, milliseconds_in_turns, run_process, seconds
from kbqa_eval.synthetic import SUMMARY, write_synthetic

_QUESTIONS = 1000
_REPEATS = 100


def bench_scale(
    base: Path, scale: float, work: Path, reference: Path | None, build_options: list[str]
) -> dict[str, Any]:
    """The graph and its model stay in `work`, and are reused. `reference` is a model to compare latency with."""
    graph, path, record = work / "graph", work / "model", work / "build.json"
    summary = (
        json.loads((graph / SUMMARY).read_bytes())
        if (graph / SUMMARY).exists()
        else write_synthetic(base, graph, scale)
    )
    job = {"graph": summary, "scale": scale, "options": build_options}
    if not record.exists() or json.loads(record.read_bytes())["job"] != job:
        measured = {
            "read": run_process(*KBQA, "info", graph),
            "build": run_process(*KBQA, "build", graph, "-o", path, *build_options),
        }
        record.write_text(json.dumps({"job": job, **measured, "build_threads": usable_cores()}))
    results = json.loads(record.read_bytes())

    opening, model = seconds(kbqa.load, path), kbqa.load(path)
    embeddings = Embeddings.load(model.manifest.parts["embeddings"])
    questions = read_questions(base)[:_QUESTIONS]["question"]
    cases = {"one_ms": (model.ask, questions)}
    for case in ("shared_name", "hub"):
        name, relation = summary[case]["name"], model.knowledge.relation_ids.index(summary[case]["relation"])
        question = f"what is the {model.knowledge.relation_names[relation][0].split(' / ')[-1]} of {name}"
        cases[f"{case}_ms"] = (model.ask, [question] * _REPEATS)
        results[f"{case}_answers"] = model.ask(question).total
    if reference:
        cases["reference_ms"] = (kbqa.load(reference).ask, questions)
    return (
        results
        | milliseconds_in_turns(cases)
        | {
            "stage_seconds": model.manifest.details["stage_seconds"],
            "embedding_dimension": embeddings.recipe.dimension,
            "embedding_facts_per_second": embeddings.training["epochs"]
            * model.manifest.details["facts"]
            / embeddings.training["seconds"],
            "open_seconds": opening,
        }
    )
