"""Tracked changes in a Word file, as the text with all of them rejected and with all of them accepted."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal

from lxml import etree

from halluspan.errors import HalluspanError, located
from halluspan.rewriting.package import main_part
from halluspan.rewriting.rewrite import Kind, Rewrite

# Which of the two texts something belongs to. Nested changes intersect, so an insertion that was
# later deleted belongs to neither.
_OLD, _NEW, _BOTH = 1, 2, 3
_KINDS: dict[int, Kind] = {_OLD: "deleted", _NEW: "inserted", _BOTH: "kept"}

# Transitional and strict namespaces, under the prefixes that the standard uses.
_PREFIXES = {
    "http://schemas.openxmlformats.org/wordprocessingml/2006/main": "w",
    "http://purl.oclc.org/ooxml/wordprocessingml/main": "w",
    "http://schemas.openxmlformats.org/officeDocument/2006/math": "m",
    "http://purl.oclc.org/ooxml/officeDocument/math": "m",
    "http://schemas.openxmlformats.org/markup-compatibility/2006": "mc",
    "http://schemas.microsoft.com/office/word/2010/wordml": "w14",
    "http://schemas.microsoft.com/office/word/2015/wordml/symex": "w16se",
}
_CHANGES = {
    **dict.fromkeys(("w:del", "w:moveFrom", "w:cellDel", "w14:conflictDel"), _OLD),
    **dict.fromkeys(("w:ins", "w:moveTo", "w:cellIns", "w14:conflictIns"), _NEW),
}
# Where an element's properties say that it was itself inserted or deleted.
_PROPERTIES = {"w:r": "{*}rPr/*", "w:tr": "{*}trPr/*", "w:tc": "{*}tcPr/*", "w:p": "{*}pPr/{*}rPr/*"}
_CHARACTERS = {
    "w:tab": "\t",
    "w:ptab": "\t",
    "w:br": "\n",
    "w:cr": "\n",
    "w:noBreakHyphen": "\u2011",
    "w:softHyphen": "\u00ad",
}
# Not the body's text: pictures and text boxes, and the phonetic guide above a word.
_APART = {"w:drawing", "w:pict", "w:object", "w:txbxContent", "w:rt"}


@dataclass(slots=True)
class _Piece:
    sides: int
    text: str
    # A "mark" ends a paragraph. At a "wall" (a cell's edge, the body's end) one ends even without its mark.
    role: Literal["text", "mark", "wall"] = "text"


def read_docx(path: str | Path) -> Rewrite:
    """The whole body, paragraphs joined by "\\n". A move is a deletion and an insertion."""
    with located(path):
        root = main_part(Path(path))
        if _name(root.tag) != "w:document":
            raise HalluspanError("not a Word document")
        body = _Body()
        for element in root.iterchildren("{*}body"):
            body.visit(element, _BOTH)
    pieces = _joined_paragraphs([*body.pieces, _Piece(_BOTH, "", "wall")])
    return Rewrite.from_segments((_KINDS[piece.sides], piece.text) for piece in pieces if piece.sides)


@dataclass
class _Body:
    pieces: list[_Piece] = field(default_factory=list)
    # For each open field: the piece at which its code began, or None once its result has begun.
    fields: list[int | None] = field(default_factory=list)

    def visit(self, element: etree._Element, sides: int) -> None:
        name = _name(element.tag)
        if name in _APART or name.endswith(("Pr", "PrEx")):
            return
        if name in ("w:t", "m:t", "w:delText"):
            self.pieces.append(_Piece(sides, element.text or ""))
        elif name in _CHARACTERS:
            self.pieces.append(_Piece(sides, _CHARACTERS[name]))
        elif name in ("w:sym", "w16se:symEx"):
            self.pieces.append(_Piece(sides, _symbol(element)))
        elif name == "w:fldChar":
            self.field_edge(_attribute(element, "fldCharType"))
        elif name == "mc:AlternateContent":
            # All branches say the same. The fallback, which comes last, says it without extensions.
            for branch in [branch for branch in element if len(branch)][-1:]:
                self.visit(branch, sides)
        elif name == "w:altChunk":
            raise HalluspanError("part of its text is an embedded file; open it in Word and save it again")
        elif name == "w:p":
            self.visit_children(element, sides)
            self.pieces.append(_Piece(sides & _own_sides(element, name), "\n", "mark"))
        elif name == "w:tc":
            wall = _Piece(sides & _own_sides(element, name), "", "wall")
            self.pieces.append(wall)
            self.visit_children(element, wall.sides)
            self.pieces.append(wall)
        else:
            # Runs, rows, changes and whatever only wraps text: links, controls, smart tags, simple fields.
            self.visit_children(element, sides & _own_sides(element, name))

    def visit_children(self, element: etree._Element, sides: int) -> None:
        for child in element:
            self.visit(child, sides)

    def field_edge(self, edge: str) -> None:
        """Only a field's result is text. Its code may hold other fields, whose results are not shown."""
        if edge == "begin":
            self.fields.append(len(self.pieces))
        elif self.fields:
            if (code := self.fields.pop()) is not None:
                del self.pieces[code:]
            if edge == "separate":
                self.fields.append(None)


@lru_cache(maxsize=1024)
def _name(tag: str) -> str:
    namespace, _, local = tag[1:].rpartition("}")
    return f"{_PREFIXES.get(namespace)}:{local}"


def _attribute(element: etree._Element, name: str) -> str:
    return element.get(f"{{{etree.QName(element).namespace}}}{name}", "")


def _own_sides(element: etree._Element, name: str) -> int:
    sides = _CHANGES.get(name, _BOTH)
    if name in _PROPERTIES:
        for change in element.iterfind(_PROPERTIES[name]):
            sides &= _CHANGES.get(_name(change.tag), _BOTH)
    return sides


def _symbol(element: etree._Element) -> str:
    try:
        return chr(int(_attribute(element, "char"), 16))
    except (OverflowError, ValueError):
        raise HalluspanError("corrupt: a symbol has no valid character code") from None


def _joined_paragraphs(pieces: list[_Piece]) -> list[_Piece]:
    """Turn the marks that end paragraphs into line breaks between them, in each of the two texts."""
    joined: list[_Piece] = []
    unended = 0
    for piece in pieces:
        if piece.role == "wall":
            if missing := unended & piece.sides:
                if joined[-1].role != "mark":
                    joined.append(_Piece(0, "\n", "mark"))
                joined[-1].sides |= missing
                unended &= ~missing
        elif piece.text:
            joined.append(piece)
            unended = unended & ~piece.sides if piece.role == "mark" else unended | piece.sides
    for side in (_OLD, _NEW):
        if last := next((piece for piece in reversed(joined) if piece.sides & side), None):
            last.sides &= ~side
    return joined
