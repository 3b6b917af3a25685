"""The `kbqa-eval` command."""

import re
from pathlib import Path
from typing import Annotated

import typer

import kbqa_eval
from kbqa.cli.options import Device, EncoderName, Graphs, Json, ModelPath, Seed, reads_graphs
from kbqa.cli.output import print_json, print_lines
from kbqa.cli.running import new_app, run
from kbqa.settings import Settings
from kbqa_data.errors import KbqaError
from kbqa_data.options import ReadOptions
from kbqa_eval.bench import commands as bench
from kbqa_eval.links.commands import Backbones, Results, links

app = new_app("Score models, compare backbones, and measure speed.")


@app.command()
def score(
    model: ModelPath,
    questions: bench.Questions,
    split: Annotated[str | None, typer.Option(help="Of a data set; test by default.")] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Measure each stage's accuracy, what `ask` declines, and how well its confidence is calibrated."""
    report = kbqa_eval.score(model, questions, split=split, seed=seed)
    if not json:
        report["accuracy_by_coverage"] = {
            f"{point['coverage']:.1%}": point["accuracy"] for point in report.pop("coverage", [])
        }
    bench.print_figures(report, json)


@app.command()
@reads_graphs
def compare(
    dataset: Graphs,
    output: Results,
    *,
    options: ReadOptions,
    questions: Annotated[
        str | None, typer.Option(help="A table of questions; a seeded quarter is the test.")
    ] = None,
    backbones: Backbones = None,
    graph: Annotated[
        str | None, typer.Option(help="Only the `whole` graph, or only the one with `missing` facts.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Repeat over this many seeds.")] = 1,
    quick: Annotated[bool, typer.Option("--quick", help="Few questions and short training.")] = False,
    shard: Annotated[str, typer.Option(help="K/N: run the K-th of N shares of the rows.")] = "1/1",
    encoder: EncoderName = Settings.encoder,
    seed: Seed = 0,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Compare every backbone, `none` and `random` on the same questions. Run it again to resume."""
    if not (share := re.fullmatch(r"(\d+)/(\d+)", shard)):
        raise KbqaError(f"--shard is K/N, such as 2/3, not {shard!r}.")
    results = kbqa_eval.compare(
        dataset,
        output,
        questions=questions,
        options=options,
        backbones=tuple(backbones or ()),
        graphs=(graph,) if graph else (),
        seeds=seeds,
        quick=quick,
        shard=(int(share[1]), int(share[2])),
        encoder=encoder,
        seed=seed,
        device=device,
    )
    _print_report(results, output, json)


@app.command()
@reads_graphs
def study(
    name: Annotated[
        str,
        typer.Argument(
            help="dimension, negatives, dropout, label-smoothing, training-share or added-entities."
        ),
    ],
    dataset: Graphs,
    output: Results,
    *,
    options: ReadOptions,
    backbones: Backbones = None,
    epochs: Annotated[
        float | None, typer.Option(min=0.01, help="For every run, instead of each recipe's.")
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Vary one setting, and see link prediction respond."""
    results = kbqa_eval.study(
        name,
        dataset,
        output,
        options=options,
        backbones=tuple(backbones or ()),
        epochs=epochs,
        seed=seed,
        device=device,
    )
    _print_report(results, output / results["study"], json)


def _print_report(results: object, folder: Path, json: bool) -> None:
    if json:
        print_json(results)
    else:
        print_lines(
            *(folder / "report.md").read_text(encoding="utf-8").splitlines(),
            "",
            f"With plots: {folder / 'report.html'}",
        )


app.command()(links)
app.add_typer(bench.app, name="bench")


def main() -> None:
    run(app)
