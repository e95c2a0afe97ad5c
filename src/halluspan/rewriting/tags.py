"""Ranges as `<del>` and `<ins>` tags. A tagged text is not markup: it is the plain text with tags put in."""

import html
import re
from collections.abc import Sequence
from itertools import pairwise

from halluspan.errors import HalluspanError
from halluspan.spans import Range

# Only an answer that holds tags of its own has more than one reading.
MAX_READINGS = 64

# The offsets at which tags stand, last first, as a linked list: readings share their beginnings.
_Cuts = tuple[int, "_Cuts"] | None


def write_tags(text: str, ranges: Sequence[Range], name: str) -> str:
    """The text is escaped only if it holds this very tag, when nothing else tells its own from ours."""
    edges = [0, *(edge for ends in ranges for edge in ends), len(text)]
    pieces = [text[start:end] for start, end in pairwise(edges)]
    if f"<{name}>" in text or f"</{name}>" in text:
        pieces = [html.escape(piece, quote=False) for piece in pieces]
    return "".join(f"<{name}>{piece}</{name}>" if index % 2 else piece for index, piece in enumerate(pieces))


def read_tags(tagged: str, plain: str, name: str) -> list[list[Range]]:
    """Every way to get `tagged` by putting pairs of tags into `plain`, as it is or escaped; at least one."""
    pieces = re.split(f"(</?{name}>)", tagged)
    readings = _readings(pieces, plain) or _readings([_unescape(piece) for piece in pieces], plain)
    if not readings:
        raise HalluspanError(_disagreement(pieces, plain, name))
    return readings


def _unescape(text: str) -> str:
    # Only what an XML writer produces: `html.unescape` alone would also take "&copy=1" in a URL.
    return re.sub(
        r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[\da-fA-F]{1,6});", lambda found: html.unescape(found[0]), text
    )


def _readings(pieces: Sequence[str], plain: str) -> list[list[Range]]:
    """`pieces` are text and tags in turn. Each tag is tried both as a tag and as the answer's own text."""
    states: list[tuple[int, bool, _Cuts]] = [(0, False, None)]
    for index, piece in enumerate(pieces):
        following = [
            (at + len(piece), inside, cuts) for at, inside, cuts in states if plain.startswith(piece, at)
        ]
        if index % 2:
            closes = piece.startswith("</")
            following += [(at, not inside, (at, cuts)) for at, inside, cuts in states if inside == closes]
        if len(following) > MAX_READINGS:
            raise HalluspanError("too many tags could be the answer's own text; write its < as &lt;")
        states = following
    return [_ranges(cuts) for at, inside, cuts in states if at == len(plain) and not inside]


def _ranges(cuts: _Cuts) -> list[Range]:
    edges = []
    while cuts:
        edge, cuts = cuts
        edges.append(edge)
    return list(zip(edges[::-2], edges[-2::-2], strict=True))


def _disagreement(pieces: Sequence[str], plain: str, name: str) -> str:
    bare = "".join(pieces[::2])
    if bare == plain:
        return f"its <{name}> and </{name}> tags do not come in pairs"
    shared = min(len(bare), len(plain))
    at = next((index for index in range(shared) if bare[index] != plain[index]), shared)
    found, expected = bare[at : at + 20], plain[at : at + 20]
    return f"without its tags it has {found!r} at character {at}, where the plain text has {expected!r}"
