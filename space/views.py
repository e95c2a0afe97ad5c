"""The page's HTML. Templates escape whatever they are given, so a visitor's text stays text."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import gradio as gr
import regex
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from halluspan.detection.result import Span
from halluspan.rewriting.rewrite import Rewrite
from halluspan.sample import NOTICE
from halluspan.spans import Range

PAGE = Path(__file__).parent / "page"
# From which probability a mark has which look. Each has its own underline, for those who see no colour.
BANDS = {"high": 0.8, "medium": 0.5, "low": 0.0}
LANGUAGES = {
    "en": "English",
    "zh": "中文",
    "ar": "العربية",
    "ca": "Català",
    "cs": "Čeština",
    "de": "Deutsch",
    "es": "Español",
    "eu": "Euskara",
    "fa": "فارسی",
    "fi": "Suomi",
    "fr": "Français",
    "hi": "हिन्दी",
    "it": "Italiano",
    "sv": "Svenska",
}
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}")


def direction(text: str) -> str:
    """That of most letters. A browser's "auto" goes by the first, which may open a Latin name."""
    return "rtl" if len(_RIGHT_TO_LEFT.findall(text)) > len(_LEFT_TO_RIGHT.findall(text)) else "ltr"


def band(prob: float) -> str:
    return next(name for name, least in BANDS.items() if prob >= least)


def certain(text: str, ranges: Iterable[Range]) -> list[Span]:
    return [Span(start, end, 1.0, text[start:end]) for start, end in ranges]


def pieces(text: str, spans: Sequence[Span], offset: int = 0) -> Iterator[tuple[str, Span | None]]:
    """All of `text`, cut at the edges of spans. It starts at `offset` of the text that they count in."""
    at = 0
    for span in spans:
        start, end = max(span.start - offset, at), min(span.end - offset, len(text))
        if start < end:
            yield from ((text[at:start], None), (text[start:end], span))
            at = end
    yield text[at:], None


def changes(rewrite: Rewrite) -> Iterator[tuple[str, str, int]]:
    """Each segment, with where in the original it starts."""
    at = 0
    for kind, text in rewrite.segments():
        yield kind, text, at
        at += 0 if kind == "inserted" else len(text)


TEMPLATES = Environment(
    loader=FileSystemLoader(PAGE),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals |= {helper.__name__: helper for helper in (direction, band, certain, pieces, changes)}
TEMPLATES.globals |= {"NOTICE": NOTICE, "BANDS": BANDS, "LANGUAGES": LANGUAGES}
TEMPLATES.filters["percent"] = "{:.0%}".format


def render(template: str, macro: str, *values: Any) -> str:
    return str(getattr(TEMPLATES.get_template(f"{template}.html.jinja").module, macro)(*values))


def panel(value: str = "", **options: Any) -> gr.HTML:
    return gr.HTML(value, apply_default_css=False, elem_classes="panel", **options)


def carrier(value: str = "") -> gr.Textbox:
    """A value that the visitor's browser keeps between events. `gr.State` would keep it on the server."""
    return gr.Textbox(value, visible=False)
