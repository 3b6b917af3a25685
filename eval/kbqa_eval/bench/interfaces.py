"""Every `kbqa` command beside its Python call, on one graph."""

import csv
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import kbqa
from kbqa_eval.bench.timing import KBQA, run_process, seconds

_FILE_QUESTIONS = 1000


def bench_interfaces(graphs: list[str]) -> dict[str, Any]:
    """A command's seconds include starting Python; a call's are those of a process that has its imports."""
    with tempfile.TemporaryDirectory() as scratch:
        model, run, change, file = (
            Path(scratch) / name for name in ("model", "run", "change.csv", "questions.txt")
        )
        times = {}

        def measure(
            name: str, arguments: list[Any], call: Callable[[], Any], between: Callable[[], Any] = dict
        ) -> None:
            command = run_process(*KBQA, *arguments)["seconds"]
            between()
            times[name] = {"command": command, "python": seconds(call)}

        measure("info", ["info", *graphs], partial(kbqa.info, graphs))
        measure("build", ["build", *graphs, "-o", model], partial(kbqa.build, graphs, model))
        measure("embed", ["embed", *graphs, "-o", run], partial(kbqa.embed, graphs, run.with_name("second")))
        opened = kbqa.load(model)
        graph = opened.knowledge.built
        head, relation = graph.entity_ids[graph.facts[0, 0]].as_py(), graph.relation_ids[graph.facts[0, 1]]
        questions = ((opened.examples or [head]) * _FILE_QUESTIONS)[:_FILE_QUESTIONS]
        file.write_text("\n".join(questions), encoding="utf-8")
        with change.open("w", newline="", encoding="utf-8") as table:
            csv.writer(table).writerows([("head", "relation", "tail"), (head, relation, "A Newcomer")])

        measure("ask", ["ask", model, questions[0]], partial(opened.ask, questions[0]))
        measure(f"ask {_FILE_QUESTIONS}", ["ask", model, "--file", file], partial(opened.ask_many, questions))
        measure(
            "predict",
            ["predict", run, "--head", head, "--relation", relation],
            partial(kbqa.predict, run, head=head, relation=relation),
        )
        measure("nearest", ["nearest", run, head], partial(kbqa.nearest, run, head))
        measure(
            "export",
            ["export", run, "-o", run.with_suffix(".parquet")],
            partial(kbqa.export, run, run.with_suffix(".parquet"), overwrite=True),
        )
        measure(
            "add",
            ["add", model, change],
            partial(kbqa.add, model, change),
            partial(kbqa.remove, model, change),
        )
        measure(
            "remove",
            ["remove", model, change],
            partial(kbqa.remove, model, change),
            partial(kbqa.add, model, change),
        )
    return {"facts": len(graph.facts), "seconds": times}
