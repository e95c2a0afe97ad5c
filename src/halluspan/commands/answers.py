"""The arguments and input that `detect` and `rewrite` share: files of answers, or one answer."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import tee
from pathlib import Path
from typing import Any

from tqdm import tqdm

from halluspan.detection.limits import read_checked
from halluspan.errors import HalluspanError
from halluspan.files.atomic import write_jsonl
from halluspan.files.documents import read_document
from halluspan.files.tables import Row, column_key, read_rows
from halluspan.records import COLUMNS, Record


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", type=Path, nargs="*", metavar="FILE", help="JSONL, JSON, CSV, Excel or Parquet"
    )
    parser.add_argument("--out", type=Path, metavar="FILE.jsonl", help="where the results go")
    parser.add_argument("--model", default="base", help="small, base, large, a folder or a Hub id")
    parser.add_argument("-q", "--question", default="")
    parser.add_argument("-a", "--answer", help="check this one answer instead of files")
    parser.add_argument(
        "-e", "--evidence", action="append", default=[], metavar="TEXT", help="may be repeated"
    )
    parser.add_argument(
        "--evidence-file",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="text, Markdown or HTML",
    )
    parser.add_argument(
        "--wikipedia", nargs="?", const="", metavar="LANG", help="send each question to Wikipedia"
    )


class Answers:
    """The rows that the arguments name. Making one checks them all, before any model is loaded."""

    def __init__(self, args: Namespace) -> None:
        self._args = args
        if bool(args.files) == (args.answer is not None):
            raise HalluspanError("give either FILE... --out FILE.jsonl, or -q QUESTION -a ANSWER")
        if args.files and (args.out is None or args.question):
            raise HalluspanError("with files, name the output with --out FILE.jsonl, and leave out -q")
        if args.out and args.out.suffix.lower() not in (".jsonl", ".ndjson", ""):
            raise HalluspanError(f"{args.out}: the output is JSON Lines, so end its name in .jsonl")
        if args.out and any(args.out.resolve() == path.resolve() for path in args.files):
            raise HalluspanError(f"{args.out} is also an input; name another output file")
        self._shared = (*args.evidence, *map(read_document, args.evidence_file))
        self.count = sum(1 for _ in self._read())

    def _read(self) -> Iterator[tuple[Row, Record]]:
        args = self._args
        rows: Iterable[Row] = (row for path in args.files for row in read_rows(path, COLUMNS))
        for row in (
            rows if args.files else [Row("the arguments", {"question": args.question, "answer": args.answer})]
        ):
            yield row, read_checked(row, self._shared)

    def _looked_up(self, record: Record) -> Record:
        if self._args.wikipedia is None:
            return record
        from halluspan.wikipedia import look_up

        pages = look_up(record.question, self._args.wikipedia or record.lang or None)
        return replace(record, evidence=(*record.evidence, *(page.text for page in pages)))

    def only(self) -> Record:
        return self._looked_up(next(self._read())[1])

    def write(self, work: Callable[[Iterable[Record]], Iterable[dict[str, Any]]]) -> None:
        """Stream every row through `work` into the output, in order and with its own columns."""
        for_work, for_output = tee(self._read())
        done = work(self._looked_up(record) for _, record in for_work)
        bar = tqdm(zip(for_output, done, strict=True), total=self.count, unit="answer", disable=None)
        write_jsonl(
            self._args.out, (_joined(number, *read, new) for number, (read, new) in enumerate(bar, 1))
        )


def _joined(number: int, row: Row, record: Record, new: dict[str, Any]) -> dict[str, Any]:
    """An input column that shares a name with a result, such as gold labels, is kept as `input_NAME`."""
    kept = {
        f"input_{key}" if key in new else name: value
        for name, value in row.values.items()
        if (key := column_key(name)) != "id"
    }
    return {"id": row.get("id") if record.id else number, **kept, **new}
