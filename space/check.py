"""The Check tab: one answer, its marks and a suggested rewrite."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import gradio as gr

from halluspan.detection.detector import Detector
from halluspan.errors import HalluspanError
from halluspan.files.documents import SUFFIXES, read_document
from halluspan.sample import NOTICE, read_sample
from halluspan.wikipedia import look_up

from .api import detection_fields
from .files import file_button, received
from .limits import MODEL_QUEUE, check_text, read_request, told
from .sensitivity import STEPS, spans_at
from .views import LANGUAGES, carrier, panel, render

# An item of the sample, whether its evidence is given, and what its button says after the language.
EXAMPLES = (
    ("sample-en-2", True, ""),
    ("sample-zh-10", True, ""),
    ("sample-ar-2", True, ""),
    ("sample-hi-4", True, ""),
    ("sample-de-2", True, ""),
    ("sample-en-3", True, ", right"),
    ("sample-es-2", True, ", right"),
    ("sample-en-8", False, ", no evidence"),
)


def add_check(detector: Detector) -> None:
    with gr.Row(elem_id="examples"):
        panel(render("parts", "hint", f"Try one from the {NOTICE}:"))
        examples = {gr.Button(label, size="sm"): texts for label, texts in _examples()}
    with gr.Row(elem_classes="halves"):
        with gr.Column(scale=5):
            question = gr.Textbox(label="Question", placeholder="What was asked", max_lines=3)
            answer = gr.Textbox(label="Answer", placeholder="What the model said", lines=4, max_lines=12)
            evidence = gr.Textbox(
                label="Evidence",
                placeholder="A source that you trust. Without one, marks only say what to check.",
                lines=6,
                max_lines=10,
                autoscroll=False,
            )
            with gr.Row(elem_classes="tools"):
                upload = file_button("Add a file", SUFFIXES, "evidence-file")
                wikipedia = gr.Button("Send question to Wikipedia", size="md")
                clear = gr.Button("Clear", size="md")
            go = gr.Button("Check the answer", variant="primary")
            sources = panel(elem_id="sources")
        with gr.Column(scale=6):
            marks = panel(render("check", "empty"), elem_id="marks")
            with gr.Column(visible=False) as details:
                level = gr.Slider(
                    -STEPS,
                    STEPS,
                    0,
                    step=1,
                    label="Sensitivity",
                    info="Left marks less, right marks more. 0 is the detector's own choice.",
                    elem_id="sensitivity",
                )
                suggestion = panel(elem_id="suggestion")
                download = gr.Button("Download JSON", size="md")
    levels, report = carrier(), carrier()
    texts = [question, answer, evidence]
    result = [marks, levels, level, suggestion, report, details]

    def check(question: str, answer: str, evidence: str) -> Iterator[dict[Any, Any]]:
        """The marks go out first, since the rewrite takes several more runs of the model."""
        with told():
            record = read_request(question, answer, evidence)
            found = next(detector.stream([record]))
            # Every position of the slider is drawn now, so that moving it asks nothing of the server.
            drawn = {
                n: render("check", "marks", found, spans_at(found, n), n) for n in range(-STEPS, STEPS + 1)
            }
            fields = {"question": record.question, "answer": record.answer, **detection_fields(found)}
            yield {
                marks: drawn[0],
                levels: json.dumps(drawn, ensure_ascii=False),
                level: 0,
                suggestion: render("check", "waiting"),
                report: _json(fields),
                details: gr.Column(visible=True),
            }
            rewrite = detector.correct(record, found)
            yield {
                suggestion: render("check", "suggestion", rewrite),
                report: _json({**fields, "rewrite": rewrite.to_dict()}),
            }

    filled = [
        button.click(None, None, [*texts, sources], js=f"() => {json.dumps([*values, ''])}").then
        for button, values in examples.items()
    ]
    for listen in (partial(gr.on, [go.click, question.submit, answer.submit]), *filled):
        listen(
            check,
            texts,
            result,
            concurrency_id=MODEL_QUEUE,
            show_progress="minimal",
            show_progress_on=marks,
            trigger_mode="always_last",
            api_visibility="private",
        )
    levels.change(None, js="() => halluspan.reveal()")
    level.change(None, [level, levels], marks, js="halluspan.atLevel", trigger_mode="multiple")
    download.click(None, report, js="(text) => halluspan.download('halluspan.json', text)")
    clear.click(
        lambda: ("", "", "", "", render("check", "empty"), gr.Column(visible=False)),
        None,
        [*texts, sources, marks, details],
        api_visibility="private",
    )
    upload.upload(_from_file, evidence, evidence, api_visibility="private")
    wikipedia.click(
        _from_wikipedia,
        [question, evidence],
        [evidence, sources],
        concurrency_limit=4,
        api_visibility="private",
    )


def _examples() -> Iterator[tuple[str, list[str]]]:
    items = {item.id: item for item in read_sample()}
    for name, grounded, remark in EXAMPLES:
        item = items[name]
        yield LANGUAGES[item.lang] + remark, [item.question, item.answer, item.evidence if grounded else ""]


def _json(fields: dict[str, Any]) -> str:
    return json.dumps(fields, ensure_ascii=False, indent=1) + "\n"


def _from_file(evidence: str, event: gr.EventData) -> str:
    with told(), received(event, SUFFIXES) as path:
        if not (text := read_document(path)).strip():
            raise HalluspanError(f"{path.name} holds no text")
        return _added(evidence, [text])


def _from_wikipedia(question: str, evidence: str) -> tuple[str, str]:
    with told():
        check_text("question", question := question or "")
        if not (pages := look_up(question)):
            raise HalluspanError("Wikipedia has no article that fits the question")
        return _added(evidence, [page.text for page in pages]), render("check", "sources", pages)


def _added(evidence: str | None, texts: list[str]) -> str:
    """What the visitor has already put in stays."""
    evidence = evidence or ""
    joined = "\n\n".join(filter(None, [evidence, *(text for text in texts if text not in evidence)]))
    check_text("evidence", joined)
    return joined
