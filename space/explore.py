"""The Explore tab: the dataset, with span labels, rewriting labels and the detector side by side."""

from functools import lru_cache

import gradio as gr

from halluspan.agreement import THRESHOLDS
from halluspan.detection.result import Detection, Span
from halluspan.spans import to_mask, to_probs, to_ranges

from .catalogue import Answer
from .content import Content
from .limits import MODEL_QUEUE, check_text, told
from .views import LANGUAGES, certain, panel, render

PAGE_SIZE = 8
# A probability never reaches 1, so this much stands for the agreement of everyone.
SURE_PERCENT = 95


def detected(found: Detection, percent: int) -> list[Span]:
    """The detector's spans, where its probability is at least `percent`."""
    length = len(found.answer)
    likely = to_probs(found.soft_labels, length) >= percent / 100
    return certain(found.answer, to_ranges(likely & to_mask(found.hard_labels, length)))


def add_explore(content: Content, tab: gr.Tab) -> None:
    catalogue = content.catalogue
    panel(render("explore", "about", catalogue), elem_id="dataset")
    with gr.Row(elem_classes="halves"):
        with gr.Column(scale=3, min_width=260):
            languages = [(LANGUAGES.get(lang, lang), lang) for lang in catalogue.languages()]
            lang = gr.Dropdown(
                [("All languages", ""), *languages], value="", label="Language", filterable=False
            )
            query = gr.Textbox(label="Search", placeholder="Words, or an id", max_lines=1)
            hits = panel(elem_id="hits", js_on_load="halluspan.sendPicks(element, trigger)")
        with gr.Column(scale=8):
            choices = [(f"{percent} %", percent) for percent in sorted(THRESHOLDS)]
            agreement = gr.Radio(choices, value=min(THRESHOLDS), label="Agreement", elem_id="agreement")
            detail = panel(elem_id="detail")
    panel("".join(render("parts", "hint", line) for line in catalogue.credits))
    position = gr.Number(0, precision=0, visible=False)

    @lru_cache(maxsize=1024)
    def detect(answer: Answer) -> Detection:
        return next(content.detector.stream([answer.record]))

    def show(lang: str, query: str, percent: int, at: int = 0) -> tuple[str, str, int]:
        with told():
            check_text("question", query := query or "")
        answers = catalogue.search(lang or "", query)
        at = max(0, min(at, len(answers) - 1))
        listed = render("explore", "hits", answers, at, PAGE_SIZE)
        if not answers:
            return listed, "", at
        answer, least = answers[at], min(percent, SURE_PERCENT)
        found = detect(answer)
        return listed, render("explore", "detail", answer, percent, found, detected(found, least), least), at

    def pick(lang: str, query: str, percent: int, event: gr.EventData) -> tuple[str, str, int]:
        return show(lang, query, percent, int(event.position))

    filters = [lang, query, agreement]
    for triggers, work, inputs in (
        ([lang.change, query.change], show, filters),
        ([tab.select, agreement.change], show, [*filters, position]),
        ([hits.click], pick, filters),
    ):
        gr.on(
            triggers,
            work,
            inputs,
            [hits, detail, position],
            concurrency_id=MODEL_QUEUE,
            trigger_mode="always_last",
            show_progress="hidden",
            api_visibility="private",
        )
