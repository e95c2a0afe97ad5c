"""An annotator's answers and rewrites. Their browser keeps them; the server only converts."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from halluspan.errors import HalluspanError, located
from halluspan.files.atomic import json_line
from halluspan.files.tables import Row, read_rows
from halluspan.records import ANSWER, COLUMNS, Record, read_record
from halluspan.rewriting.corpus import Entry
from halluspan.rewriting.diff import diff
from halluspan.rewriting.rewrite import Rewrite
from halluspan.sample import read_sample

from .limits import check_record, check_text

SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".txt", ".xlsx")
# A browser keeps about 5 million characters for a site: the answers, and each again with its rewrite.
MAX_CHARS = 2_000_000
_LINE_END = re.compile(r"\r\n?")
# An answer as the browser keeps it. `key` is the same in any file that holds it.
Task = dict[str, str]


def task(record: Record) -> Task:
    key = hashlib.sha256(json.dumps([record.question, record.answer]).encode()).hexdigest()[:12]
    texts = {"question": record.question, "answer": record.answer, "evidence": "\n\n".join(record.evidence)}
    return {"key": key, "id": record.id or key, "lang": record.lang, **texts}


def sample_tasks() -> list[Task]:
    items = sorted(read_sample(), key=lambda item: item.lang != "en")
    return [task(Record(item.question, item.answer, (item.evidence,), item.id, item.lang)) for item in items]


def read_tasks(path: Path) -> list[Task]:
    """Each distinct answer of a file that `detect` reads, or of one in the corpus format."""
    tasks: dict[str, Task] = {}
    size = 0
    for row in read_rows(path, (*COLUMNS, "qid", "original_answer")):
        record = read_record(
            Row(row.where, {**row.values, "answer": row.require(*ANSWER, "original_answer")})
        )
        # Nothing can be deleted from an empty answer.
        if record.answer.strip():
            with located(row.where):
                one = task(check_record(replace(record, id=record.id or row.text("qid") or "")))
            if tasks.setdefault(one["key"], one) is one:
                size += len(json_line(one))
        if size > MAX_CHARS:
            raise row.error(f"a browser cannot keep more than {MAX_CHARS:,} characters; split the file here")
    if not tasks:
        raise HalluspanError(f"{path} holds no answers")
    return list(tasks.values())


def typed_rewrite(original: str, typed: str) -> Rewrite:
    """A text box turns every line end into "\\n", which is no edit of the annotator's."""
    check_text("answer", original)
    check_text("rewrite", typed)
    offsets = [*(match.start() for match in re.finditer(r"(?s)\r\n|.", original)), len(original)]
    edits = diff(_LINE_END.sub("\n", original), _LINE_END.sub("\n", typed))
    return Rewrite.from_edits(original, ((offsets[start], offsets[end], new) for start, end, new in edits))


def corpus_lines(annotator: str, done: Iterable[Task]) -> Iterator[str]:
    """The paper's seven fields, and the language and evidence that training can use."""
    for one in done:
        with located(f"the answer that starts {one['answer'][:30]!r}"):
            entry = Entry(one["id"], annotator, one["question"], typed_rewrite(one["answer"], one["revised"]))
        yield json_line(
            {**entry.to_fields(), **{name: one[name] for name in ("lang", "evidence") if one[name]}}
        )
