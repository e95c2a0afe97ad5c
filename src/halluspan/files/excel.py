"""A workbook's cells, as near as may be to what its sheets show."""

import datetime
import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from halluspan.errors import HalluspanError, first_line, located
from halluspan.files.archives import open_archive, unpack
from halluspan.files.sizes import check_size

MAX_UNPACKED_BYTES = 200_000_000
MAX_TAGS = 5_000_000
MAX_CELL_BYTES = 20_000_000
MAX_ROWS = 1_048_576
MAX_CELLS = 10_000_000
_ADVICE = "save the table as CSV"

# openpyxl's streaming reader tells of neither merged cells nor formulas that were saved without a result.
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+):[A-Z]+(\d+)"')
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?: s="\d+")?(?: t="n")?><f>[^<]*+</f>(?:<v ?/>|<v></v>)?</c>')
# Formatting a whole column can leave a million of these, and openpyxl would keep each in memory.
_EMPTY_ROW = re.compile(rb'<row r="[^<>]*+(?:(?<=/)>|>(?:<c [^<>]*+(?<=/)>)*+</row>)')
# How Excel stores a carriage return and other control characters.
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_PERCENT = re.compile(r"[#,]*0(?:\.(0+))?\s?%")

# A row's number, from 1, and its cells.
Numbered = tuple[int, list[Any]]


class Failed(str):
    """A cell that shows an error such as #N/A, or, if empty, a formula that was never calculated."""


def read_sheet(path: Path, is_table: Callable[[Iterator[Numbered]], bool]) -> Iterator[Numbered]:
    """The filled rows of the one sheet that `is_table`; a hidden sheet counts only if no other does."""
    with located(path), open_archive(path, "an Excel workbook") as archive:
        _check_unpacked(archive)

        from openpyxl import load_workbook

        with _openpyxl():
            file: Any = archive.fp
            book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheets: list[Any] = [sheet for sheet in book.worksheets if is_table(_rows(sheet))]
        sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
        if len(sheets) > 1:
            names = " and ".join(repr(sheet.title) for sheet in sheets)
            raise HalluspanError(f"sheets {names} could each be the table; keep one")
        for sheet in sheets:
            yield from _rows(sheet)


def _check_unpacked(archive: ZipFile) -> None:
    parts = archive.infolist()
    check_size(sum(part.file_size for part in parts), MAX_UNPACKED_BYTES, "bytes unpacked", _ADVICE)
    tags = untagged = 0
    for piece in (piece for part in parts for piece in unpack(archive, part)):
        count = piece.count(b"<")
        tags, untagged = tags + count, 0 if count else untagged + len(piece)
        check_size(tags, MAX_TAGS, "XML tags", _ADVICE)
        check_size(untagged, MAX_CELL_BYTES, "bytes a cell")


@contextmanager
def _openpyxl() -> Iterator[None]:
    """It warns of features that only a writer would lose, and meets damage with any kind of error."""
    with warnings.catch_warnings(action="ignore"):
        try:
            yield
        except (ArithmeticError, AttributeError, LookupError, TypeError) as error:
            raise BadZipFile(first_line(error)) from None


def _rows(sheet: Any) -> Iterator[Numbered]:
    from openpyxl.cell.read_only import EMPTY_CELL

    with sheet._get_source() as source:
        xml = _EMPTY_ROW.sub(b"", source.read())
    sheet._get_source = lambda: io.BytesIO(xml)
    # For the first cell of each merged range, the last row in which its value holds.
    merged = {first.decode(): int(last) for first, last in _MERGED.findall(xml)}
    uncalculated = {cell.decode() for cell in _UNCALCULATED.findall(xml)}
    # Writers misstate a sheet's size, and openpyxl would cut or pad the rows to it.
    sheet.reset_dimensions()
    rows = ((number, row) for number, row in enumerate(sheet.iter_rows(), 1) if row or number > MAX_ROWS)
    above: dict[int, tuple[int, Any]] = {}
    size = 0
    while True:
        with _openpyxl():
            number, row = next(rows, (0, ()))
            cells = [cell for cell in row if cell is not EMPTY_CELL]
            values = {cell.column: _shown(cell) for cell in cells if cell.value is not None}
        if not number:
            return
        check_size(number, MAX_ROWS, "rows")
        size += len(row) + len(above)
        check_size(size, MAX_CELLS, "cells, empty ones included", _ADVICE)
        for cell in cells if merged or uncalculated else ():
            if cell.coordinate in uncalculated:
                values[cell.column] = Failed()
            if cell.coordinate in merged and cell.column in values:
                above[cell.column] = (merged[cell.coordinate], values[cell.column])
        if values:
            values = {column: value for column, (last, value) in above.items() if number <= last} | values
            shown = [""] * max(values)
            for column, value in values.items():
                shown[column - 1] = value
            yield number, shown


def _shown(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        if cell.data_type == "e":
            return Failed(value)
        return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), value)
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bool):
        return value
    if percent := _PERCENT.fullmatch(cell.number_format):
        return f"{value:.{len(percent[1] or '')}%}"
    if isinstance(value, int):
        return str(value).zfill(len(cell.number_format)) if re.fullmatch("00+", cell.number_format) else value
    # A spreadsheet shows 15 digits: 0.3, where it stores 0.30000000000000004.
    return float(f"{value:.15g}")
