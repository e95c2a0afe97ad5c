"""The Results tab: the detector's results file, as plots and tables."""

import base64
import io
from functools import cache
from typing import Any

import gradio as gr
from markdown_it import MarkdownIt

from halluspan.reporting import METRIC_TITLES, data_title, results_text

from .views import panel, render


def add_results(results: dict[str, Any] | None, tab: gr.Tab) -> None:
    if results is None:
        panel(render("results", "missing"), elem_id="scores")
        return
    panel(render("results", "about", results, data_title(results)), elem_id="scores")
    choices = [(title, name) for name, title in METRIC_TITLES.items()]
    metric = gr.Radio(choices, value="iou", label="Score", elem_id="metric")
    plot = panel(elem_id="plot")
    # This preset escapes any HTML in the names that the tables hold.
    panel(MarkdownIt("js-default").render(results_text(results)), elem_id="tables")

    @cache
    def draw(name: str) -> str:
        from halluspan.plots import scores_figure

        image = io.BytesIO()
        scores_figure(results, name).savefig(image, format="svg")
        return render("results", "plot", base64.b64encode(image.getvalue()).decode(), METRIC_TITLES[name])

    gr.on(
        [tab.select, metric.change], draw, metric, plot, trigger_mode="always_last", api_visibility="private"
    )
