"""The arguments and input that `detect` and `rewrite` share: files and datasets, or one answer."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from halluspan.detection.limits import read_checked
from halluspan.errors import HalluspanError
from halluspan.files.documents import read_document
from halluspan.files.hub import DatasetRows, names_dataset
from halluspan.files.tables import Row, read_rows
from halluspan.records import COLUMNS, Record


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="JSONL, JSON, CSV, Excel or Parquet; or a dataset, as a folder or a Hub id",
    )
    parser.add_argument("--config", metavar="NAME", help="of a dataset")
    parser.add_argument("--split", metavar="NAME", help="of a dataset; default: test, or the only one")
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
    """The rows that the arguments name. Each pass reads and checks them anew, so none stays in memory."""

    def __init__(self, args: Namespace) -> None:
        _check_arguments(args)
        self._args = args
        self.shared_evidence = (*args.evidence, *map(read_document, args.evidence_file))
        self._datasets = {
            name: DatasetRows(name, args.config, args.split, in_place=True)
            for name in filter(names_dataset, args.files)
        }

    def __iter__(self) -> Iterator[tuple[Row, Record]]:
        for row in self._rows():
            record = read_checked(row, self.shared_evidence)
            if self._args.wikipedia is not None and not record.question.strip():
                raise row.error("a Wikipedia look-up needs a question")
            yield row, record

    def _rows(self) -> Iterator[Row]:
        if not self._args.files:
            yield Row("the arguments", {"question": self._args.question, "answer": self._args.answer})
        for name in self._args.files:
            yield from self._datasets.get(name) or read_rows(Path(name), COLUMNS)

    def looked_up(self, record: Record) -> Record:
        if self._args.wikipedia is None:
            return record
        from halluspan.wikipedia import look_up

        pages = look_up(record.question, self._args.wikipedia or record.lang or None)
        return replace(record, evidence=(*record.evidence, *(page.text for page in pages)))

    def only(self) -> Record:
        return self.looked_up(next(iter(self))[1])


def _check_arguments(args: Namespace) -> None:
    if bool(args.files) == (args.answer is not None):
        raise HalluspanError("give either FILE... --out FILE.jsonl, or -q QUESTION -a ANSWER")
    if args.files and (args.out is None or args.question):
        raise HalluspanError("with files, name the output with --out FILE.jsonl, and leave out -q")
    if (args.config or args.split) and not any(map(names_dataset, args.files)):
        raise HalluspanError("--config and --split need a dataset: a folder that exists, or a Hub id")
    if args.out is None:
        return
    if args.out.is_dir():
        raise HalluspanError(f"{args.out} is a folder; name a file")
    if args.out.suffix.lower() not in (".jsonl", ".ndjson", ""):
        raise HalluspanError(f"{args.out}: the output is JSON Lines, so end its name in .jsonl")
    if any(args.out.resolve().is_relative_to(Path(name).resolve()) for name in args.files):
        raise HalluspanError(f"{args.out} is also an input, or inside one; name another output file")
