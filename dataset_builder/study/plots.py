"""The report's figures, each as an SVG data address for an `<img>`."""

import base64
import io
import warnings
from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from halluspan.agreement import THRESHOLDS

from .analysis import MAX_LEVELS, MEASURES, by_level
from .kinds import KINDS
from .material import FACTORS, Material

NAMES = {
    "span_labelling": "Span labelling",
    "rewriting": "Rewriting",
    "minutes": "Minutes",
    "deleted": "Characters deleted",
    "inserted": "Characters inserted",
    "agreement": "Observed agreement",
    **{f"marked_{percent}": f"Characters marked at {percent} %" for percent in THRESHOLDS},
}
COLOURS = {"span_labelling": "#0072b2", "rewriting": "#d55e00", "deleted": "#d55e00", "inserted": "#009e73"}


def plots(report: Mapping[str, Any], material: Material) -> dict[str, str]:
    # Text stays text, for the browser to draw in any script, and a user's `$` starts no formula.
    style: Any = {
        "svg.fonttype": "none",
        "svg.hashsalt": "halluspan",
        "text.parse_math": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    with mpl.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figures = {
            "methods": _methods(report, material),
            "participants": _participants(material),
            "edits": report["edits"] and _edits(report["edits"]),
        }
        return {name: _address(figure) for name, figure in figures.items() if figure}


def _address(figure: Figure) -> str:
    drawn = io.BytesIO()
    figure.savefig(drawn, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(drawn.getvalue()).decode()


def _methods(report: Mapping[str, Any], material: Material) -> Figure:
    figure = Figure((9, 3.2), layout="constrained")
    counts, agreements = figure.subplots(1, 2)
    ticks = [f"{percent} %" for percent in THRESHOLDS]
    for method, found in report["methods"].items():
        marked, colour = found["marked"].values(), COLOURS[method]
        counts.plot(ticks, [one["value"] for one in marked], "o-", color=colour, label=NAMES[method])
        low, high = zip(*(one["interval"] or [one["value"]] * 2 for one in marked), strict=True)
        counts.fill_between(ticks, low, high, color=colour, alpha=0.15, linewidth=0)
        values = (case.votes[method].agreement() for case in material.cases if method in case.votes)
        defined = np.clip([value for value in values if value is not None], 0, 1)
        agreements.hist(defined, bins=20, range=(0, 1), color=colour, alpha=0.55)
    counts.set(xlabel="Share of annotators, at least", ylabel="Characters marked per answer", ylim=(0, None))
    agreements.set(xlabel=NAMES["agreement"], ylabel="Answers")
    counts.legend(frameon=False)
    return figure


def _participants(material: Material) -> Figure | None:
    """The paper's Figure 2."""
    panels = {
        factor: [by_level(material.participants, factor, measure) for measure in MEASURES]
        for factor in FACTORS
    }
    rows = {factor: row for factor, row in panels.items() if 0 < max(map(len, row)) <= MAX_LEVELS}
    if not rows:
        return None
    figure = Figure((9, 2.8 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), len(MEASURES), squeeze=False)
    for line, (factor, row) in zip(grid, rows.items(), strict=True):
        for axes, measure, levels in zip(line, MEASURES, row, strict=True):
            axes.set(xlabel=factor.capitalize(), ylabel=NAMES[measure], visible=bool(levels))
            if levels:
                axes.boxplot(list(levels.values()), tick_labels=list(levels), widths=0.5, showmeans=True)
    return figure


def _edits(edits: Mapping[str, Any]) -> Figure:
    figure = Figure((9, 2.6), layout="constrained")
    for axes, side in zip(figure.subplots(1, 2), ("deleted", "inserted"), strict=True):
        axes.barh(KINDS, [edits[side][kind]["characters"] for kind in KINDS], color=COLOURS[side])
        axes.set(xlabel=NAMES[side], xlim=(0, None))
        axes.invert_yaxis()
    return figure
