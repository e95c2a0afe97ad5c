"""Rows from JSON Lines, JSON, CSV, Excel and Parquet files, as people really save them."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO
from zipfile import BadZipFile

from halluspan.errors import HalluspanError, first_line

# How far down a table its header may stand.
HEADER_ROWS = 20
MAX_CELL_CHARS = 20_000_000


@dataclass(frozen=True)
class Row:
    """`values` under the file's own column names; `where` names file and row, for messages."""

    where: str
    values: dict[str, Any]

    def get(self, *names: str) -> Any:
        """The first of these columns that has a value, however its name is cased or spaced; else None."""
        values = {column_key(key): value for key, value in self.values.items()}
        return next((values[name] for name in names if values.get(name) is not None), None)

    def text(self, *names: str) -> str | None:
        """Like `get`, as text: a spreadsheet or JSON file may store the answer 1990 as a number."""
        value = self.get(*names)
        if isinstance(value, list | dict | bytes):
            raise self.error(f"{names[0]} must be text, not {type(value).__name__}")
        return None if value is None else str(value)

    def require(self, *names: str) -> str:
        value = self.text(*names)
        if value is None:
            raise self.error(f"no {' or '.join(names)}")
        return value

    def error(self, message: str) -> HalluspanError:
        return HalluspanError(f"{self.where}: {message}")


def column_key(name: object) -> str:
    return "_".join(str(name).lower().replace("-", " ").split())


def read_rows(path: Path, columns: Collection[str]) -> Iterator[Row]:
    """Stream a file's non-empty rows. A table's header is the first row naming most of `columns`."""
    reader = _READERS.get(path.suffix.lower())
    if not path.is_file():
        raise HalluspanError(f"{path}: no such file")
    if reader is None:
        raise HalluspanError(f"{path}: unknown kind of file; use one of {', '.join(_READERS)}")
    try:
        yield from reader(path, columns)
    except UnicodeError:
        raise HalluspanError(f"{path}: not Unicode text; save it as UTF-8") from None


def open_text(path: Path) -> TextIO:
    """Open UTF-8 or UTF-16 text, with or without a byte order mark, leaving line ends as they are."""
    file = path.open("rb")
    return io.TextIOWrapper(file, encoding=json.detect_encoding(file.peek(4)), newline="")


def _json(path: Path, columns: Collection[str]) -> Iterator[Row]:
    """JSON Lines or one JSON value, told apart by content since people mix up the two endings."""
    with open_text(path) as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        first = next(lines, (0, ""))[1].strip()
        file.seek(0)
        if first.startswith("{") and first.endswith("}"):
            for number, line in enumerate(file, 1):
                if line.strip():
                    yield _object(f"{path}, line {number}", _parse(line, path, number))
        elif first:
            value = _parse(file.read(), path, 1)
            for number, item in enumerate(value if isinstance(value, list) else [value], 1):
                yield _object(f"{path}, item {number}", item)


def _parse(text: str, path: Path, line: int) -> Any:
    try:
        return json.loads(text.rstrip())
    except json.JSONDecodeError as error:
        raise HalluspanError(
            f"{path}, line {line + error.lineno - 1}: not valid JSON ({error.msg})"
        ) from None
    except (RecursionError, ValueError) as error:
        raise HalluspanError(f"{path}, line {line}: not valid JSON ({first_line(error)})") from None


def _object(where: str, value: object) -> Row:
    if not isinstance(value, dict):
        raise HalluspanError(f"{where}: expected a JSON object, found {type(value).__name__}")
    return Row(where, value)


def _csv(path: Path, columns: Collection[str]) -> Iterator[Row]:
    csv.field_size_limit(MAX_CELL_CHARS)
    with open_text(path) as file:
        top = list(islice(file, HEADER_ROWS))
        # The separator is the one under which a header appears; a sniffer is misled by prose.
        delimiter = max(",;\t|", key=lambda d: _header(list(csv.reader(top, delimiter=d)), columns)[0])
        file.seek(0)
        reader = csv.reader(file, delimiter=delimiter, strict=True, skipinitialspace=_padded(top, delimiter))
        try:
            yield from _table(str(path), reader, columns)
        except csv.Error as error:
            raise HalluspanError(f"{path}, line {reader.line_num}: broken quoting ({error})") from None


def _padded(top: Sequence[str], delimiter: str) -> bool:
    """Whether every line was typed with a space after its first separator, as in `id, answer`."""
    pattern = re.compile(rf'(?:"[^"]*"|[^"{delimiter}]*)[{delimiter}]( ?)')
    return all(match[1] for line in top[:2] if (match := pattern.match(line)))


def _excel(path: Path, columns: Collection[str]) -> Iterator[Row]:
    from openpyxl import load_workbook

    try:
        book = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except (BadZipFile, KeyError, OSError):
        raise HalluspanError(f"{path}: not an Excel workbook, or a password protects it") from None
    sheets = [s for s in book.worksheets if _header(list(islice(s.values, HEADER_ROWS)), columns)[0]]
    if len(sheets) > 1:
        names = " and ".join(repr(sheet.title) for sheet in sheets)
        raise HalluspanError(f"{path}: sheets {names} could each be the table; keep one")
    cells = (sheets or book.worksheets)[0].values
    yield from _table(str(path), (["" if c is None else c for c in row] for row in cells), columns)


def _header(top: Sequence[Sequence[Any]], columns: Collection[str]) -> tuple[int, int]:
    """How many of `columns` the best row names, and that row's index."""
    counts = [len({column_key(cell) for cell in row} & set(columns)) for row in top] or [0]
    return max(counts), counts.index(max(counts))


def _table(name: str, cells: Iterable[Sequence[Any]], columns: Collection[str]) -> Iterator[Row]:
    rest = iter(cells)
    top = list(islice(rest, HEADER_ROWS))
    found, at = _header(top, columns)
    if not found:
        raise HalluspanError(f"{name}: no header row naming any of {', '.join(columns)}")
    header = [str(cell).strip() for cell in top[at]]
    keys = [column_key(cell) for cell in header]
    if twice := [key for key in keys if key and keys.count(key) > 1]:
        raise HalluspanError(f"{name}, row {at + 1}: two columns are named {twice[0]}")
    for number, row in enumerate((row for part in (top[at + 1 :], rest) for row in part), at + 2):
        if not any(str(cell).strip() for cell in row) or [column_key(cell) for cell in row] == keys:
            continue
        if any(str(cell).strip() for cell in row[len(header) :]):
            raise HalluspanError(
                f"{name}, row {number}: more cells than the header; quote text that holds the separator"
            )
        yield Row(f"{name}, row {number}", {k: v for k, v in zip(header, row, strict=False) if k})


def _parquet(path: Path, columns: Collection[str]) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            rows = (row for batch in file.iter_batches(batch_size=512) for row in batch.to_pylist())
            for number, values in enumerate(rows, 1):
                yield Row(f"{path}, row {number}", values)
    except pa.ArrowException as error:
        raise HalluspanError(f"{path}: not a Parquet file ({first_line(error)})") from None


_READERS = {
    ".jsonl": _json,
    ".ndjson": _json,
    ".json": _json,
    ".csv": _csv,
    ".tsv": _csv,
    ".txt": _csv,
    ".xlsx": _excel,
    ".parquet": _parquet,
}
