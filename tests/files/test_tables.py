import csv
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from halluspan import HalluspanError
from halluspan.files import tables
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
        ("a.jsonl", LINES.replace("\n", "\n\ufeff"), "utf-8-sig"),
        ("a.csv", CSV.replace("\nq,", "\n\ufeffquestion,answer\nq,"), "utf-8-sig"),
        ("a.csv", ",,\n" * 50 + CSV, "utf-8"),
        ("a.csv", '"question", "answer"\n"Who; when?", " Zoë, ""1990""\r\n他"\n"q", "NA"\n', "utf-8"),
        ("a.jsonl", json.dumps(ROWS, indent=2), "utf-8"),
    ],
)
def test_files_as_people_save_them(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert read(tmp_path / name) == ROWS


@pytest.mark.parametrize(
    ("name", "text", "answer"),
    [
        ("a.csv", "My answers, 2027\n\nquestion,answer\nq, Yes\n", " Yes"),
        ("a.csv", "answer\n Yes\n", " Yes"),
        ("a.csv", "answer\nAnswer\n", "Answer"),
        ("a.csv", "sep=;\r\nanswer\r\nYes, twice\r\n", "Yes, twice"),
        ("a.tsv", "answer\nYes, twice\n", "Yes, twice"),
    ],
)
def test_an_answer_is_read_to_the_character(tmp_path, name, text, answer):
    (tmp_path / name).write_bytes(text.encode())
    assert [row["answer"] for row in read(tmp_path / name)] == [answer]


def test_gaps_and_whole_numbers_as_pandas_writes_them(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": 7.0, "question": NaN, "answer": 1.5, "evidence": NaN}')
    (record,) = map(read_record, read_rows(tmp_path / "a.jsonl", COLUMNS))
    assert (record.id, record.question, record.answer, record.evidence) == ("7", "", "1.5", ())


def test_parquet(tmp_path):
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == ROWS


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
        ("a.csv", b'question,answer\nq,"open\nq,a\n', "row 2: broken quoting"),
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


@pytest.mark.parametrize(
    ("limit", "name", "text", "message"),
    [
        ("MAX_ROW_SIZE", "a.jsonl", '{"answer": "a"}\n{"answer": "%s"}' % ("a" * 100), "line 2: too large"),
        ("MAX_ROW_SIZE", "a.csv", "answer\n" + "a" * 101, "line 2: too large"),
        ("MAX_CELL_CHARS", "a.csv", 'answer\n"' + "a\n" * 101, "row 2: too large"),
        ("MAX_COLUMNS", "a.csv", "answer\na" + "," * 100, "row 2: too large"),
        ("MAX_SEPARATORS", "a.csv", "answer\na" + "," * 101, "line 2: too large"),
        ("MAX_JSON_BYTES", "a.json", json.dumps(ROWS * 2), "a.json: too large"),
    ],
)
def test_text_past_a_limit_is_refused(tmp_path, monkeypatch, limit, name, text, message):
    monkeypatch.setattr(tables, limit, 100)
    (tmp_path / name).write_text(text)
    with pytest.raises(HalluspanError, match=message):
        read(tmp_path / name)


def test_an_array_on_one_line_is_not_held_to_the_limit_of_a_line(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROW_SIZE", 10)
    (tmp_path / "a.json").write_text(json.dumps(ROWS))
    assert read(tmp_path / "a.json") == ROWS


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_ROW_SIZE", "row 3: "), ("MAX_ROW_GROUP_BYTES", "row group")]
)
def test_parquet_past_a_limit_is_refused(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(tables, limit, 900)
    pq.write_table(pa.table({"answer": ["a", "b", "c" * 1000]}), tmp_path / "a.parquet")
    with pytest.raises(HalluspanError, match=message):
        read(tmp_path / "a.parquet")


def test_damaged_parquet_is_read_or_gets_one_line(tmp_path):
    path, outcomes = tmp_path / "a.parquet", set()
    pq.write_table(pa.table({"answer": ["a"], "evidence": [["b"]]}), path, store_schema=False)
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + b"\0" + whole[at + 1 :])
        try:
            outcomes.add(type(read(path)))
        except HalluspanError as error:
            assert str(error).startswith(str(path)) and "\n" not in str(error)
            outcomes.add(HalluspanError)
    assert outcomes == {list, HalluspanError}
