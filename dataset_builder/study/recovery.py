"""One participant's rewrites, recovered by comparing their returned document with what they were given.

Answers are found by their place in the issued text rather than by reading markers, so a lost marker
loses no answer, and nothing typed outside an answer is ever taken in.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from rapidfuzz.distance import LCSseq

from halluspan.errors import HalluspanError
from halluspan.rewriting.corpus import Entry
from halluspan.rewriting.rewrite import Edit, Rewrite, Segment
from halluspan.spans import to_mask, to_ranges

from .handout import Handout, Slot, true_offsets


@dataclass
class Recovered:
    entries: list[Entry] = field(default_factory=list)
    # Neither quotes the document: what a participant typed may name them.
    notes: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def recover(uid: int, handout: Handout, returned: Rewrite) -> Recovered:
    issued = handout.text
    untracked = _untracked(handout, returned.original)
    whole = _chained(untracked, returned)
    edits = _on_whole_lines(_edits(whole), issued, handout.slots)
    unseen = _on_whole_lines(_edits(untracked), issued, handout.slots)
    found = Recovered()
    repaired = []
    for slot in handout.slots:
        try:
            rewrite = _rewrite(slot, [edit for edit in edits if _changes(edit, slot)], handout)
            _check_present(slot, rewrite, whole, untracked)
        except HalluspanError as error:
            found.faults.append(f"answer {slot.number} is left out: {error}")
            continue
        found.entries.append(Entry(slot.item.qid, uid, slot.item.question, rewrite))
        if any(_changes(edit, slot) for edit in unseen):
            repaired.append(str(slot.number))
    if repaired:
        found.notes.append(
            f"edits made with tracking off were found by comparison, in answer {', '.join(repaired)}"
        )
    if outside := [
        edit for edit in edits if edit[2].strip() and not any(_changes(edit, s) for s in handout.slots)
    ]:
        near = {
            min(handout.slots, key=lambda s: min(abs(s.start - at), abs(s.end - at))).number
            for at, _, _ in outside
        }
        found.notes.append(
            f"text typed outside the answers is left out, near answer {', '.join(map(str, sorted(near)))}"
        )
    return found


def _untracked(handout: Handout, base: str) -> Rewrite:
    """From the issued text to `base`, the returned one with its tracked changes rejected.

    The lines that are still intact are matched first, so that no answer is compared with its neighbour.
    """
    issued = handout.text
    lines = [
        text
        for role, text in handout.blocks
        if role != "text" and issued.count(text) == base.count(text) == 1
    ]
    in_order = LCSseq.editops(lines, sorted(lines, key=base.index)).as_matching_blocks()
    segments: list[Segment] = []
    old = new = 0
    for line in (line for block in in_order for line in lines[block.a : block.a + block.size]):
        old_at, new_at = issued.index(line), base.index(line)
        segments += [*Rewrite.from_texts(issued[old:old_at], base[new:new_at]).segments(), ("kept", line)]
        old, new = old_at + len(line), new_at + len(line)
    return Rewrite.from_segments([*segments, *Rewrite.from_texts(issued[old:], base[new:]).segments()])


def _chained(first: Rewrite, second: Rewrite) -> Rewrite:
    """One rewrite after the other: a character is kept if both keep it."""
    added = to_mask(first.insertions, len(first.revised))
    removed = to_mask(second.deletions, len(second.original))
    deleted = to_mask(first.deletions, len(first.original))
    inserted = to_mask(second.insertions, len(second.revised))
    deleted[~deleted] = removed[~added]
    inserted[~inserted] = added[~removed]
    return Rewrite(first.original, second.revised, to_ranges(deleted), to_ranges(inserted))


def _edits(rewrite: Rewrite) -> Iterator[Edit]:
    at = 0
    for kept, segments in groupby(rewrite.segments(), key=lambda segment: segment[0] == "kept"):
        texts = dict(segments)
        end = at + len(texts.get("kept" if kept else "deleted", ""))
        if not kept:
            yield at, end, texts.get("inserted", "")
        at = end


def _on_whole_lines(edits: Iterator[Edit], issued: str, slots: Sequence[Slot]) -> list[Edit]:
    """A paragraph added or removed at an answer's edge may take the marker's line break for its own.

    Such an edit is moved one character into the answer, which gives the same text.
    """
    before, after = {slot.start - 1 for slot in slots}, {slot.end + 1 for slot in slots}
    moved: list[Edit] = []
    for start, end, text in edits:
        if end in after and start == end and text.endswith("\n"):
            start, end, text = start - 1, end - 1, "\n" + text[:-1]
        elif end in after and text.endswith("\n"):
            end, text = end - 1, text[:-1]
        elif end in after and not text and issued[start - 1] == "\n" and start - 1 not in before:
            start, end = start - 1, end - 1
        elif start in before and start == end and text.startswith("\n"):
            start, end, text = start + 1, end + 1, text[1:] + "\n"
        elif start in before and text.startswith("\n"):
            start, text = start + 1, text[1:]
        elif start in before and not text and issued[end : end + 1] == "\n" and end + 1 not in after:
            start, end = start + 1, end + 1
        moved.append((start, end, text))
    return moved


def _changes(edit: Edit, slot: Slot) -> bool:
    start, end, text = edit
    return start <= slot.end and end >= slot.start if text else start < slot.end and end > slot.start


def _rewrite(slot: Slot, edits: Sequence[Edit], handout: Handout) -> Rewrite:
    """The edits that touch an answer, on that answer's own characters."""
    offsets = true_offsets(slot.item.answer)
    own = []
    for edit in edits:
        start, end, text = edit
        spills = start < slot.start - 1 or end > slot.end + 1
        if text and spills and ("\n" in text or sum(_changes(edit, other) for other in handout.slots) > 1):
            raise HalluspanError(
                "one edit replaces both part of it and the lines around it; restore its ▼ and ▲ lines"
            )
        if text and any(marker in text for other in handout.slots for marker in other.markers):
            raise HalluspanError("a ▼ or ▲ line was moved or copied into it; put the line back")
        own.append(
            (offsets[max(start, slot.start) - slot.start], offsets[min(end, slot.end) - slot.start], text)
        )
    return Rewrite.from_edits(slot.item.answer, own)


def _check_present(slot: Slot, rewrite: Rewrite, whole: Rewrite, untracked: Rewrite) -> None:
    """An item that was cut out or moved, markers and all, is not an answer judged wrong throughout."""
    most_deleted = 2 * sum(end - start for start, end in rewrite.deletions) > len(rewrite.original)
    if most_deleted and (
        _unmarked(slot, untracked) or (_unmarked(slot, whole) and not rewrite.revised.strip())
    ):
        raise HalluspanError("it was moved or removed together with its ▼ and ▲ lines; put them back")


def _unmarked(slot: Slot, document: Rewrite) -> bool:
    """Whether most of each marker line was deleted."""
    deleted = to_mask(document.deletions, len(document.original))
    opening = deleted[: slot.start - 1][-len(slot.markers[0]) :]
    closing = deleted[slot.end + 1 :][: len(slot.markers[1])]
    return bool(opening.mean() > 0.5 and closing.mean() > 0.5)
