"""What `Detector.rewrite` returns."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from halluspan.detection.result import Span
from halluspan.rewriting.rewrite import Rewrite


@dataclass(frozen=True)
class Edit:
    """`original[start:end] == text` becomes `replacement`, which is empty for a removal.

    `passage` is the sentence of the evidence that the replacement comes from, or that bears on it most.
    """

    start: int
    end: int
    text: str
    replacement: str
    passage: str | None = None


@dataclass(frozen=True)
class Suggestion(Rewrite):
    edits: list[Edit] = field(default_factory=list)
    # Flagged text that is left as it is. Offsets are in `original`.
    unverified: list[Span] = field(default_factory=list)
    # One sentence on what was changed, or on why nothing was.
    note: str = ""

    @classmethod
    def of(cls, answer: str, edits: Iterable[Edit], unverified: Iterable[Span], note: str) -> Self:
        ordered = sorted(edits, key=lambda edit: (edit.start, edit.end))
        done = Rewrite.from_edits(answer, ((edit.start, edit.end, edit.replacement) for edit in ordered))
        return cls(answer, done.revised, done.deletions, done.insertions, ordered, list(unverified), note)

    def to_dict(self) -> dict[str, Any]:
        return {
            "original": self.original,
            "revised": self.revised,
            "deletions": [list(pair) for pair in self.deletions],
            "insertions": [list(pair) for pair in self.insertions],
            "edits": [asdict(edit) for edit in self.edits],
            "unverified": [asdict(span) for span in self.unverified],
            "note": self.note,
        }
