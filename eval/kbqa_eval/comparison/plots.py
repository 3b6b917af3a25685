"""The comparison's plots."""

from typing import Any

from matplotlib.figure import Figure

from kbqa.settings import CONTROLS

_BLUE, _GREY = "#2152c8", "#6b7482"


def _colour(name: str) -> str:
    return _GREY if name in CONTROLS else _BLUE


def intervals(rows: dict[str, dict[str, Any]]) -> Figure | None:
    """A panel for each measure: every row's accuracy with its interval, and a line at `none`."""
    measures = list(dict.fromkeys(measure for cells in rows.values() for measure in cells))
    if not measures:
        return None
    figure = Figure((1 + 3 * len(measures), 0.9 + 0.23 * len(rows)), layout="constrained")
    for axes, measure in zip(
        figure.subplots(1, len(measures), sharey=True, squeeze=False)[0], measures, strict=True
    ):
        for place, (name, cells) in enumerate(rows.items()):
            if cell := cells.get(measure):
                axes.plot([100 * end for end in cell["interval"]], [place] * 2, color=_colour(name))
                axes.plot(100 * cell["value"], place, "o", color=_colour(name), markersize=4)
                if name == "none":
                    axes.axvline(100 * cell["value"], color=_GREY, linewidth=0.7, linestyle="--")
        axes.set(
            xlabel=f"{measure}, %",
            yticks=range(len(rows)),
            yticklabels=list(rows),
            ylim=(len(rows) - 0.5, -0.5),
        )
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def against(rows: dict[str, dict[str, Any]], backbones: dict[str, dict[str, Any]]) -> Figure:
    """The view's first measure against link prediction, and against time."""
    measure = next(iter(next(iter(rows.values()))))
    figure = Figure((10, 3.8), layout="constrained")
    panels = {"link_mrr": "link-prediction MRR on held-out facts", "build_seconds": "seconds to build"}
    for axes, (key, label) in zip(figure.subplots(1, 2, sharey=True), panels.items(), strict=True):
        for name, cells in rows.items():
            if backbones[name][key] is not None:
                point = backbones[name][key], 100 * cells[measure]["value"]
                axes.plot(*point, "o", color=_colour(name))
                axes.annotate(name, point, xytext=(4, 3), textcoords="offset points", fontsize=8)
        axes.set(xlabel=label, ylabel=f"{measure}, %")
        axes.margins(0.12)
        axes.spines[["top", "right"]].set_visible(False)
    return figure
