"""The comparison as JSON, CSV, Markdown and HTML."""

import json
from pathlib import Path
from typing import Any

from kbqa.settings import Settings
from kbqa_eval.comparison import plots
from kbqa_eval.documents import Section, write_csv, write_documents

_READING = (
    "Percent of test questions right under a forced best guess, then the difference from `none` in points with its "
    "95% paired bootstrap interval, which draws questions about the same fact together. "
    "Accuracy is subject and relation both right or, where questions "
    "have only answers, the first answer. `none` has no embeddings; `random` has frozen random ones. "
    "Differences are taken under the same seeds, so compare rows with unlike numbers of seeds by their differences."
)


def _number(value: float | None, scale: float = 100, digits: int = 1) -> str:
    return "" if value is None else f"{scale * value:.{digits}f}"


def _setting(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "default" if value is None else str(value)


def _cell(cell: dict[str, Any] | None) -> str:
    if not cell or "difference" not in cell:
        return _number(cell["value"]) if cell else ""
    low, high = (100 * end for end in cell["difference_interval"])
    return f"{_number(cell['value'])} ({100 * cell['difference']:+.1f}; {low:+.1f} to {high:+.1f})"


def view_table(view: dict[str, Any], backbones: dict[str, Any]) -> list[list[str]]:
    sizes = {measure: cell["questions"] for cells in view["rows"].values() for measure, cell in cells.items()}
    table = [["backbone", "seeds", *(f"{measure} (n={size:,})" for measure, size in sizes.items())]]
    for name, backbone in backbones.items():
        absent = "failed" if backbone["failures"] else "not run"
        cells = view["rows"].get(name)
        seeds = max((len(cell["by_seed"]) for cell in cells.values()), default=0) if cells else 0
        table.append(
            [name, str(seeds), *(absent if cells is None else _cell(cells.get(measure)) for measure in sizes)]
        )
    return table


def _sections(results: dict[str, Any]) -> list[Section]:
    views, backbones = results["views"], results["backbones"]
    sections = [Section("How to read this", _READING)]
    if failures := [
        [name, failure] for name, backbone in backbones.items() for failure in backbone["failures"]
    ]:
        sections.append(Section("Failures", table=[["backbone", "error"], *failures]))
    sections += [
        Section(title, view["verdict"], view_table(view, backbones), plots.intervals(view["rows"]))
        for title, view in views.items()
    ]
    costs = [
        [
            "backbone",
            "validation accuracy",
            "validation, empty look-ups",
            "link MRR",
            "embedding seconds",
            "build seconds",
        ]
    ]
    costs += [
        [
            *(
                name,
                _number(own["validation_accuracy"]),
                _number(own["validation_inference"]),
                _number(own["link_mrr"], 1, 3),
            ),
            *(_number(own["embedding_seconds"], 1, 0), _number(own["build_seconds"], 1, 0)),
        ]
        for name, own in backbones.items()
    ]
    figure = plots.against(next(iter(views.values()))["rows"], backbones) if views else None
    sections.append(
        Section(
            "Validation, link prediction and time",
            "Choose a backbone from these, not from test results.",
            costs,
            figure,
        )
    )

    name = Settings().backbone if Settings().backbone in backbones else "none"
    if stages := [
        [stage.replace("_", " "), _number(value)]
        for stage, value in backbones[name]["stages"].items()
        if value is not None
    ]:
        sections.append(Section(f"Stages of {name}", table=[["stage", "percent"], *stages]))
    errors = [
        [
            f"{stage} ({error['count']:,})" if place == 0 else "",
            example["question"],
            example["wanted"],
            example["chosen"],
        ]
        for stage, error in backbones[name]["errors"].items()
        for place, example in enumerate(error["examples"])
    ]
    sections.append(
        Section(
            f"Errors of {name}, by the first stage at fault",
            table=[["stage", "question", "wanted", "chosen"], *errors],
        )
    )
    devices = ", ".join(sorted({own["device"] for own in backbones.values() if own["device"]}))
    facts = results["settings"] | results["environment"] | {"trained on": devices}
    facts |= {
        key: results[key] for key in ("seeds", "graph_checksum", "questions_and_code_checksum", "rows_to_run")
    }
    table = [[key.replace("_", " "), _setting(value)] for key, value in facts.items()]
    return [*sections, Section("Settings, versions and checksums", table=[["setting", "value"], *table])]


def write_report(results: dict[str, Any], output: Path) -> None:
    (output / "results.json").write_text(json.dumps(results, indent=1), encoding="utf-8")
    header = [
        "view",
        "backbone",
        "measure",
        "questions",
        "value",
        "low",
        "high",
        "difference",
        "difference_low",
        "difference_high",
    ]
    cells = [
        [
            title,
            name,
            measure,
            cell["questions"],
            cell["value"],
            *cell["interval"],
            cell.get("difference"),
            *cell.get("difference_interval", [None] * 2),
        ]
        for title, view in results["views"].items()
        for name, own in view["rows"].items()
        for measure, cell in own.items()
    ]
    write_csv(output / "results.csv", [header, *cells])
    write_documents(output, "report", f"Backbones compared on {results['dataset']}", _sections(results))
