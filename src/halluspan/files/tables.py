"""Rows from JSON Lines, JSON, CSV, Excel and Parquet files, as people really save them."""

import csv
import io
import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from halluspan.errors import HalluspanError, first_line, located
from halluspan.files.excel import Failed, Numbered, read_sheet
from halluspan.files.sizes import check_size

# How many filled rows of a table are searched for its header.
HEADER_ROWS = 20
MAX_COLUMNS = 16_384
MAX_CELL_CHARS = 20_000_000
# Characters of a line, or bytes of a Parquet row: room for the longest evidence with each character escaped.
MAX_ROW_SIZE = 40_000_000
# Separators in a line, quoted or not. No evidence is long enough to hold more.
MAX_SEPARATORS = 5_000_000
MAX_JSON_BYTES = 100_000_000
MAX_ROW_GROUP_BYTES = 200_000_000
_SEPARATORS = ",;\t|"
_HEADER_CHARS = 100_000


@dataclass(frozen=True)
class Row:
    """`values` under the file's own column names; `where` names file and row, for messages."""

    where: str
    values: dict[str, Any]

    def get(self, *names: str) -> Any:
        """The first of these columns that has a value, however its name is cased or spaced; else None."""
        for name in names:
            if not _missing(value := self._by_key.get(name)):
                return value
        return None

    @cached_property
    def _by_key(self) -> dict[str, Any]:
        return {column_key(name): value for name, value in self.values.items()}

    def text(self, *names: str) -> str | None:
        """Like `get`, as text: a spreadsheet or JSON file may store the answer 1990 as a number."""
        value = self.get(*names)
        if isinstance(value, list | dict | bytes):
            raise self.error(f"{names[0]} must be text, not {type(value).__name__}")
        # pandas turns the whole numbers of a column with a gap into floats.
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
            value = int(value)
        return None if value is None else str(value)

    def require(self, *names: str) -> str:
        value = self.text(*names)
        if value is None:
            raise self.error(f"no {' or '.join(names)}")
        return value

    def error(self, message: str) -> HalluspanError:
        return HalluspanError(f"{self.where}: {message}")


def _missing(value: object) -> bool:
    """NaN is how pandas writes a gap."""
    return value is None or (isinstance(value, float) and math.isnan(value))


@lru_cache(maxsize=256, typed=True)
def column_key(name: object) -> str:
    return "_".join(str(name).lower().replace("-", " ").replace("\ufeff", "").split())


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
    except MemoryError:
        raise HalluspanError(f"{path}: too large for the memory that is free; split it") from None


def open_text(path: Path) -> TextIO:
    """Open UTF-8 or UTF-16 text, with or without a byte order mark, leaving line ends as they are."""
    file = path.open("rb")
    return io.TextIOWrapper(file, encoding=json.detect_encoding(file.peek(4)), newline="")


def _lines(file: TextIO, path: Path, separator: str = "") -> Iterator[str]:
    """The file from its start, without ever holding a line that is past the limit."""
    file.seek(0)
    for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_SIZE + 1), ""), 1):
        if len(line) > min(MAX_ROW_SIZE, MAX_SEPARATORS):
            with located(f"{path}, line {number}"):
                check_size(len(line), MAX_ROW_SIZE, "characters a line")
                check_size(line.count(separator) if separator else 0, MAX_SEPARATORS, "separators a line")
        yield line


def _json(path: Path, columns: Collection[str]) -> Iterator[Row]:
    """JSON Lines or one JSON value, told apart by content since people mix up the two endings."""
    with open_text(path) as file:
        # An array may be one line of any length.
        is_array = file.read(1024).lstrip().startswith("[")
        first = "[" if is_array else next(filter(None, map(str.strip, _lines(file, path))), "")
        if first.startswith("{") and first.endswith("}"):
            for number, line in enumerate(_lines(file, path), 1):
                # Files that were joined end to end each bring their byte order mark.
                if (line := line.removeprefix("\ufeff")).strip():
                    yield _object(f"{path}, line {number}", _parse(line, path, number))
        elif first:
            with located(path):
                check_size(
                    path.stat().st_size, MAX_JSON_BYTES, "bytes", "write one whole object on each line"
                )
            file.seek(0)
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
        # Each line of the top is cut short, as only a header is looked for.
        pieces = iter(lambda: file.readline(_HEADER_CHARS), "")
        top = list(islice((line for line in pieces if line.strip(_SEPARATORS + " \r\n")), HEADER_ROWS))
        delimiter, padded = _dialect(top, "\t" if path.suffix.lower() == ".tsv" else ",", columns)
        lines = _lines(file, path, delimiter)
        reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=padded)
        yield from _table(path, _records(path, reader), columns, sheet=False)


def _dialect(top: Sequence[str], usual: str, columns: Collection[str]) -> tuple[str, bool]:
    """The separator, and whether a space was typed after each, as in `id, answer`."""
    stated = re.fullmatch(r'"?sep=([^"\r\n])"?\s*', top[0], re.IGNORECASE) if top else None
    # The separator is the one under which a header appears; a sniffer is misled by prose.
    headers = {
        d: _header([next(csv.reader([line], delimiter=d, skipinitialspace=True)) for line in top], columns)
        for d in (stated[1] if stated else dict.fromkeys(usual + _SEPARATORS))
    }
    delimiter = max(headers, key=lambda d: headers[d][0])
    at, sign = headers[delimiter][1], re.escape(delimiter)
    pattern = re.compile(rf'(?:"[^"]*"|[^"{sign}]*){sign}( ?)')
    spaces = [match[1] for line in top[at : at + 2] if (match := pattern.match(line))]
    return delimiter, bool(spaces) and all(spaces)


def _records(path: Path, reader: Iterable[list[str]]) -> Iterator[Numbered]:
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            if len(cells) > MAX_COLUMNS:
                with located(f"{path}, row {number}"):
                    check_size(len(cells), MAX_COLUMNS, "columns")
            if any(map(str.strip, cells)):
                yield number, cells
    except csv.Error as error:
        with located(f"{path}, row {number + 1}"):
            if "limit" in str(error):
                check_size(MAX_CELL_CHARS + 1, MAX_CELL_CHARS, "characters a cell", "is a quote left open?")
            raise HalluspanError(f"broken quoting ({error})") from None


def _excel(path: Path, columns: Collection[str]) -> Iterator[Row]:
    def is_table(rows: Iterator[Numbered]) -> bool:
        return _header([cells for _, cells in islice(rows, HEADER_ROWS)], columns)[0] > 0

    yield from _table(path, read_sheet(path, is_table), columns, sheet=True)


def _header(top: Sequence[Sequence[Any]], columns: Collection[str]) -> tuple[int, int]:
    """How many of `columns` the best row names, and that row's index."""
    counts = [len(set(_keys(row)) & set(columns)) for row in top] or [0]
    return max(counts), counts.index(max(counts))


def _keys(cells: Iterable[Any]) -> Iterator[str]:
    """A cell may hold a book, and no column's name is long."""
    return (column_key(str(cell)[:200]) for cell in cells)


def _table(path: Path, rows: Iterator[Numbered], columns: Collection[str], *, sheet: bool) -> Iterator[Row]:
    """A sheet's row ends at its last value, wherever that is. A text's row should fit the header."""
    top = list(islice(rows, HEADER_ROWS))
    found, at = _header([cells for _, cells in top], columns)
    if not found:
        raise HalluspanError(f"{path}: no header row naming any of {', '.join(columns)}")
    number, header = top[at]
    keys = {index: key for index, key in enumerate(_keys(header)) if key}
    names = {index: str(header[index]).strip() for index in keys}
    if twice := [key for key, count in Counter(keys.values()).items() if count > 1]:
        raise HalluspanError(f"{path}, row {number}: two columns are named {twice[0]}")
    for number, cells in chain(top[at + 1 :], rows):
        if sheet:
            cells += [""] * (len(header) - len(cells))
        named = {index: cells[index] for index in keys if index < len(cells)}
        row = Row(f"{path}, row {number}", {names[index]: cell for index, cell in named.items()})
        for index, cell in named.items():
            if isinstance(cell, Failed) and keys[index] in columns:
                cause = f"the error {cell}" if cell else "a formula with no saved result"
                raise row.error(f"{names[index]} holds {cause}; put its text there")
        if not sheet and any(map(str.strip, cells[len(header) :])):
            raise row.error("more cells than the header; quote text that holds the separator")
        repeats_header = len(keys) > 1 and list(_keys(named.values())) == list(keys.values())
        if not repeats_header and any(str(cell).strip() for cell in named.values()):
            yield row


def _parquet(path: Path, columns: Collection[str]) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            for group in map(file.metadata.row_group, range(file.num_row_groups)):
                # Not from its columns: asking for a damaged one's metadata aborts the process.
                size = group.total_byte_size
                with located(path):
                    check_size(size, MAX_ROW_GROUP_BYTES, "bytes a row group", "lower its row_group_size")
                    check_size(size // max(group.num_rows, 1), MAX_ROW_SIZE, "bytes a row")
            # One row at a time, since a long text that is stored once may stand in every row.
            for number, batch in enumerate(file.iter_batches(batch_size=1, use_threads=False), 1):
                with located(where := f"{path}, row {number}"):
                    check_size(batch.nbytes, MAX_ROW_SIZE, "bytes a row")
                yield Row(where, batch.to_pylist()[0])
    except (HalluspanError, MemoryError):
        raise
    except (pa.ArrowException, OSError, OverflowError, ValueError) as error:
        raise HalluspanError(f"{path}: corrupt, or not a Parquet file ({first_line(error)})") from None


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
