"""Evidence from text, Markdown and HTML files, as plain text with one block to a line."""

from pathlib import Path
from typing import Any

from halluspan.errors import HalluspanError, located
from halluspan.files.sizes import check_size
from halluspan.files.tables import open_text

MAX_BYTES = 20_000_000
MAX_MARKDOWN_BYTES = 5_000_000
# Each of these signs may become an element, which takes far more time and memory than its text.
MAX_SIGNS = 500_000
_HTML_SIGNS, _MARKDOWN_SIGNS = "<", "\n*_~`[<>|&\\"
HTML, MARKDOWN = (".html", ".htm", ".xhtml"), (".md", ".markdown")
SUFFIXES = (".txt", *MARKDOWN, *HTML)
_UNSEEN = ("script", "style", "head", "nav", "noscript", "template")
_BLOCKS = {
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
}


def read_text(path: Path, max_bytes: int) -> str:
    """A whole text file, with "\\n" for every line end."""
    with located(path):
        if not path.exists() or path.is_dir():
            raise HalluspanError("no such file")
        check_size(path.stat().st_size, max_bytes, "bytes")
        try:
            with open_text(path) as file:
                # A pipe states no size.
                text = file.read(max_bytes + 1)
        except UnicodeError:
            text = "\0"
        check_size(len(text), max_bytes, "bytes")
        if "\0" in text or text.startswith(("%PDF", "{\\rtf")):
            raise HalluspanError("not UTF-8 text; save it as plain text in UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_document(path: Path) -> str:
    suffix = path.suffix.lower()
    text = read_text(path, MAX_MARKDOWN_BYTES if suffix in MARKDOWN else MAX_BYTES)
    if suffix not in (*MARKDOWN, *HTML):
        return text
    with located(path):
        signs = sum(map(text.count, _MARKDOWN_SIGNS if suffix in MARKDOWN else _HTML_SIGNS))
        check_size(signs, MAX_SIGNS, "signs of markup", "save it as plain text")
        return html_text(_markdown_html(text) if suffix in MARKDOWN else text)


def _markdown_html(text: str) -> str:
    from markdown_it import MarkdownIt

    markdown = MarkdownIt("js-default")
    # Addresses are not seen, and one that is defined once would be written out at each use.
    for rule in ("link_open", "link_close", "image"):
        markdown.add_render_rule(rule, lambda *_: "")
    return str(markdown.render(text))


def html_text(markup: str) -> str:
    """What a reader sees of a page's main content. A table row stays on one line, with its heading."""
    from lxml import etree

    parser: Any = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    page: Any = etree.fromstring(markup.encode(), parser)
    # The parser forgives everything but this, where it would leave out the rest of the page.
    if any("depth" in error.message for error in parser.error_log.filter_from_fatals()):
        raise HalluspanError("its tags are nested too deeply; save it as plain text")
    if page is None:
        return ""
    main = next((one for one in page.iter("main") if "hidden" not in one.attrib), page)
    main.tail = None
    pieces = []
    walk: Any = etree.iterwalk(main, events=("start", "end"))
    for event, element in walk:
        tag = element.tag
        seen = tag not in _UNSEEN and element.get("hidden") is None
        if seen:
            pieces.append("\0" if tag in _BLOCKS else " " if tag in ("td", "th") else "")
        if event == "end":
            pieces.append(element.tail or "")
        elif seen:
            pieces.append(element.text or "")
        else:
            walk.skip_subtree()
    lines = (" ".join(line.split()) for line in "".join(pieces).split("\0"))
    return "\n".join(filter(None, lines))
