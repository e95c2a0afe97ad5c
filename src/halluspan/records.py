"""An answer with its question, evidence and labels, read from a row under our names or Mu-SHROOM's."""

import ast
import hashlib
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from halluspan.files.tables import Row
from halluspan.spans import Range, SoftLabel, hard_from_soft, soft_from_hard
from halluspan.words import folded_words

QUESTION = ("question", "model_input")
ANSWER = ("answer", "model_output_text")
EVIDENCE = ("evidence", "context")
LABELS = ("hard_labels", "soft_labels")
COLUMNS = ("id", *QUESTION, *ANSWER, *EVIDENCE, *LABELS)
FOLDS = 5
_ends = itemgetter("start", "end")


@dataclass(frozen=True)
class Record:
    question: str
    answer: str
    evidence: tuple[str, ...] = ()
    id: str = ""
    lang: str = ""
    hard_labels: list[Range] = field(default_factory=list)
    soft_labels: list[SoftLabel] = field(default_factory=list)


def read_record(row: Row) -> Record:
    """Everything but the labels. Only the answer is required."""
    evidence = row.get(*EVIDENCE)
    if isinstance(evidence, list | tuple):
        if not all(isinstance(text, str) for text in evidence):
            raise row.error("evidence must be text or a list of texts")
    else:
        evidence = [row.text(*EVIDENCE) or ""]
    return Record(
        question=row.text(*QUESTION) or "",
        answer=row.require(*ANSWER),
        evidence=tuple(text for text in evidence if text.strip()),
        id=(row.text("id") or "").strip(),
        lang=(row.text("lang", "language") or "").strip().lower(),
    )


def read_labelled(row: Row) -> Record:
    record = read_record(row)
    hard, soft = read_labels(row, len(record.answer))
    return Record(record.question, record.answer, record.evidence, record.id, record.lang, hard, soft)


def read_labels(row: Row, length: int) -> tuple[list[Range], list[SoftLabel]]:
    """Hard and soft labels for a text of `length`; a missing kind is derived from the other."""
    given_hard, given_soft = (read_list(row, name) for name in LABELS)
    if given_hard is None and given_soft is None:
        raise row.error("no hard_labels or soft_labels; write [] for an answer with no span")
    try:
        hard = [_range(*(_ends(span) if isinstance(span, dict) else span)) for span in given_hard or []]
        soft = [_soft(span) for span in given_soft or []]
    except (KeyError, TypeError, ValueError, OverflowError):
        raise row.error(
            "hard_labels must be [start, end] pairs, and soft_labels {start, end, prob}"
        ) from None
    for start, end in [*hard, *map(_ends, soft)]:
        if not 0 <= start < end <= length:
            raise row.error(f"span [{start}, {end}] is out of range for an answer of {length} characters")
    if outside := [span["prob"] for span in soft if not 0 <= span["prob"] <= 1]:
        raise row.error(f"prob {outside[0]} is out of range; it must be from 0 to 1")
    return (
        hard_from_soft(soft, length) if given_hard is None else hard,
        soft_from_hard(hard) if given_soft is None else soft,
    )


def read_list(row: Row, name: str) -> list[Any] | None:
    """A list column. Tables, and Mu-SHROOM's Catalan file, hold lists as JSON or Python literals."""
    value = row.get(name)
    if isinstance(value, str):
        try:
            value = ast.literal_eval(value.strip()) if value.strip() else None
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            raise row.error(f"{name} is not a list") from None
    if value is not None and not isinstance(value, list | tuple):
        raise row.error(f"{name} is not a list")
    return None if value is None else list(value)


def _range(start: Any, end: Any) -> Range:
    if int(start) != float(start) or int(end) != float(end):
        raise ValueError("offsets are whole numbers")
    return int(start), int(end)


def _soft(span: Any) -> SoftLabel:
    start, end = span["start"], span["end"]
    if type(start) is not int or type(end) is not int:
        start, end = _range(start, end)
    return {"start": start, "end": end, "prob": float(span["prob"])}


def text_key(text: str) -> str:
    """Equal for texts that differ only in case, accents, spacing and punctuation."""
    return " ".join(folded_words(text))


def fold_of(question: str) -> int:
    """A cross-validation fold that all answers to one question share, in any file."""
    return hashlib.sha256(text_key(question).encode()).digest()[0] % FOLDS
