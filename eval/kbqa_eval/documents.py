"""One document as Markdown, as a self-contained page, and as CSV. Text stays text in each."""

import csv
import html
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1b2230; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
div { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #d9dde4; text-align: left; vertical-align: top }
svg { max-width: 100%; height: auto; margin-top: 1rem } h2 { margin-top: 2.2rem; font-size: 1.15rem }
"""
_MARKUP = re.compile(r"([\\`*_\[\]<>|&])")


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    table: list[list[str]] | None = None
    """Its first row is the header."""
    figure: "Figure | None" = None


def markdown_table(rows: list[list[str]]) -> str:
    lines = [" | ".join(_MARKUP.sub(r"\\\1", " ".join(cell.split())) for cell in row) for row in rows]
    return "\n".join(f"| {line} |" for line in [lines[0], " | ".join(["---"] * len(rows[0])), *lines[1:]])


def as_markdown(title: str, sections: list[Section]) -> str:
    blocks = ["# " + _MARKUP.sub(r"\\\1", title)]
    for section in sections:
        if section.text or section.table:
            blocks += [
                f"## {section.title}",
                section.text,
                markdown_table(section.table) if section.table else "",
            ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def as_html(title: str, sections: list[Section]) -> str:
    blocks = [f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{html.escape(title)}</title>']
    blocks.append(
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style><h1>{html.escape(title)}</h1>'
    )
    for section in sections:
        text = re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(section.text))
        blocks.append(f"<h2>{html.escape(section.title)}</h2><p>{text}</p>")
        if section.table:
            rows = (
                "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>"
                for tag, row in zip(["th"] + ["td"] * len(section.table), section.table, strict=False)
            )
            blocks.append(f"<div><table>{''.join(rows)}</table></div>")
        if section.figure:
            blocks.append(_svg(section.figure))
    return "\n".join(blocks) + "</html>\n"


def _svg(figure: "Figure") -> str:
    from matplotlib import rc_context

    drawing = io.StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "kbqa"}):
        figure.savefig(drawing, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "<svg" + drawing.getvalue().partition("<svg")[2]


def write_csv(path: Path, rows: list[list[Any]]) -> None:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [
                f"'{cell}"
                if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
                else cell
                for cell in row
            ]
            for row in rows
        )


def write_documents(output: Path, name: str, title: str, sections: list[Section]) -> None:
    (output / f"{name}.md").write_text(as_markdown(title, sections), encoding="utf-8")
    (output / f"{name}.html").write_text(as_html(title, sections), encoding="utf-8")
