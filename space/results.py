"""The Results tab: results files, as plots and tables."""

import base64
import io
from functools import cache
from typing import Any

import gradio as gr
from markdown_it import MarkdownIt

from halluspan.detection.locating import SHIPPED
from halluspan.layout import RESULTS_FILE, read_results
from halluspan.reporting import METRIC_TITLES, data_title, results_text

from .content import Content
from .views import panel, render


def results_files(content: Content) -> dict[str, dict[str, Any]]:
    """The Space's own detector's, then the shipped ones', which are comparable with the leaderboard."""
    own = {f"{content.name} (in this Space)": content.results} if content.results else {}
    shipped = {
        path.parent.name: read_results(path.parent) for path in sorted(SHIPPED.glob(f"*/{RESULTS_FILE}"))
    }
    return own | {
        f"{name} (shipped)": results
        for name, results in shipped.items()
        if all(results["scores"] != mine["scores"] for mine in own.values())
    }


def add_results(content: Content, tab: gr.Tab) -> None:
    files = results_files(content)
    if content.results is None:
        panel(
            render(
                "parts", "hint", "This Space's detector has no results file; halluspan evaluate writes one."
            )
        )
    if not files:
        return
    with gr.Row():
        detector = gr.Radio(list(files), value=next(iter(files)), label="Detector", scale=3)
        metric = gr.Radio(
            [(title, name) for name, title in METRIC_TITLES.items()], value="iou", label="Score"
        )
    scores = panel(elem_id="scores")

    @cache
    def draw(name: str, metric: str) -> str:
        from halluspan.plots import scores_figure

        results, image = files[name], io.BytesIO()
        scores_figure(results, metric).savefig(image, format="svg")
        svg = base64.b64encode(image.getvalue()).decode()
        # This preset escapes any HTML in the names that the tables hold.
        tables: str = MarkdownIt("js-default").render(results_text(results))
        return render("results", "scores", results, data_title(results), svg, METRIC_TITLES[metric]) + tables

    triggers = [tab.select, detector.change, metric.change]
    gr.on(triggers, draw, [detector, metric], scores, trigger_mode="always_last", api_visibility="private")
