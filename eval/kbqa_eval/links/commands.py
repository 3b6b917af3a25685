"""`kbqa-eval links` and `kbqa-eval bench peers`."""

from pathlib import Path
from typing import Annotated

import typer

from kbqa.cli.options import Device, Json, Seed
from kbqa.cli.output import print_json, print_lines

Results = Annotated[
    Path, typer.Option("--output", "-o", help="The folder of result files; finished ones are reused.")
]
Backbones = Annotated[list[str] | None, typer.Option("--backbone", help="Only this one; may be repeated.")]
Page = Annotated[
    Path | None, typer.Option(exists=True, dir_okay=False, help="A Markdown page to put the table in.")
]


def _show(name: str, markdown: str, records: object, page: Path | None, json: bool) -> None:
    from kbqa_eval.links.tables import fill_in

    if page:
        fill_in(page, name, markdown)
    if json:
        print_json({name: records})
    else:
        print_lines(*markdown.splitlines())


def links(
    output: Results,
    datasets: Annotated[
        list[str] | None, typer.Argument(metavar="DATASET...", help="Folders or known data sets.")
    ] = None,
    backbones: Backbones = None,
    minutes: Annotated[float | None, typer.Option(help="The most that a cell may train.")] = None,
    page: Page = None,
    seed: Seed = 0,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Train and rank every backbone on data sets with splits, and tabulate all results in the folder."""
    from kbqa_data.errors import KbqaError
    from kbqa_embeddings import BACKBONE_NAMES
    from kbqa_eval.links.cells import measure_cells
    from kbqa_eval.links.records import read_records
    from kbqa_eval.links.tables import cells_markdown

    for dataset in datasets or []:
        measure_cells(dataset, backbones or BACKBONE_NAMES, output, seed, device, minutes)
    if not (cells := read_records(output / "cells")):
        raise KbqaError(f"{output} holds no results yet. Name a data set to measure.")
    _show("links", cells_markdown(cells), cells, page, json)


def peers(
    dataset: Annotated[str, typer.Argument(help="A folder with splits, or a known data set.")] = "fb15k-237",
    output: Results = Path("link-results"),
    backbones: Backbones = None,
    seconds: Annotated[float, typer.Option(min=0.1, help="CPU seconds of training for each peer.")] = 300,
    pilot_share: Annotated[
        float, typer.Option(min=0, max=1, help="Drop peers under this share of the best pilot's MRR.")
    ] = 0.85,
    page: Page = None,
    json: Json = False,
) -> None:
    """Race PyKEEN, TorchKGE and PyTorch-BigGraph on one thread. Needs the `peers` extra and 80 minutes."""
    from kbqa_eval.links.peers.rivals import RACED_BACKBONES, Rules
    from kbqa_eval.links.race import race
    from kbqa_eval.links.tables import race_markdown

    records = race(
        dataset, output, backbones or RACED_BACKBONES, Rules(seconds=seconds, pilot_share=pilot_share)
    )
    _show("peers", race_markdown(records), records, page, json)
