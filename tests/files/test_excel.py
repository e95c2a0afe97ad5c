import datetime
import random
import re
from zipfile import ZipFile

import openpyxl
import pytest

from halluspan import HalluspanError
from halluspan.files import excel
from halluspan.files.tables import read_rows

SHEET = "xl/worksheets/sheet1.xml"


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in (["Question", "Answer"], *rows):
        book.active.append(row)
    return book


def read(book, folder, change=lambda name, xml: xml):
    """Questions and answers of `book`, after `change` has had each part of its file."""
    book.save(folder / "made.xlsx")
    with ZipFile(folder / "made.xlsx") as made, ZipFile(folder / "a.xlsx", "w") as changed:
        for name in made.namelist():
            changed.writestr(name, change(name, made.read(name).decode()))
    rows = read_rows(folder / "a.xlsx", ("question", "answer"))
    return [(row.text("question"), row.text("answer")) for row in rows]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (1990, "General", "1990"),
        (0.1 + 0.2, "General", "0.3"),
        (0.255, "0.0%", "25.5%"),
        (1, "0%", "100%"),
        (7, "000", "007"),
        (datetime.date(1932, 3, 19), "yyyy-mm-dd", "1932-03-19"),
        (datetime.datetime(1932, 3, 19, 10, 30), "d/m/yy h:mm", "1932-03-19 10:30:00"),
        ("One_x000D_\nTwo, my_x0041_b", "General", "One\r\nTwo, my_x0041_b"),
        (None, "General", ""),
    ],
)
def test_cells_are_read_as_shown(tmp_path, value, number_format, shown):
    book = workbook(["q", value])
    book.active["B2"].number_format = number_format
    assert read(book, tmp_path) == [("q", shown)]


def test_the_table_is_found_among_notes_and_hidden_sheets(tmp_path):
    book = workbook(["Old", "copy"])
    book.active.sheet_state = "hidden"
    book.create_sheet("notes").append(["Notes"])
    sheet = book.create_sheet("data")
    for row in (["A title"], *[[]] * 30, [None, "QUESTION", "Answer"], [None, "q", "a", None, "a remark"]):
        sheet.append(row)
    assert read(book, tmp_path) == [("q", "a")]
    book.worksheets[0].sheet_state = "visible"
    with pytest.raises(HalluspanError, match="'Sheet' and 'data' could each be the table"):
        read(book, tmp_path)


def test_a_merged_cell_holds_in_each_of_its_rows(tmp_path):
    book = workbook(["q", "a"], [None, "b"], [None, "c"])
    book.active.merge_cells("A2:A3")
    assert read(book, tmp_path) == [("q", "a"), ("q", "b"), ("", "c")]


@pytest.mark.parametrize("size", ["A1", "A1:B2", "A1:XFD1048576"])
def test_a_misstated_size_changes_nothing(tmp_path, size):
    found = read(workbook(["q", "a"], ["r", "b"]), tmp_path, lambda _, xml: xml.replace("A1:B3", size))
    assert found == [("q", "a"), ("r", "b")]


def test_formatted_empty_rows_are_passed_over_but_counted(tmp_path):
    book = workbook([], [], ["q", "a"], [], ["r", "#N/A"])
    book.active.row_dimensions[2].height = 30
    book.active["A3"].number_format = "0%"
    with pytest.raises(HalluspanError, match="row 6: Answer"):
        read(book, tmp_path)
    book.active["B6"] = "b"
    assert read(book, tmp_path) == [("q", "a"), ("r", "b")]


def test_a_huge_cell_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(excel, "MAX_CELL_BYTES", 1_000_000)
    with pytest.raises(HalluspanError, match="1,000,000 bytes a cell"):
        read(workbook(["q", "HUGE"]), tmp_path, lambda _, xml: xml.replace("HUGE", "a" * 3_000_000))


@pytest.mark.parametrize(("value", "message"), [("#NAME?", "the error #NAME"), ("=1+1", "a formula")])
def test_a_failed_cell_is_refused_only_where_it_is_needed(tmp_path, value, message):
    book = workbook(["q", "a", value])
    book.active["C1"] = "Check"
    assert read(book, tmp_path) == [("q", "a")]
    with pytest.raises(HalluspanError, match=f"a.xlsx, row 3: Answer holds {message}"):
        read(workbook([], ["q", value]), tmp_path)


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_TAGS", "MAX_ROWS", "MAX_CELLS"])
def test_a_workbook_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(excel, limit, 3)
    with pytest.raises(HalluspanError, match=r"a\.xlsx: too large"):
        read(workbook([], [], ["q", "a"]), tmp_path)


@pytest.mark.filterwarnings("error")
def test_damaged_workbooks_are_read_or_get_one_line(tmp_path):
    rng, outcomes = random.Random(0), set()

    def damage(name, xml):
        if name != SHEET and rng.random() < 0.9:
            return xml
        start, end = rng.choice([found.span() for found in re.finditer(r'(?<==")[^"]*|<[^>]*>', xml)])
        return xml[:start] + rng.choice(["", "99", "-1", "s", "d"]) + xml[end:]

    for _ in range(60):
        try:
            outcomes.add(type(read(workbook([1, datetime.date(2000, 1, 1)]), tmp_path, damage)))
        except HalluspanError as error:
            assert str(error).startswith(str(tmp_path / "a.xlsx")) and "\n" not in str(error)
            outcomes.add(HalluspanError)
    assert outcomes == {list, HalluspanError}
