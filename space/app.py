"""The Space: four tabs and two endpoints around one detector."""

import os
import sys
from pathlib import Path

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from halluspan.errors import HalluspanError
from halluspan.sample import NOTICE, read_sample

from .annotate import add_annotate
from .api import add_api
from .check import add_check
from .content import SHIPPED, Content, open_content
from .explore import add_explore
from .limits import REQUEST_BYTES, TEXT_LIMITS, WAITING_REQUESTS
from .results import add_results
from .settings import read_places
from .views import PAGE, TEMPLATES, panel, render
from .worksheet import sample_tasks


def build_app(content: Content) -> gr.Blocks:
    app = gr.Blocks(title="halluspan", analytics_enabled=False)
    with app:
        panel(render("parts", "header", content), elem_id="header")
        with gr.Tabs():
            with gr.Tab("Check"):
                add_check(content.detector)
            with gr.Tab("Explore") as tab:
                add_explore(content, tab)
            with gr.Tab("Annotate") as tab:
                add_annotate(tab)
            with gr.Tab("Results") as tab:
                add_results(content, tab)
        panel(render("parts", "footer", content), elem_id="footer")
        add_api(content.detector)
    # With `api_open`, a request could go round the queue and its limits.
    app.queue(max_size=WAITING_REQUESTS, api_open=False, default_concurrency_limit=1)
    return app


def launch(content: Content, host: str | None = None, port: int | None = None) -> gr.Blocks:
    """Start serving in the background. The model has run once by then, so the first visitor does not wait."""
    item = read_sample()[0]
    content.detector.rewrite(item.question, item.answer, item.evidence)
    # A right answer is the kind that gets a second reading.
    content.detector.detect(item.question, item.evidence, item.evidence)
    script = TEMPLATES.get_template("page.js.jinja").render(tasks=sample_tasks(), limits=TEXT_LIMITS)
    app = build_app(content)
    app.launch(
        server_name=host or default_host(),
        server_port=port,
        prevent_thread_lock=True,
        theme=_theme(),
        css_paths=PAGE / "page.css",
        head=f"<script>{script}</script>",
        footer_links=["api"],
        app_kwargs={"middleware": [Middleware(RequestBodyLimitMiddleware, max_body_size=REQUEST_BYTES)]},
        # Files come inside events, so Gradio's upload route, which keeps what it gets, takes nothing.
        max_file_size=0,
        share=False,
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        quiet=True,
    )
    return app


def default_host() -> str:
    return os.environ.get("GRADIO_SERVER_NAME") or ("0.0.0.0" if "SPACE_ID" in os.environ else "127.0.0.1")


def serve(content: Content, host: str | None = None, port: int | None = None) -> None:
    app = launch(content, host, port)
    print(*content.notices, f"The Space is at {app.local_url} (Ctrl+C stops it)", sep="\n", flush=True)
    app.block_thread()


def folder_content(space: Path) -> Content:
    """What a staged folder names. The shipped detector and the sample stand in for folders that are gone."""
    model, dataset = read_places(space)
    stand_ins = {
        "model": (model, f"the shipped detector {SHIPPED.repo}"),
        "dataset": (dataset, f"the {NOTICE}"),
    }
    notices = [
        f"The release's {name} is not beside this Space, so it uses {stand_in}."
        for name, (place, stand_in) in stand_ins.items()
        if place is None
    ]
    return open_content(model or SHIPPED, dataset, notices)


def serve_folder(space: Path) -> None:
    try:
        serve(folder_content(space))
    except (HalluspanError, OSError) as error:
        sys.exit(f"halluspan: {error}")


def _theme() -> gr.themes.Base:
    """The visitor's own fonts: they cover every script, and nothing is fetched for them."""
    return gr.themes.Base(
        primary_hue="indigo",
        neutral_hue="slate",
        radius_size="lg",
        font=[gr.themes.Font(name) for name in ("system-ui", "sans-serif")],
        font_mono=[gr.themes.Font(name) for name in ("ui-monospace", "monospace")],
    ).set(button_primary_background_fill="*primary_600", button_primary_background_fill_hover="*primary_700")
