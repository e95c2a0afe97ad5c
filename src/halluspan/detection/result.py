"""What a detector returns."""

from dataclasses import asdict, dataclass
from typing import Any

from halluspan.spans import Range, SoftLabel


@dataclass(frozen=True)
class Span:
    """`answer[start:end] == text`. `passage` is the sentence of the evidence that bears on it most."""

    start: int
    end: int
    prob: float
    text: str
    passage: str | None = None


@dataclass(frozen=True)
class Detection:
    answer: str
    spans: list[Span]
    soft_labels: list[SoftLabel]
    # The probability that the answer holds any hallucination; None when no evidence was read.
    risk: float | None

    @property
    def hard_labels(self) -> list[Range]:
        return [(span.start, span.end) for span in self.spans]

    @property
    def verdict(self) -> str:
        """What the spans mean, in the words that every interface uses."""
        if self.risk is None:
            if self.spans:
                return "Check the marked text. No evidence was read, so it may well be right."
            return "Nothing is marked. No evidence was read, so the answer is not verified."
        if self.spans:
            return f"The evidence does not support the marked text (risk {self.risk:.0%})."
        return f"Nothing was found that the evidence does not support (risk {self.risk:.0%})."

    def to_dict(self) -> dict[str, Any]:
        """A row that Mu-SHROOM's scorer accepts once it has an `id`."""
        return {
            "hard_labels": [list(pair) for pair in self.hard_labels],
            "soft_labels": self.soft_labels,
            "spans": [asdict(span) for span in self.spans],
            "risk": self.risk,
        }
