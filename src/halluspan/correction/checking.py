"""Put edits into an answer, and keep those whose new words the detector passes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from halluspan.correction.ranking import holds
from halluspan.correction.result import Edit, Suggestion
from halluspan.records import Record
from halluspan.spans import Mask, to_mask

if TYPE_CHECKING:
    from halluspan.detection.detector import Detector

# What an answer's best replacement needs, against its rivals and "none of them", and what each further one
# does: the ranking is fitted to answers with one error, and is less sure where there are more.
MIN_PROBABILITY, MIN_FURTHER = 0.2, 0.45
TRIES = 3
# A revision with no span must be below this share of the gate, since near it any edit may slip under.
STRICTER = 0.8


@dataclass(frozen=True)
class Candidate:
    edit: Edit
    prob: float
    # Where its sentence starts.
    sentence: int


def first_to_pass(
    detector: "Detector", record: Record, choices: Iterable[list[Candidate]]
) -> tuple[list[Edit], Mask]:
    """Like `checked`, for each span's candidates: one that fails gives way to the next."""
    queues = [queue for queue in choices if queue]
    for _ in range(TRIES):
        tried = _compatible(queue[0] for queue in queues)
        kept, still = checked(detector, record, tried)
        failed = set(tried) - set(kept)
        if not any(queue[0].edit in failed and queue[1:] for queue in queues):
            break
        queues = [rest for queue in queues if (rest := queue[queue[0].edit in failed :])]
    return kept, still


def checked(detector: "Detector", record: Record, edits: Sequence[Edit]) -> tuple[list[Edit], Mask]:
    """The edits whose new words the detector passes, and the old characters that it flags even then."""
    ordered = sorted(edits, key=lambda edit: edit.start)
    tried = Suggestion.of(record.answer, ordered, [], "")
    still = np.ones(len(record.answer), dtype=np.bool_)
    if not edits:
        return [], still
    again = next(detector.stream([replace(record, answer=tried.revised)]))
    if not again.spans and (again.risk or 0) >= STRICTER * detector.settings.gate:
        return [], still
    flagged = to_mask(again.hard_labels, len(tried.revised))
    still[~to_mask(tried.deletions, len(still))] = flagged[~to_mask(tried.insertions, len(flagged))]
    kept, shift = [], 0
    for edit in ordered:
        if not flagged[edit.start + shift :][: len(edit.replacement)].any():
            kept.append(edit)
        shift += len(edit.replacement) - len(edit.text)
    return kept, still


def overlapping(start: int, end: int, edits: Iterable[Edit]) -> list[Edit]:
    return [edit for edit in edits if edit.start < end and start < edit.end]


def _compatible(candidates: Iterable[Candidate]) -> list[Edit]:
    """A word is replaced once, and a sentence uses a phrase once."""
    chosen: dict[Edit, int] = {}
    for one in sorted(candidates, key=lambda one: -one.prob):
        new, used = (
            one.edit.replacement,
            [other.replacement for other, at in chosen.items() if at == one.sentence],
        )
        repeated = any(holds(new, other) or holds(other, new) for other in used)
        if not chosen or not (
            one.prob < MIN_FURTHER or repeated or overlapping(one.edit.start, one.edit.end, chosen)
        ):
            chosen[one.edit] = one.sentence
    return list(chosen)
