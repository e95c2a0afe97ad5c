"""The Annotate tab. The work lives in the visitor's browser, where `page/page.js.jinja` keeps it."""

import json

import gradio as gr

from halluspan.errors import HalluspanError

from .files import file_button, received
from .limits import read_request, told
from .views import carrier, panel, render
from .worksheet import SUFFIXES, corpus_lines, read_tasks, task, typed_rewrite


def add_annotate(tab: gr.Tab) -> None:
    panel(render("annotate", "about"))
    with gr.Row(elem_classes="halves"):
        with gr.Column():
            question = gr.Textbox(label="Asked", interactive=False, elem_id="asked")
            editor = gr.Textbox(
                label="Your rewrite",
                lines=5,
                max_lines=16,
                interactive=True,
                autoscroll=False,
                elem_id="editor",
            )
            with gr.Row(elem_classes="tools"):
                back, undo, right, onward = (
                    gr.Button(label, size="md", variant="primary" if label == "Next" else "secondary")
                    for label in ("Previous", "Undo edits", "Right as it is", "Next")
                )
            status = panel(elem_id="progress")
        with gr.Column():
            marks = panel(elem_id="deletions")
            evidence = gr.Textbox(label="Reference", interactive=False, max_lines=8, autoscroll=False)
    with gr.Row(elem_classes="tools"):
        upload = file_button("Open a file of answers", SUFFIXES, "answers-file")
        download = gr.Button("Download my work", size="md")
        forget = gr.Button("Delete my work", size="md")
    with gr.Accordion("Add an answer of your own", open=False):
        own = [gr.Textbox(label="New question"), gr.Textbox(label="New answer", lines=3)]
        add = gr.Button("Add it", size="md")
    original, tasks, work, corpus = (carrier() for _ in range(4))
    sheet = [question, evidence, original, editor, status]

    for listen, step in (
        (tab.select, "move(0)"),
        (back.click, "move(-1)"),
        (onward.click, "move(1)"),
        (undo.click, "undo()"),
        (right.click, "accept()"),
        (forget.click, "forget()"),
    ):
        listen(None, None, sheet, js=f"() => halluspan.sheet.{step}", trigger_mode="multiple")
    editor.change(None, None, status, js="() => halluspan.sheet.status()", trigger_mode="multiple")
    gr.on(
        [original.change, editor.change],
        _draw,
        [original, editor],
        marks,
        trigger_mode="always_last",
        show_progress="hidden",
        concurrency_limit=4,
        api_visibility="private",
    )
    upload.upload(_from_file, None, tasks, api_visibility="private").success(
        None, tasks, sheet, js="(tasks) => halluspan.sheet.open(JSON.parse(tasks))"
    )
    add.click(_from_texts, own, [tasks, *own], api_visibility="private").success(
        None, tasks, sheet, js="(task) => halluspan.sheet.add(JSON.parse(task))"
    )
    download.click(
        _corpus, work, corpus, js="() => halluspan.sheet.work()", api_visibility="private"
    ).success(None, corpus, js="(text) => halluspan.download('rewrites.jsonl', text)")


def _draw(original: str, typed: str) -> str:
    with told():
        return render("annotate", "marks", typed_rewrite(original or "", typed or ""))


def _from_file(event: gr.EventData) -> str:
    with told(), received(event, SUFFIXES) as path:
        return json.dumps(read_tasks(path))


def _from_texts(question: str, answer: str) -> tuple[str, str, str]:
    with told():
        return json.dumps(task(read_request(question, answer or "", None))), "", ""


def _corpus(work: str) -> str:
    saved = json.loads(work)
    with told():
        if not saved["done"]:
            raise HalluspanError("there is no work yet; rewrite an answer, or say that it is right as it is")
        return "".join(corpus_lines(saved["annotator"], saved["done"]))
