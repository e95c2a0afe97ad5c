"""What a report is made from: answers with their votes, participants, and the questions' openness."""

import re
import unicodedata
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from halluspan.agreement import THRESHOLDS, Votes
from halluspan.errors import HalluspanError
from halluspan.files.tables import Row, read_rows
from halluspan.layout import read_build
from halluspan.records import text_key
from halluspan.rewriting.corpus import Entry, read_corpus
from halluspan.sources.fetch import UnavailableError, fetch
from halluspan.sources.manifest import read_manifest
from halluspan.spans import Range

from ..corpus import REWRITING, Corpus, local_corpus, published_corpus
from ..matching import Answer, join, span_votes
from ..mushroom import MUSHROOM, Splits, labelled_items, read_mushroom

METHODS = ("span_labelling", "rewriting")
FACTORS = ("tool", "background")
_OPENNESS = re.compile(r"(?:(open)|closed?)(?:[- _]?ended)?\.?", re.IGNORECASE)
_MINUTES = re.compile(r"(\d{1,5}(?:\.\d+|,\d{1,2})?(?:e\+?0?\d)?)\s*(?:min\w*\.?)?", re.IGNORECASE)


@dataclass(frozen=True)
class Case:
    """One answer, with the votes of each method that was used on it."""

    id: str
    question: str
    text: str
    votes: dict[str, Votes]
    entries: list[Entry] = field(default_factory=list)

    def figures(self) -> dict[str, Any]:
        methods = {
            method: {
                "annotators": votes.annotators,
                "agreement": votes.agreement(),
                "marked": {percent: votes.count(percent) for percent in THRESHOLDS},
            }
            for method, votes in self.votes.items()
        }
        return {"id": self.id, "characters": len(self.text), **methods}


@dataclass(frozen=True)
class Participant:
    """`measures` holds their total characters `deleted` and `inserted`, and `minutes` if known."""

    answers: int
    factors: dict[str, str]
    measures: dict[str, float]


@dataclass(frozen=True)
class Material:
    cases: list[Case]
    corpus: Corpus | None
    sample: bool
    beside_paper: bool
    participants: list[Participant]
    # "open" or "closed", by position in `cases`.
    openness: dict[int, str]
    # One line for each entry or row that was left out, or could not be joined.
    problems: list[str]


def read_material(args: Namespace) -> Material:
    if not (args.rewrites or args.dataset or args.sources):
        raise HalluspanError("name what to report on: --rewrites FILE, --dataset DIR or --sources DIR")
    corpus = local_corpus(args.rewrites) if args.rewrites else None
    splits: Splits = {"validation": [], "test": []}
    sample = False
    if args.dataset:
        build = read_build(args.dataset)
        sample = build["sample"]
        splits = {split: _built_items(args.dataset, split) for split in splits}
        if corpus is None and (built := build.get("rewrites")):
            entries, refused = read_corpus(args.dataset / "data/rewrites/test.parquet")
            corpus = Corpus(built["origin"], entries, built["refused"] + refused, built["sha256"])
    elif args.sources:
        splits = read_mushroom(fetch(read_manifest()[MUSHROOM], args.sources).paths, [])
        corpus = corpus or _mirrored_corpus(args.sources)

    problems: list[str] = []
    if corpus:
        labelled = labelled_items(splits)
        joined = join(corpus.entries, labelled)
        cases = [_case(answer) for answer in joined.answers]
        problems += [*corpus.refused, *(joined.unmatched if labelled else []), *joined.repeated]
        beside_paper = corpus.origin == "published"
    else:
        lang = args.lang.lower()
        cases = [
            _case(Answer(i["model_input"], i["model_output_text"], i))
            for i in splits["test"]
            if i["lang"] == lang
        ]
        beside_paper = lang == "zh" and not sample
    if not cases:
        raise HalluspanError(problems[-1] if problems else f"no rewrites, and no test answers in {args.lang}")
    participants = _participants(args.participants, cases, problems)
    openness = _openness(args.openness, cases, problems) if args.openness else {}
    return Material(cases, corpus, sample, beside_paper or args.paper, participants, openness, problems)


def _built_items(dataset: Path, split: str) -> list[dict[str, Any]]:
    paths = sorted(dataset.glob(f"data/mushroom/*/{split}.parquet"))
    return [row.values for path in paths for row in read_rows(path, ())]


def _mirrored_corpus(mirror: Path) -> Corpus | None:
    try:
        return published_corpus(fetch(read_manifest()[REWRITING], mirror))
    except UnavailableError as error:
        print(error)
        return None


def _case(answer: Answer) -> Case:
    entries = [placed.entry for placed in answer.rewrites]
    votes = {"span_labelling": span_votes(answer.item)} if answer.item else {}
    if entries:
        votes["rewriting"] = answer.rewrite_votes()
    name = answer.item["id"] if answer.item else str(entries[0].qid)
    return Case(name, answer.question, answer.text, votes, entries)


def characters(ranges: Iterable[Range]) -> int:
    return sum(end - start for start, end in ranges)


def _cell(row: Row, name: str) -> str:
    """What was typed, less full-width forms and control characters; empty for R's and pandas's blanks."""
    text = unicodedata.normalize("NFKC", row.text(name) or "")
    text = " ".join(re.sub(r"[\x00-\x1f]", " ", text).split())
    return "" if text.lower() in ("na", "n/a", "nan") else text


def _identifier(value: object) -> str:
    """Equal for what a spreadsheet makes of one name: 007, 7 and 7.0; P1 and p1."""
    text = str(value).strip().casefold()
    return number[1] if (number := re.fullmatch(r"0*(\d+)(?:\.0+)?", text)) else text


def _participants(path: Path | None, cases: Sequence[Case], problems: list[str]) -> list[Participant]:
    work: dict[str, list[Entry]] = defaultdict(list)
    for entry in (entry for case in cases for entry in case.entries):
        work[str(entry.uid)].append(entry)
    rows: dict[str, Row] = {}
    for row in read_rows(path, ("uid", *FACTORS, "minutes")) if path else ():
        if not (uid := _identifier(_cell(row, "uid"))):
            raise row.error("no uid")
        if rows.setdefault(uid, row) is not row:
            raise row.error(f"uid {_cell(row, 'uid')} is in the table twice")
    if path and work and rows.keys().isdisjoint(map(_identifier, work)):
        raise HalluspanError(f"{path}: no uid is one of the corpus's, such as {next(iter(work))}")

    spellings: dict[str, str] = {}
    participants = []
    for uid, entries in work.items():
        row = rows.get(_identifier(uid), Row("", {}))
        if path and not row.values:
            problems.append(f"uid {uid}: not in the participants table")
        cells = {name: _cell(row, name) for name in FACTORS}
        factors = {
            name: spellings.setdefault(cell.casefold().rstrip("."), cell)
            for name, cell in cells.items()
            if cell
        }
        measures: dict[str, float] = {
            "deleted": sum(characters(entry.rewrite.deletions) for entry in entries),
            "inserted": sum(characters(entry.rewrite.insertions) for entry in entries),
        }
        if minutes := _cell(row, "minutes"):
            if not (match := _MINUTES.fullmatch(minutes)):
                raise row.error(f"minutes is {minutes!r}; write a number of minutes, such as 61.5")
            measures["minutes"] = float(match[1].replace(",", "."))
        participants.append(Participant(len(entries), factors, measures))
    return participants


def _openness(path: Path, cases: Sequence[Case], problems: list[str]) -> dict[int, str]:
    # The question comes first: it cannot be mistaken, where two files may number their answers differently.
    known: dict[str, dict[str, set[int]]] = {name: defaultdict(set) for name in ("question", "id", "qid")}
    for index, case in enumerate(cases):
        known["question"][text_key(unicodedata.normalize("NFKC", case.question))].add(index)
        known["id"][_identifier(case.id)].add(index)
        for entry in case.entries:
            known["qid"][_identifier(entry.qid)].add(index)
    labels: dict[int, str] = {}
    for row in read_rows(path, (*known, "openness")):
        given = _cell(row, "openness")
        if not given:
            continue
        if not (match := _OPENNESS.fullmatch(given)):
            raise row.error(f"openness is {given!r}; write open or closed")
        if not (column := next((name for name in known if _cell(row, name)), None)):
            raise row.error("no question, id or qid")
        key = (text_key if column == "question" else _identifier)(_cell(row, column))
        if not known[column][key]:
            problems.append(f"{row.where.replace(str(path), 'openness')}: no answer has this {column}")
        label = "open" if match[1] else "closed"
        if any(labels.setdefault(index, label) != label for index in known[column][key]):
            raise row.error("this question is labelled both open and closed")
    if not labels:
        raise HalluspanError(f"{path}: no row gives the openness of a question in this report")
    problems += [f"{case.id}: no openness label" for index, case in enumerate(cases) if index not in labels]
    return labels
