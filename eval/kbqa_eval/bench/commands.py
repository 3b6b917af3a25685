"""`kbqa-eval bench`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from kbqa.cli.options import Graphs, Json, ModelPath
from kbqa.cli.output import print_json, print_lines
from kbqa_eval.links.commands import peers

app = typer.Typer(help="Measure speed. With no name, race the embedding peers.", invoke_without_command=True)
Questions = Annotated[str, typer.Argument(help="A data set, or a table of questions.")]


def print_figures(figures: dict[str, Any], json: bool) -> None:
    if json:
        print_json(figures)
    else:
        print_lines(*_lines(figures, ""))


def _lines(figures: dict[str, Any], indent: str) -> list[str]:
    lines = []
    for name, value in figures.items():
        label = indent + name.replace("_", " ")
        if isinstance(value, dict):
            lines += [label, *_lines(value, indent + "  ")]
        elif value is not None:
            lines.append(f"{label:<30} {value:.3f}" if isinstance(value, float) else f"{label:<30} {value}")
    return lines


def _texts(questions: str) -> list[str]:
    from kbqa_data import read_questions

    return read_questions(questions).shuffle(seed=0)[:]["question"]


@app.callback()
def by_default(context: typer.Context, json: Json = False) -> None:
    if context.invoked_subcommand is None:
        peers(json=json)


app.command()(peers)


@app.command()
def answers(model: ModelPath, questions: Questions, json: Json = False) -> None:
    """Whole answers against a bare transformers forward pass: singly, in batches, and from a cold start."""
    from kbqa_eval.bench.answers import bench_answers

    print_figures(bench_answers(model, _texts(questions)), json)


@app.command()
def service(
    model: ModelPath,
    questions: Questions,
    clients: Annotated[int, typer.Option(min=1, max=256)] = 32,
    seconds: Annotated[float, typer.Option(min=0.1, max=3600)] = 60,
    json: Json = False,
) -> None:
    """Start the service on the loopback address, and keep it busy."""
    from kbqa_eval.bench.service import bench_service

    print_figures(bench_service(model, _texts(questions), clients, seconds), json)


@app.command()
def scale(
    base: Annotated[Path, typer.Argument(help="A SimpleQuestions folder to grow the graph around.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Where the graph and its model are kept.")],
    size: Annotated[float, typer.Option(min=0.01, help="As a share of FB2M.")] = 1.0,
    reference: Annotated[Path | None, typer.Option(help="A model to compare latency with.")] = None,
    build_options: Annotated[str, typer.Option(help="Passed to `kbqa build`.")] = "",
    json: Json = False,
) -> None:
    """Build and ask a synthetic graph of Freebase's size."""
    from kbqa_eval.bench.scale import bench_scale

    print_figures(bench_scale(base, size, output, reference, shlex.split(build_options)), json)


@app.command()
def interfaces(graphs: Graphs, json: Json = False) -> None:
    """Time every command and its Python call on a graph."""
    from kbqa_eval.bench.interfaces import bench_interfaces

    print_figures(bench_interfaces(graphs), json)
