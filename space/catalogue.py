"""The answers that Explore shows, each with its span labels and rewrites."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from halluspan.agreement import Votes
from halluspan.layout import BUILD_FILE, read_build
from halluspan.records import Record, text_key
from halluspan.rewriting.rewrite import Rewrite
from halluspan.sample import NOTICE, read_sample
from halluspan.spans import to_probs, vote

LABELLED = ("data/mushroom/*/validation.parquet", "data/mushroom/*/test.parquet")
ALIGNED = "data/aligned/*.parquet"
REWRITES = ("data/rewrites/*.parquet", "data/factcheck_rewrites/*.parquet")
FILES = (BUILD_FILE, *LABELLED, ALIGNED, *REWRITES)
# Each rewrite with the name of whoever, or whatever, wrote it.
Rewrites = Sequence[tuple[str, Rewrite]]


@dataclass(frozen=True, eq=False)
class Answer:
    record: Record
    split: str
    labelled: Votes | None = None
    rewritten: Votes | None = None
    rewrites: Rewrites = ()

    @cached_property
    def key(self) -> str:
        return text_key(f"{self.record.id} {self.record.question} {self.record.answer}")


@dataclass(frozen=True)
class Catalogue:
    title: str
    answers: list[Answer]
    # Who wrote and labelled what, one source to a line.
    credits: list[str]
    sample: bool

    def languages(self) -> list[str]:
        return sorted({answer.record.lang for answer in self.answers} - {""})

    def search(self, lang: str, query: str) -> list[Answer]:
        """Answers that hold every term, whatever its case and accents. Those with rewrites come first."""
        terms = [text_key(term) for term in query.split()]
        found = (
            answer
            for answer in self.answers
            if lang in ("", answer.record.lang) and all(term in answer.key for term in terms)
        )
        return sorted(found, key=lambda answer: (answer.labelled is None, not answer.rewrites))


def sample_catalogue() -> Catalogue:
    answers = []
    for item in read_sample():
        record = Record(item.question, item.answer, (item.evidence,), item.id, item.lang)
        rewrites = [
            (f"{NOTICE} {number}", Rewrite.from_texts(item.answer, revised))
            for number, revised in enumerate(item.rewrites, 1)
        ]
        labelled = Votes(vote(item.markings, len(item.answer)), len(item.markings))
        answers.append(Answer(record, item.split, labelled, _deleted(rewrites), rewrites))
    return Catalogue(f"the bundled {NOTICE}", answers, [], sample=True)


def read_catalogue(dataset: Path) -> Catalogue:
    build = read_build(dataset)
    answers: dict[object, Answer] = {}
    texts = ("model_input", "model_output_text")
    for split, row in _rows(dataset, LABELLED, *texts, "soft_labels", "annotations"):
        record = _record(row, *texts)
        labelled = Votes(to_probs(row["soft_labels"], len(record.answer)), len(row["annotations"]))
        answers[record.id] = Answer(record, split, labelled)
    for _, row in _rows(dataset, [ALIGNED], "rewrite_soft_labels", "rewrite_annotators"):
        answer = answers[row["id"]]
        shares = to_probs(row["rewrite_soft_labels"], len(answer.record.answer))
        answers[row["id"]] = replace(answer, rewritten=Votes(shares, row["rewrite_annotators"]))

    rewrites = defaultdict(list)
    edit = ("original_answer", "modified_answer", "deletions", "insertions")
    for split, row in _rows(dataset, REWRITES, "uid", "question", *edit):
        # A rewrite of an answer that nobody labelled has no id.
        key = row["id"] or (row["question"], row["original_answer"])
        answers.setdefault(key, Answer(_record(row, "question", "original_answer"), split))
        rewrites[key].append((str(row["uid"]), Rewrite(*(row[name] for name in edit))))
    for key, theirs in rewrites.items():
        answer = answers[key]
        rewritten = answer.rewritten if answer.labelled else _deleted(theirs)
        answers[key] = replace(answer, rewritten=rewritten, rewrites=theirs)

    credits = [f"{one['title']}: {one['credit']} Licence: {one['licence']}." for one in build["sources"]]
    if build.get("rewrites"):
        credits.append(f"The rewrites come from {build['rewrites']['description']}.")
    title = "this release's dataset" + (f", which is the {NOTICE}" if build["sample"] else "")
    return Catalogue(title, list(answers.values()), credits, build["sample"])


def _rows(dataset: Path, patterns: Sequence[str], *columns: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for path in (path for pattern in patterns for path in sorted(dataset.glob(pattern))):
        with pq.ParquetFile(path) as file:
            table = file.read(["id", "lang", "evidence", *columns])
        yield from ((path.stem, row) for row in table.to_pylist())


def _record(row: dict[str, Any], question: str, answer: str) -> Record:
    evidence = (row["evidence"],) if row["evidence"] else ()
    return Record(row[question], row[answer], evidence, row["id"] or "", row["lang"] or "")


def _deleted(rewrites: Rewrites) -> Votes:
    deletions = [rewrite.deletions for _, rewrite in rewrites]
    return Votes(vote(deletions, len(rewrites[0][1].original)), len(rewrites))
