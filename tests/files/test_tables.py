import csv
import json
import random

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from halluspan import HalluspanError
from halluspan.files.tables import read_rows
from halluspan.records import COLUMNS, read_labelled, read_record

ROWS = [{"question": "Who; when?", "answer": ' Zoë, "1990"\r\n他'}, {"question": "q", "answer": "NA"}]
CSV = 'question,answer\nWho; when?," Zoë, ""1990""\r\n他"\nq,NA\n'
LINES = "\n".join(map(json.dumps, ROWS))


def read(path):
    return [{"question": r.question, "answer": r.answer} for r in map(read_record, read_rows(path, COLUMNS))]


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.csv", CSV, "utf-8"),
        ("a.CSV", CSV, "utf-8-sig"),
        ("a.csv", CSV, "utf-16"),
        ("a.csv", "My answers, 2027\n\n" + CSV.replace("\nq,", "\n,\n\nq,"), "utf-8"),
        ("a.csv", CSV.replace("question,answer", "Model Input,ANSWER "), "utf-8"),
        ("a.csv", 'sep=;\nquestion;answer\r\n"Who; when?";" Zoë, ""1990""\r\n他"\r\nq;NA\r\n', "utf-8"),
        ("a.csv", 'question, answer\nWho; when?, " Zoë, ""1990""\r\n他"\nq, NA\n', "utf-8"),
        ("a.txt", 'question\tanswer\nWho; when?\t" Zoë, ""1990""\r\n他"\nq\tNA\n', "utf-16"),
        ("a.jsonl", "\n" + LINES.replace("\n", "\r\n\r\n"), "utf-8-sig"),
        ("a.json", LINES, "utf-8"),
        ("a.jsonl", json.dumps(ROWS, indent=2), "utf-8"),
    ],
)
def test_files_as_people_save_them(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert read(tmp_path / name) == ROWS


def test_parquet_and_excel(tmp_path):
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == ROWS
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("data")
    for row in (["A title"], [], ["Question", "Answer"], ["When?", 1990]):
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == [{"question": "When?", "answer": "1990"}]


def test_any_text_survives_any_separator(tmp_path):
    rng = random.Random(0)
    for _ in range(200):
        rows = [{key: "x".join(rng.choices(',;\t|"\n é他\u2028', k=3)) for key in ROWS[0]} for _ in range(3)]
        with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, ROWS[0], delimiter=rng.choice(",;\t|"))
            writer.writeheader()
            writer.writerows(rows)
        assert read(tmp_path / "a.csv") == rows


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"question,answer\nq,one, two\n", "a.csv, row 2: more cells"),
        ("a.csv", b'question,answer\nq,"open\nq,a\n', "broken quoting"),
        ("a.csv", b"x,y\n1,2\n", "no header row"),
        ("a.csv", b"answer,Answer\n1,2\n", "two columns are named answer"),
        ("a.csv", "answer\nZoë went".encode("cp1252"), "save it as UTF-8"),
        ("a.jsonl", b'{"answer": "a"}\n{"answer": \n', "a.jsonl, line 2: not valid JSON"),
        ("a.jsonl", b'{"answer": "a"}\n{"question": "q"}\n', "line 2: no answer"),
        ("a.jsonl", b'{"answer": "a", "evidence": [1]}', "evidence must be text"),
        ("a.json", b"[1]", "item 1: expected a JSON object"),
        ("a.parquet", b"no", "not a Parquet file"),
        ("a.xlsx", b"no", "not an Excel workbook"),
        ("a.pdf", b"no", "unknown kind of file"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(HalluspanError, match=message):
        read(tmp_path / name)


def test_labels_in_a_table(tmp_path):
    (tmp_path / "a.csv").write_text('answer,hard_labels,soft_labels\nabcd,"[[1, 3]]",\n')
    (record,) = map(read_labelled, read_rows(tmp_path / "a.csv", COLUMNS))
    assert (record.hard_labels, record.soft_labels) == ([(1, 3)], [{"start": 1, "end": 3, "prob": 1.0}])
