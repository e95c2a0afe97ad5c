"""A handout as a Word file that opens with tracking on."""

from pathlib import Path

import docx
import regex
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml.ns import qn
from docx.oxml.parser import OxmlElement
from docx.shared import Pt, RGBColor

from .handout import Handout

# By id, since python-docx reads through every style to find one by name.
_STYLES = {"title": "Title", "heading": "Heading2", "marker": "Marker", "text": None}
_RIGHT_TO_LEFT = r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]"
_LEFT_TO_RIGHT = r"\p{Bidi_Class=L}"
_STARTS_RIGHT = regex.compile(rf"[^{_LEFT_TO_RIGHT}]*?{_RIGHT_TO_LEFT}")
# Word orders text by each run's flag, not by its letters.
_RIGHT_RUN = regex.compile(rf"({_RIGHT_TO_LEFT}[^{_LEFT_TO_RIGHT}]*)")


def write_handout(path: Path, handout: Handout) -> None:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    marker = document.styles.add_style("Marker", WD_STYLE_TYPE.PARAGRAPH)
    marker.font.size, marker.font.color.rgb = Pt(9), RGBColor(0x66, 0x66, 0x66)
    for role, text in handout.blocks:
        for line in text.split("\n"):
            _add_line(document, line, _STYLES[role])
    # The schema fixes the order of settings; these two come just before the default tab stop.
    following = document.settings.element.find(qn("w:defaultTabStop"))
    lock = {qn("w:edit"): "trackedChanges", qn("w:enforcement"): "1"}
    following.addprevious(OxmlElement("w:trackRevisions"))
    following.addprevious(OxmlElement("w:documentProtection", lock))
    document.save(str(path))


def _add_line(document: Document, line: str, style: str | None) -> None:
    paragraph = document.add_paragraph()
    if style:
        paragraph._p.style = style
    if _STARTS_RIGHT.match(line):
        paragraph._p.get_or_add_pPr().append(OxmlElement("w:bidi"))
    for index, piece in enumerate(_RIGHT_RUN.split(line)):
        if piece:
            run = paragraph.add_run(piece)
            if index % 2:
                run.font.rtl = True
