"""Lists of hallucinated words, as in Cantharellus's appendix C, turned into spans."""

import sys
from collections.abc import Sequence
from pathlib import Path

import regex

from halluspan.detection.limits import read_checked
from halluspan.files.tables import Row, read_rows
from halluspan.records import COLUMNS, read_list
from halluspan.spans import Range, to_mask, to_ranges
from halluspan.words import word_ranges

from .rows import Collection, Example, Rejected, model_written

WORDS = "hallucinated_words"
# Each Chinese character is a word, but 五 is no more a part of 五十 than 5 is of 50.
_NUMERAL = regex.compile("[〇零一二两三四五六七八九十百千万亿]{2,}")
# The letters that a word needs before it is looked for inside a longer one.
_STEM = regex.compile(r"[\p{L}\p{M} ]{4,}")


def locate(answer: str, phrases: Sequence[str]) -> list[Range]:
    """Every whole occurrence of each phrase. One that is not there rejects the answer, as half labelled."""
    # For an offset strictly inside a word, that word.
    inside = {
        offset: (start, end)
        for start, end in [*word_ranges(answer), *(match.span() for match in _NUMERAL.finditer(answer))]
        for offset in range(start + 1, end)
    }
    spans = []
    for phrase in filter(None, dict.fromkeys(map(str.strip, phrases))):
        pattern = r"\s+".join(map(regex.escape, phrase.split()))
        exact, any_case = (
            [match.span() for match in regex.finditer(pattern, answer, flags, overlapped=True)]
            for flags in (0, regex.IGNORECASE)
        )
        found = [span for span in exact if inside.keys().isdisjoint(span)]
        found = found or [span for span in any_case if inside.keys().isdisjoint(span)]
        # Models list "Berlin" for "Berlins", and an Arabic word without the particle joined to it.
        if not found and _STEM.fullmatch(phrase):
            found = [
                (inside.get(start, (start, end))[0], inside.get(end, (start, end))[1]) for start, end in exact
            ]
        if not found:
            raise Rejected("with a listed word that is not in the answer")
        spans += found
    return to_ranges(to_mask(spans, len(answer)))


def convert(paths: Sequence[Path], lang: str | None, model: str | None) -> Collection:
    collection = Collection()
    for path in paths:
        for row in read_rows(path, (*COLUMNS, WORDS)):
            try:
                collection.add(_example(row, lang, model))
            except Rejected as reason:
                collection.rejected[str(reason)] += 1
                print(f"{row.where}: left out, {reason}", file=sys.stderr)
    return collection


def _example(row: Row, lang: str | None, model: str | None) -> Example:
    record, words = read_checked(row), read_list(row, WORDS)
    if words is None:
        raise row.error(f"no {WORDS}; write [] for an answer without any")
    if not all(type(word) in (str, int, float) for word in words):
        raise row.error(f"{WORDS} must be a list of texts")
    if not (lang := record.lang or lang):
        raise row.error("no lang; pass --lang")
    if not (model := (row.text("created_with") or "").strip() or model):
        raise row.error("no created_with; pass --model with the name of the model that wrote the rows")
    if not record.answer.strip():
        raise Rejected("with an empty answer")
    spans = locate(record.answer, [str(word) for word in words])
    evidence = "\n\n".join(record.evidence) or None
    return Example(lang, record.question, record.answer, spans, model_written(model), evidence)
