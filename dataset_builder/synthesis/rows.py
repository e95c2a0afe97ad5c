"""The one format that every way of synthesis writes, and the report of what was left out."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from halluspan.errors import HalluspanError
from halluspan.records import text_key
from halluspan.spans import Range

FORMAT = 1


class Rejected(Exception):
    """An example that is left out. The message is the reason, the same for all of its kind."""


@dataclass(frozen=True)
class Example:
    lang: str
    question: str
    answer: str
    hard_labels: list[Range]
    created_with: str
    evidence: str | None = None
    correction: str | None = None

    def key(self) -> str:
        """Equal for duplicates, whatever their case, spacing and punctuation."""
        return hashlib.sha256(f"{text_key(self.question)}\n{text_key(self.answer)}".encode()).hexdigest()

    def row(self) -> dict[str, Any]:
        return {
            # An id made from the text stays the same across runs, and unique across files.
            "id": f"synthetic-{self.lang}-{self.key()[:16]}",
            "lang": self.lang,
            "question": self.question,
            "answer": self.answer,
            "evidence": self.evidence,
            "hard_labels": self.hard_labels,
            "correction": self.correction,
            "created_with": self.created_with,
            "format": FORMAT,
        }


class Collection:
    """Examples without duplicates, and counts of the reasons for leaving others out."""

    def __init__(self) -> None:
        self.examples: dict[str, Example] = {}
        self.rejected: Counter[str] = Counter()

    def add(self, example: Example) -> None:
        if self.examples.setdefault(example.key(), example) is not example:
            raise Rejected("duplicate")

    def rows(self) -> list[dict[str, Any]]:
        return [example.row() for example in self.examples.values()]

    def reasons(self) -> str:
        return "; ".join(f"{count:,} {reason}" for reason, count in self.rejected.most_common())

    def summary(self, out: Path) -> str:
        left_out = f"\nLeft out {self.rejected.total():,}: {self.reasons()}" if self.rejected else ""
        return f"Wrote {len(self.examples):,} rows to {out}{left_out}"


def model_written(model: str) -> str:
    return model if model.startswith("model-written") else f"model-written: {model}"


def check_output(out: Path, inputs: Sequence[Path] = (), *, overwrite: bool) -> None:
    if out.suffix.lower() != ".jsonl" or out.is_dir():
        raise HalluspanError(f"{out}: the output is JSON Lines; name a file that ends in .jsonl")
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise HalluspanError(f"{out} is an input; name another output")
    if out.exists() and not overwrite:
        raise HalluspanError(f"{out} exists; name another output, or pass --overwrite")
