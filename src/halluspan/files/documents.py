"""Evidence from text, Markdown and HTML files, as plain text with one block to a line."""

from pathlib import Path
from typing import Any

from halluspan.errors import HalluspanError
from halluspan.files.tables import open_text

MAX_BYTES = 20_000_000
HTML, MARKDOWN = (".html", ".htm", ".xhtml"), (".md", ".markdown")
SUFFIXES = (".txt", *MARKDOWN, *HTML)
_UNSEEN = "//script | //style | //head | //nav | //noscript | //template | //*[@hidden] | //comment()"
_BLOCKS = (
    "p",
    "div",
    "br",
    "li",
    "dt",
    "dd",
    "tr",
    "caption",
    "figcaption",
    "pre",
    "blockquote",
    "section",
    "article",
    "header",
    "footer",
    "table",
    "ul",
    "ol",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
)


def read_document(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise HalluspanError(f"{path.name}: larger than {MAX_BYTES // 1_000_000} MB, the limit for evidence")
    try:
        with open_text(path) as file:
            text = file.read()
    except UnicodeError:
        text = "\0"
    if "\0" in text or text.startswith("%PDF"):
        raise HalluspanError(f"{path.name}: not UTF-8 text; evidence is a text, Markdown or HTML file")
    if path.suffix.lower() in MARKDOWN:
        from markdown_it import MarkdownIt

        return html_text(MarkdownIt("js-default").render(text))
    return html_text(text) if path.suffix.lower() in HTML else text


def html_text(markup: str) -> str:
    """What a reader sees of a page's main content. A table row stays on one line, with its heading."""
    from lxml import etree, html

    try:
        page: Any = html.document_fromstring(markup.encode(), html.HTMLParser(encoding="utf-8"))
    except etree.ParserError:
        return ""
    for element in page.xpath(_UNSEEN):
        if element.getparent() is not None:
            element.drop_tree()
    main = next(page.iter("main"), page)
    pieces = []
    for event, element in etree.iterwalk(main, events=("start", "end")):
        gap = "\0" if element.tag in _BLOCKS else " " if element.tag in ("td", "th") else ""
        pieces += [gap, (element.text if event == "start" else element.tail) or ""]
    lines = (" ".join(line.split()) for line in "".join(pieces).split("\0"))
    return "\n".join(filter(None, lines))
