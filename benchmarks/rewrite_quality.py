"""Suggested rewrites against known corrections, beside "change nothing" and "delete what is flagged".

    python benchmarks/rewrite_quality.py --model base --sources DIR --out FILE.json

An edit is one word deleted at its place in the answer, or one word inserted anywhere. Every revision,
a person's or a system's, goes through the same diff, and counts are pooled over a set's answers.
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from halluspan import Detector, HalluspanError, Rewrite
from halluspan.dataset_builder.rewrites import factcheck_config
from halluspan.files.atomic import write_json
from halluspan.files.tables import read_rows
from halluspan.machine import describe_machine
from halluspan.records import Record
from halluspan.reporting import table
from halluspan.sources.fetch import fetch
from halluspan.sources.manifest import read_manifest
from halluspan.spans import to_mask
from halluspan.training.evaluation import rate
from halluspan.training.sources import DATA, read_written
from halluspan.words import folded_words, word_ranges

# An answer, and what it should come back as.
Item = tuple[Record, str]
KINDS = {"edits": ("deleted", "inserted"), "deletions": ("deleted",), "insertions": ("inserted",)}


def pairs(path: Path) -> Iterator[Item]:
    records = list(read_written(path))
    for right, wrong in zip(records[::2], records[1::2], strict=True):
        yield right, right.answer
        yield wrong, right.answer


def defacto(mirror: Path | None) -> Iterator[Item]:
    path = next(path for path in fetch(read_manifest()["defacto"], mirror).paths if path.stem == "val")
    for row in read_rows(path, ()):
        record = Record("", row.require("candidate"), (row.require("article"),))
        yield record, row.get("feedback")["summary"] if row.get("has_error") else record.answer


def factcheck(mirror: Path | None) -> Iterator[Item]:
    config = factcheck_config(fetch(read_manifest()["factcheck-bench"], mirror).paths)
    for row in config.shards[0].table.to_pylist():
        evidence = (row["evidence"],) if row["evidence"] else ()
        yield Record(row["question"], row["original_answer"], evidence), row["modified_answer"]


def word_edits(original: str, revised: str) -> Counter[tuple[str, object]]:
    edit = Rewrite.from_texts(original, revised)
    deleted = to_mask(edit.deletions, len(original))
    edits = Counter[tuple[str, object]](
        ("deleted", start) for start, end in word_ranges(original) if deleted[start:end].any()
    )
    edits.update(
        ("inserted", word) for start, end in edit.insertions for word in folded_words(revised[start:end])
    )
    return edits


def measure(items: Sequence[Item], revisions: Sequence[str]) -> dict[str, Any]:
    """Precision is None for a system that makes no edit."""
    made, wanted, agreed = Counter[str](), Counter[str](), Counter[str]()
    outcomes: dict[str, list[bool]] = {
        "wrong_exact": [],
        "wrong_changed_otherwise": [],
        "right_unchanged": [],
    }
    for (record, gold), revised in zip(items, revisions, strict=True):
        ours, theirs = word_edits(record.answer, revised), word_edits(record.answer, gold)
        for total, edits in ((made, ours), (wanted, theirs), (agreed, ours & theirs)):
            total.update(kind for kind, _ in edits.elements())
        if gold == record.answer:
            outcomes["right_unchanged"].append(revised == gold)
        else:
            outcomes["wrong_exact"].append(revised == gold)
            outcomes["wrong_changed_otherwise"].append(revised not in (gold, record.answer))
    scores = {name: rate(hits) for name, hits in outcomes.items()}
    for name, kinds in KINDS.items():
        ours_n, theirs_n, both = (sum(total[kind] for kind in kinds) for total in (made, wanted, agreed))
        scores[name] = {
            "precision": both / ours_n if ours_n else None,
            "recall": both / theirs_n if theirs_n else None,
            "made": ours_n,
            "wanted": theirs_n,
        }
    return scores


def compare(detector: Detector, items: Sequence[Item], title: str) -> dict[str, Any]:
    """One answer at a time, so that the timing is what a visitor waits for."""
    suggested, deleted, seconds = [], [], []
    for record, _ in tqdm(items, title, leave=False, unit="answer", disable=None):
        began = time.perf_counter()
        found = next(detector.stream([record]))
        suggested.append(detector.correct(record, found).revised)
        seconds.append(time.perf_counter() - began)
        deleted.append(Rewrite.from_edits(record.answer, ((*ends, "") for ends in found.hard_labels)).revised)
    systems = {
        "change nothing": [record.answer for record, _ in items],
        "delete what is flagged": deleted,
        "suggested rewrite": suggested,
    }
    return {
        "systems": {name: measure(items, revisions) for name, revisions in systems.items()},
        "seconds": {"median": float(np.median(seconds)), "p95": float(np.quantile(seconds, 0.95))},
    }


def summary(sets: dict[str, Any]) -> str:
    rows = [["Set", "System", "Wrong, now exact", "Right, unchanged", "Edit precision", "Edit recall"]]
    for title, results in sets.items():
        for system, scores in results["systems"].items():
            shares = [scores[name]["share"] for name in ("wrong_exact", "right_unchanged")]
            shares += [scores["edits"][name] for name in ("precision", "recall")]
            rows.append([title, system, *("-" if share is None else f"{share:.1%}" for share in shares)])
    return table(rows)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="base")
    parser.add_argument("--sources", type=Path, help="a local mirror; without it, sources are downloaded")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.json")
    parser.add_argument("--pairs", type=Path, default=DATA / "check.jsonl", help="in place of the check set")
    parser.add_argument("--limit", type=int, help="only each set's first answers")
    args = parser.parse_args(argv)
    sets = {
        args.pairs.stem: list(pairs(args.pairs)),
        "defacto": list(defacto(args.sources)),
        "factcheck-bench": list(factcheck(args.sources)),
    }
    detector = Detector.from_pretrained(args.model)
    results = {title: compare(detector, items[: args.limit], title) for title, items in sets.items()}
    write_json(args.out, {"format": 1, "model": args.model, "machine": describe_machine(), "sets": results})
    print(summary(results))


if __name__ == "__main__":
    try:
        main()
    except (HalluspanError, OSError) as error:
        raise SystemExit(f"rewrite_quality: {error}") from None
