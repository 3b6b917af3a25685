"""Markdown tables, made from result files."""

import re
import tomllib
from pathlib import Path

from kbqa_data.errors import KbqaError
from kbqa_data.folders import write_atomically
from kbqa_embeddings.backbones import BACKBONE_NAMES, CLASS_NAMES
from kbqa_eval.links.records import Record

METRICS = ("mrr", "hits_at_1", "hits_at_3", "hits_at_10")
LIBRARY_TITLES = {"pykeen": "PyKEEN", "torchkge": "TorchKGE", "torchbiggraph": "BigGraph"}
LEARNING = 0.1
"""Below this MRR a library has barely begun, so facts trained a second are compared instead."""


def study_figures() -> dict[str, dict[str, list[float]]]:
    return tomllib.loads(Path(__file__).with_name("study.toml").read_text(encoding="utf-8"))


def _table(titles: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [titles, ["---"] * len(titles), *rows])


def _fraction(value: float) -> str:
    return f"{value:.4f}".removeprefix("0")


def _hardware(training: Record) -> str:
    if training["device"] != "cpu":
        return training["device"]
    return f"{training['threads']} CPU thread" + "s" * (training["threads"] > 1)


def _cell_row(cell: Record, study: list[float] | None) -> list[str]:
    test, training = cell["test"], cell["training"]
    figures = [_fraction(test[metric]) for metric in METRICS]
    if study:
        figures = [f"{ours} ({_fraction(theirs)})" for ours, theirs in zip(figures, study, strict=True)]
    sizes = [
        f"{test['mean_rank']:,.0f}",
        str(cell["recipe"]["dimension"]),
        f"{cell['parameters'] / 1e6:.1f} M",
    ]
    return [
        CLASS_NAMES[cell["backbone"]],
        *figures,
        *sizes,
        f"{training['seconds']:.0f} s",
        _hardware(training),
    ]


def cells_markdown(cells: list[Record]) -> str:
    study = study_figures()
    titles = [
        "Backbone",
        "MRR",
        "Hits@1",
        "Hits@3",
        "Hits@10",
        "Mean rank",
        "Dimension",
        "Parameters",
        "Training",
        "On",
    ]
    sections = []
    for dataset in dict.fromkeys([*study, *(cell["dataset"] for cell in cells)]):
        own = {cell["backbone"]: cell for cell in cells if cell["dataset"] == dataset}
        theirs = study.get(dataset, {})
        if own:
            rows = [
                _cell_row(own[backbone], theirs.get(backbone))
                for backbone in BACKBONE_NAMES
                if backbone in own
            ]
            sections += [f"### {dataset}", _table(titles, rows)]
        if gaps := [
            cell["test"]["mrr"] - theirs[backbone][0] for backbone, cell in own.items() if backbone in theirs
        ]:
            sections.append(
                f"At or above the study's MRR in {sum(gap >= 0 for gap in gaps)} of {len(gaps)} cells; "
                f"the least favourable difference is {min(gaps):+.4f}."
            )
    return "\n\n".join(sections)


def _race_row(ours: Record, rivals: list[Record]) -> list[str]:
    best = max((rival for rival in rivals if rival["stage"] == "full"), key=lambda rival: rival["valid_mrr"])
    fastest = max(rivals, key=lambda rival: rival["facts_ranked_per_second"])
    if best["valid_mrr"] < LEARNING:
        sooner = (
            f"{ours['facts_trained_per_second'] / best['facts_trained_per_second']:.1f}× the facts a second"
        )
    elif ours["valid_mrr"] >= best["valid_mrr"]:
        sooner = f"{best['train_seconds'] / ours['train_seconds']:.0f}×"
    else:
        sooner = "not reached"
    return [
        CLASS_NAMES[ours["backbone"]],
        f"{LIBRARY_TITLES[best['library']]} {best['valid_mrr']:.3f} in {best['train_seconds']:.0f} s",
        f"{ours['valid_mrr']:.3f} in {ours['train_seconds']:.1f} s",
        sooner,
        f"{LIBRARY_TITLES[fastest['library']]} {fastest['facts_ranked_per_second']:,.0f}",
        f"{ours['facts_ranked_per_second']:,.0f}",
        f"{ours['facts_ranked_per_second'] / fastest['facts_ranked_per_second']:.1f}×",
    ]


def race_markdown(records: list[Record]) -> str:
    rows = []
    for backbone in BACKBONE_NAMES:
        own = [record for record in records if record["backbone"] == backbone]
        rivals = [record for record in own if record["library"] != "kbqa"]
        rows += [_race_row(ours, rivals) for ours in own if ours["library"] == "kbqa"]
    titles = [
        "Backbone",
        "Best peer's MRR",
        "kbqa's MRR",
        "Sooner",
        "Fastest peer, facts ranked/s",
        "kbqa",
        "Faster",
    ]
    return _table(titles, rows)


def fill_in(page: Path, name: str, markdown: str) -> None:
    """Replace what stands between the page's `<!-- name -->` and `<!-- /name -->` lines."""
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    text, count = re.subn(
        f"(?s){opening}.*?{closing}",
        lambda _: f"{opening}\n{markdown}\n{closing}",
        page.read_text(encoding="utf-8"),
    )
    if count == 0:
        raise KbqaError(f"{page} has no place for the table. Add the lines {opening} and {closing}.")
    write_atomically(page, text.encode())
