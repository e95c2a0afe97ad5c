"""Every kind of source that a recipe can name, read into labelled records."""

import json
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from halluspan.errors import HalluspanError
from halluspan.files.hub import DatasetRows
from halluspan.files.tables import Row, read_rows
from halluspan.records import ANSWER, COLUMNS, LABELS, Record, fold_of, read_labelled, read_list, read_record
from halluspan.sources.fetch import fetch
from halluspan.sources.manifest import read_manifest
from halluspan.spans import Range, soft_from_hard, to_mask, to_ranges, unbracket

from .recipe import Source

DATA = Path(__file__).with_name("data")
ORIGINAL = ("original_answer", "original", *ANSWER)
REVISED = ("modified_answer", "revised", "revised_answer")
PAIRS_PER_QUESTION = 2


@dataclass(frozen=True)
class Origins:
    """The dataset folder or Hub id, and the mirror that other sources are read from, if any."""

    dataset: str | None
    mirror: Path | None = None
    seed: int = 0


def read_source(source: Source, origins: Origins) -> list[Record]:
    records = [
        record
        for record in _READERS[source.kind](source, origins)
        if (source.languages is None or record.lang in source.languages)
        and (record.hard_labels or not source.only_wrong)
        and (source.folds is None or fold_of(record.question or record.answer) in source.folds)
    ]
    if source.limit is not None and source.limit < len(records):
        records = random.Random(origins.seed).sample(records, source.limit)
    if not records:
        raise HalluspanError(
            f"the {describe(source)} source has no rows; check its split, languages and folds"
        )
    return records


def describe(source: Source) -> str:
    name = {"dataset": source.config, "file": Path(source.path or "file").name}.get(source.kind, source.kind)
    return f"{name} {source.split}" if source.split else name


def with_spans(record: Record, spans: Iterable[Range]) -> Record:
    """Label a record with spans from elsewhere, which may overlap or run past the end."""
    hard = to_ranges(to_mask(spans, len(record.answer)))
    return replace(record, hard_labels=hard, soft_labels=soft_from_hard(hard))


def hub_rows(name: str | None, config: str | None, split: str) -> Iterator[Row]:
    if name is None:
        raise HalluspanError("this recipe reads the dataset; pass --dataset DIR")
    return iter(DatasetRows(name, config, split))


def _any_row(row: Row) -> Record:
    """A row with spans, or with an original and its revision, whose deletions are the spans."""
    from halluspan.rewriting.corpus import read_entry
    from halluspan.rewriting.rewrite import Rewrite

    if row.get("rewrite_soft_labels") is not None:
        # The rewriting paper counts a tie as a hallucination.
        record = read_labelled(
            Row(row.where, {**row.values, "soft_labels": row.get("rewrite_soft_labels"), "hard_labels": []})
        )
        tied = with_spans(record, ((s["start"], s["end"]) for s in record.soft_labels if s["prob"] >= 0.5))
        return replace(record, hard_labels=tied.hard_labels)
    if any(read_list(row, name) is not None for name in LABELS) or row.get(*REVISED) is None:
        return read_labelled(row)
    record = read_record(Row(row.where, {**row.values, "answer": row.require(*ORIGINAL)}))
    if (deletions := read_list(row, "deletions")) is not None:
        return read_labelled(
            Row(row.where, {**row.values, "answer": record.answer, "hard_labels": deletions})
        )
    if row.get("original_with_deletions") is not None:
        return with_spans(record, read_entry(row).rewrite.deletions)
    return with_spans(record, Rewrite.from_texts(record.answer, row.require(*REVISED)).deletions)


def _dataset(source: Source, origins: Origins) -> Iterator[Record]:
    split = source.split or ("validation" if source.config.startswith("mushroom") else "test")
    rows = hub_rows(origins.dataset, source.config, split)
    if source.teacher:
        return map(read_record, rows)
    return map(_any_row if not source.config.startswith("mushroom") else read_labelled, rows)


def _file(source: Source, origins: Origins) -> Iterator[Record]:
    if source.path is None:
        raise HalluspanError('a source with kind = "file" needs a path')
    rows = read_rows(Path(source.path), (*COLUMNS, *ORIGINAL, *REVISED))
    return map(read_record if source.teacher else _any_row, rows)


def read_written(path: Path) -> Iterator[Record]:
    """Our model-written pairs: for each question the right answer, then the wrong one."""
    for number, row in enumerate(map(json.loads, path.read_bytes().splitlines()), 1):
        right = Record(
            row["question"], row["right"], (row["evidence"],), f"{path.stem}-{number}", row["lang"]
        )
        wrong, spans = unbracket(row["wrong"])
        yield right
        yield with_spans(replace(right, answer=wrong, id=f"{right.id}-wrong"), spans)


def _written(source: Source, origins: Origins) -> Iterator[Record]:
    return (record for path in sorted(DATA.glob("written/*.jsonl")) for record in read_written(path))


def _pairs(source: Source, origins: Origins) -> Iterator[Record]:
    from halluspan.corruption import make_pairs

    records = list(map(read_record, hub_rows(origins.dataset, source.config, source.split or "validation")))
    for pair in make_pairs(records, seed=origins.seed, per_record=PAIRS_PER_QUESTION):
        yield replace(pair.record, answer=pair.right)
        yield with_spans(replace(pair.record, answer=pair.wrong), pair.spans)


def _fetched_rows(source: Source, origins: Origins, stem: str | None = None) -> Iterator[Row]:
    paths = fetch(read_manifest()[source.kind], origins.mirror).paths
    return (row for path in paths if stem in (None, path.stem) for row in read_rows(path, COLUMNS))


def _machine_labelled(source: Source, origins: Origins) -> Iterable[Record]:
    """Cantharellus's and BlueToad's rows, whose spans may be empty or overlap, each text once."""
    records = (
        with_spans(read_record(row), read_list(row, "hard_labels") or [])
        for row in _fetched_rows(source, origins)
    )
    return {(r.question, r.answer): replace(r, lang=r.lang or "en") for r in records}.values()


def _defacto(source: Source, origins: Origins) -> Iterator[Record]:
    from halluspan.rewriting.rewrite import Rewrite

    for row in _fetched_rows(
        source, origins, "val" if source.split == "validation" else source.split or "train"
    ):
        record = Record("", row.require("candidate"), (row.require("article"),), row.require("doc_id"), "en")
        if not row.get("has_error"):
            yield record
        # An error that was mended by inserting alone marks no text.
        elif deletions := Rewrite.from_texts(record.answer, row.get("feedback")["summary"]).deletions:
            yield with_spans(record, deletions)


def _psiloqa(source: Source, origins: Origins) -> Iterator[Record]:
    for row in hub_rows(source.path or "s-nlp/PsiloQA", None, source.split or "train"):
        texts = {"answer": row.get("llm_answer"), "evidence": row.get("wiki_passage")}
        yield with_spans(read_record(Row(row.where, {**row.values, **texts})), read_list(row, "labels") or [])


def _ragtruth(source: Source, origins: Origins) -> Iterator[Record]:
    for row in hub_rows(source.path or "wandb/RAGTruth-processed", None, source.split or "train"):
        texts = {"question": row.get("query"), "answer": row.get("output"), "evidence": row.get("context")}
        spans = [(span["start"], span["end"]) for span in json.loads(row.require("hallucination_labels"))]
        yield with_spans(read_record(Row(row.where, {**texts, "lang": "en"})), spans)


_READERS: dict[str, Callable[[Source, Origins], Iterable[Record]]] = {
    "dataset": _dataset,
    "file": _file,
    "written": _written,
    "pairs": _pairs,
    "cantharellus": _machine_labelled,
    "bluetoad": _machine_labelled,
    "defacto": _defacto,
    "psiloqa": _psiloqa,
    "ragtruth": _ragtruth,
}
