"""`halluspan score`: predictions against gold labels, matched by id."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path

from halluspan.errors import HalluspanError
from halluspan.files.tables import Row, read_rows
from halluspan.metrics import METRICS, score
from halluspan.records import COLUMNS, read_labelled, read_labels
from halluspan.reporting import METRIC_TITLES, table, with_interval

IDS_SHOWN = 5


def configure(parser: ArgumentParser) -> None:
    for flag, holds in (
        ("--gold", "the answer, its labels and lang"),
        ("--pred", "hard_labels or soft_labels"),
    ):
        parser.add_argument(
            flag,
            type=Path,
            nargs="+",
            action="extend",
            required=True,
            metavar="FILE",
            help=f"rows of id and {holds}",
        )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")


def run(args: Namespace) -> None:
    gold = {name: read_labelled(row) for name, row in _by_id(args.gold).items()}
    predicted = _by_id(args.pred)
    if not gold:
        raise HalluspanError(f"{args.gold[0]}: no rows to score")
    if missing := [name for name in gold if name not in predicted]:
        raise HalluspanError(f"predictions are missing for {_some(missing)}")
    if unknown := [name for name in predicted if name not in gold]:
        raise predicted[unknown[0]].error(f"no gold row for {_some(unknown)}")
    labels = (read_labels(predicted[name], len(record.answer)) for name, record in gold.items())
    summary = score(gold.values(), labels).summary()
    if args.json:
        print(json.dumps(summary, indent=1))
        return
    entries = [*summary["languages"].items(), ("mean", summary["mean"])]
    rows = [[name, entry["answers"], *(with_interval(entry, m) for m in METRICS)] for name, entry in entries]
    print(
        table(
            [
                ["language", "answers", *(f"{title} (95 % interval)" for title in METRIC_TITLES.values())],
                *rows,
            ]
        )
    )


def _by_id(paths: Iterable[Path]) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for row in (row for path in paths for row in read_rows(path, COLUMNS)):
        name = row.require("id").strip()
        if name in rows:
            raise row.error(f"duplicate id {name}; it is also at {rows[name].where}")
        rows[name] = Row(f"{row.where} (id {name})", row.values)
    return rows


def _some(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - IDS_SHOWN} more" if len(ids) > IDS_SHOWN else ""
    return ", ".join(ids[:IDS_SHOWN]) + more
