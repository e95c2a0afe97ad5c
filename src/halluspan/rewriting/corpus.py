"""The rewriting corpus: one entry for each person's rewrite of an answer, in the paper's seven fields."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from halluspan.errors import HalluspanError, located
from halluspan.files.atomic import write_json, write_jsonl
from halluspan.files.tables import Row, read_rows
from halluspan.rewriting.rewrite import Rewrite

_TEXTS = ("original_answer", "modified_answer", "original_with_deletions", "modified_with_insertions")
FIELDS = ("qid", "uid", "question", *_TEXTS)


@dataclass(frozen=True)
class Entry:
    """`qid` and `uid` stay as the file has them, whole numbers or text: compare them through `str`."""

    qid: int | str
    uid: int | str
    question: str
    rewrite: Rewrite

    def to_fields(self) -> dict[str, int | str]:
        edit = self.rewrite
        texts = (edit.original, edit.revised, edit.original_with_deletions, edit.modified_with_insertions)
        return dict(zip(FIELDS, (self.qid, self.uid, self.question, *texts), strict=True))


def read_entry(row: Row) -> Entry:
    qid, uid, question = _identifier(row, "qid"), _identifier(row, "uid"), row.require("question")
    texts = [row.require(name) for name in _TEXTS]
    with located(row.where):
        return Entry(qid, uid, question, Rewrite.from_tags(*texts))


def _identifier(row: Row, name: str) -> int | str:
    value = row.get(name)
    if type(value) is int or (isinstance(value, float) and value.is_integer()):
        return int(value)
    if not (text := row.require(name).strip()):
        raise row.error(f"no {name}")
    return text


def read_corpus(path: Path) -> tuple[list[Entry], list[str]]:
    """The entries, and one line with file and row for each that was refused."""
    entries, refused = [], []
    for row in read_rows(Path(path), FIELDS):
        try:
            entries.append(read_entry(row))
        except HalluspanError as error:
            refused.append(str(error))
    return entries, refused


def write_corpus(path: Path, entries: Iterable[Entry]) -> None:
    """A JSON array if the name ends in .json, else JSON Lines."""
    path = Path(path)
    rows = (entry.to_fields() for entry in entries)
    if path.suffix.lower() == ".json":
        write_json(path, list(rows))
    else:
        write_jsonl(path, rows)
