"""A rewrite is an original plus edits, whichever way the edits were recorded."""

import operator
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from halluspan.errors import HalluspanError, located
from halluspan.rewriting.tags import read_tags, write_tags
from halluspan.spans import Range

Kind = Literal["kept", "deleted", "inserted"]
Segment = tuple[Kind, str]
Edit = tuple[int, int, str]


@dataclass(frozen=True)
class Rewrite:
    """`deletions` are ranges in `original`, `insertions` in `revised`; what is left of both is the same.

    Ranges are in order. Empty ones are dropped and touching ones joined, so equal edits compare equal.

    >>> Rewrite.from_texts("Born in 1990 in Oslo.", "Born in 1985 in Oslo, Norway.").insertions
    [(8, 12), (20, 28)]
    """

    original: str
    revised: str
    deletions: list[Range]
    insertions: list[Range]

    def __post_init__(self) -> None:
        object.__setattr__(self, "deletions", _tidy(self.deletions, len(self.original)))
        object.__setattr__(self, "insertions", _tidy(self.insertions, len(self.revised)))
        if _without(self.original, self.deletions) != _without(self.revised, self.insertions):
            raise HalluspanError(
                "the original without its deletions differs from the revision without its insertions"
            )

    @classmethod
    def from_texts(cls, original: str, revised: str) -> Self:
        """Compare two texts, by words in spaced scripts and by characters in Chinese."""
        from halluspan.rewriting.diff import diff

        return cls.from_edits(original, diff(original, revised))

    @classmethod
    def from_edits(cls, original: str, edits: Iterable[Edit]) -> Self:
        """Replace each `original[start:end]`. Edits may come in any order, but may not overlap."""
        segments: list[Segment] = []
        at = 0
        for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
            _check_range(start, end, at, len(original))
            segments += [
                ("kept", original[at:start]),
                ("deleted", original[start:end]),
                ("inserted", replacement),
            ]
            at = end
        return cls.from_segments([*segments, ("kept", original[at:])])

    @classmethod
    def from_segments(cls, segments: Iterable[Segment]) -> Self:
        """The inverse of `segments`."""
        pieces = list(segments)
        original, deletions = _side(pieces, "deleted")
        revised, insertions = _side(pieces, "inserted")
        return cls(original, revised, deletions, insertions)

    @classmethod
    def from_tags(
        cls, original: str, revised: str, original_with_deletions: str, modified_with_insertions: str
    ) -> Self:
        """Read the paper's four texts. The plain ones decide what is a tag and what is text."""
        with located("original_with_deletions"):
            deleted = read_tags(original_with_deletions, original, "del")
        with located("modified_with_insertions"):
            inserted = read_tags(modified_with_insertions, revised, "ins")
        olds = {tuple(_tidy(ranges, len(original))): _without(original, ranges) for ranges in deleted}
        news = {tuple(_tidy(ranges, len(revised))): _without(revised, ranges) for ranges in inserted}
        readings = [(old, new) for old, kept in olds.items() for new, left in news.items() if kept == left]
        if len(readings) > 1:
            raise HalluspanError(
                "the tags can be read in several ways; write the answer's own < as &lt; between them"
            )
        deletions, insertions = readings.pop() if readings else (deleted[0], inserted[0])
        return cls(original, revised, list(deletions), list(insertions))

    @property
    def original_with_deletions(self) -> str:
        return write_tags(self.original, self.deletions, "del")

    @property
    def modified_with_insertions(self) -> str:
        return write_tags(self.revised, self.insertions, "ins")

    def segments(self) -> list[Segment]:
        """Non-empty pieces in reading order; a deletion comes before the insertion that replaces it."""
        deletions, insertions = deque(self.deletions), deque(self.insertions)
        found: list[Segment] = []
        old = new = 0
        while old < len(self.original) or new < len(self.revised):
            if deletions and deletions[0][0] == old:
                start, old = deletions.popleft()
                found.append(("deleted", self.original[start:old]))
            elif insertions and insertions[0][0] == new:
                start, new = insertions.popleft()
                found.append(("inserted", self.revised[start:new]))
            else:
                length = min(
                    (deletions[0][0] if deletions else len(self.original)) - old,
                    (insertions[0][0] if insertions else len(self.revised)) - new,
                )
                found.append(("kept", self.original[old : old + length]))
                old, new = old + length, new + length
        return found


def _check_range(start: int, end: int, earliest: int, length: int) -> None:
    if not 0 <= start <= end <= length:
        raise HalluspanError(f"edit [{start}, {end}] is out of range for a text of {length} characters")
    if start < earliest:
        raise HalluspanError(f"edit [{start}, {end}] overlaps or precedes the one before it")


def _tidy(ranges: Iterable[Sequence[int]], length: int) -> list[Range]:
    tidy: list[Range] = []
    for start, end in (map(operator.index, ends) for ends in ranges):
        _check_range(start, end, tidy[-1][1] if tidy else 0, length)
        if tidy and tidy[-1][1] == start:
            start = tidy.pop()[0]
        if start < end:
            tidy.append((start, end))
    return tidy


def _without(text: str, ranges: Sequence[Range]) -> str:
    edges = [0, *(edge for ends in ranges for edge in ends), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _side(segments: Sequence[Segment], changed: Kind) -> tuple[str, list[Range]]:
    """One of the two texts, and where its `changed` segments lie."""
    pieces, ranges, at = [], [], 0
    for kind, text in segments:
        if kind == changed:
            ranges.append((at, at + len(text)))
        if kind in (changed, "kept"):
            pieces.append(text)
            at += len(text)
    return "".join(pieces), ranges
