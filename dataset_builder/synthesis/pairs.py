"""Rule-made pairs from documents, row files and built datasets."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import regex

from halluspan.corruption import make_pairs
from halluspan.detection.limits import read_checked
from halluspan.errors import HalluspanError
from halluspan.files.documents import read_text
from halluspan.files.tables import Row, read_rows
from halluspan.layout import BUILD_FILE, read_build
from halluspan.records import COLUMNS, Record
from halluspan.words import sentence_ranges

from .rows import Collection, Example, Rejected

DOCUMENTS = (".txt", ".md", ".markdown")
MAX_DOCUMENT_BYTES = 50_000_000
PASSAGE_CHARS = 1500
_CODE = regex.compile(r"^```.*?(?:^```|\Z)", regex.MULTILINE | regex.DOTALL)


def corrupt(paths: Sequence[Path], lang: str | None, *, seed: int, per_record: int) -> Collection:
    """Two rows for a pair: the right sentence with no span, then the wrong one with its correction."""
    records = [record for path in paths for record in _read(path, lang)]
    collection, used = Collection(), set()
    for pair in make_pairs(records, seed=seed, per_record=per_record):
        record = pair.record
        used.add(id(record))
        right = Example(
            record.lang, record.question, pair.right, [], "rule-made: unchanged", "\n\n".join(record.evidence)
        )
        wrong = replace(
            right,
            answer=pair.wrong,
            hard_labels=pair.spans,
            correction=pair.right,
            created_with=f"rule-made: {pair.kind}",
        )
        for example in (right, wrong):
            # One right sentence may well serve several pairs.
            with suppress(Rejected):
                collection.add(example)
    collection.rejected.update(
        "with no sentence in their language that a rule fits" if record.evidence else "without evidence"
        for record in records
        if id(record) not in used
    )
    return collection


def _read(path: Path, lang: str | None) -> Iterator[Record]:
    if path.is_dir():
        read_build(path)
        for shard in sorted(path.glob("data/mushroom/*/validation.parquet")):
            yield from _rows(shard, lang)
    elif path.suffix.lower() in DOCUMENTS:
        if lang is None:
            raise HalluspanError(f"{path}: pass --lang with the document's language")
        yield from (Record("", "", (passage,), lang=lang) for passage in _passages(path))
    elif path.name == "test.parquet" and any((up / BUILD_FILE).exists() for up in path.resolve().parents):
        raise HalluspanError(
            f"{path} is a test split, which training must not see; name the dataset's folder"
        )
    else:
        yield from _rows(path, lang)


def _rows(path: Path, lang: str | None) -> Iterator[Record]:
    for row in read_rows(path, (*COLUMNS, "lang")):
        record = read_checked(Row(row.where, {**row.values, "answer": ""}))
        if not (code := record.lang or lang):
            raise row.error("no lang; pass --lang")
        yield replace(record, lang=code)


def _passages(path: Path) -> Iterator[str]:
    """A document in pieces of whole sentences, so that no row carries all of it as evidence."""
    text = _CODE.sub("", read_text(path, MAX_DOCUMENT_BYTES))
    start = 0
    for _, end in sentence_ranges(text):
        # A line without a full stop may be a wrapped one, so it is cut only as a last resort.
        if end - start > PASSAGE_CHARS * (1 if text[end - 1] in ".。।" else 3):
            yield text[start:end].strip()
            start = end
    if rest := text[start:].strip():
        yield rest
