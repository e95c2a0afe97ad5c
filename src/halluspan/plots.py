"""Scores by language, as a figure."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

from matplotlib.figure import Figure

from halluspan.reporting import METRIC_TITLES, TITLES, data_title, systems

# The plot stays readable by leaving out the robustness measurements.
_LEFT_OUT = {TITLES[name] for name in ("noisy", "off_topic", "snippets", "pipeline", "wikipedia")}


def scores_figure(results: Mapping[str, Any], metric: str = "iou") -> Figure:
    """One marker per system and language, with its 95 % interval where there is one."""
    shown = {title: summary for title, summary in systems(results).items() if title not in _LEFT_OUT}
    columns = [*next(iter(shown.values()))["languages"], "mean"]
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    axes = figure.subplots()
    for number, ((title, summary), marker) in enumerate(zip(shown.items(), cycle("osD^v<>PX"), strict=False)):
        entries = [summary["mean"] if name == "mean" else summary["languages"][name] for name in columns]
        places = [column + 0.7 * ((number + 0.5) / len(shown) - 0.5) for column in range(len(columns))]
        (points,) = axes.plot(places, [entry[metric] for entry in entries], marker, markersize=5, label=title)
        for place, entry in zip(places, entries, strict=True):
            if interval := entry.get(f"{metric}_interval"):
                axes.plot([place, place], interval, color=points.get_color(), linewidth=1)
    axes.set_xticks(range(len(columns)), columns, parse_math=False)
    axes.set_ylabel(METRIC_TITLES[metric])
    axes.set_title(f"{results['model']} on {data_title(results)}", parse_math=False)
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure
