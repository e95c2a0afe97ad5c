import csv
import json
import subprocess
import sys
from zipfile import ZipFile

import pytest

from halluspan import read_docx
from halluspan.cli import main

ALONE = ["--tools", "Google", "--per-condition", "1"]


def prepare(folder, rows, *options):
    (folder / "answers.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return main(["study", "prepare", str(folder / "answers.jsonl"), "--out", str(folder / "study"), *options])


def answers(count):
    return [{"model_input": f"Question {n}?", "model_output_text": f"Reply {n}."} for n in range(count)]


def test_defaults_give_each_answer_to_two_people_for_each_tool(tmp_path):
    assert prepare(tmp_path, answers(30)) == 0
    with (tmp_path / "study/participants.csv").open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    assert header == ["uid", "group", "tool", "background", "minutes"]
    assert [row[1:3] for row in rows] == [
        [group, tool] for group in "12" for tool in ["Google"] * 2 + ["GPT-4o"] * 2
    ]
    paths = sorted((tmp_path / "study").glob("*.docx"))
    texts = [read_docx(path).original for path in paths]
    assert all(
        f"with {row[2]}," in text and text.count("Reply") == 15 for row, text in zip(rows, texts, strict=True)
    )
    assert {sum(f"Reply {n}." in text for text in texts) for n in range(30)} == {4}
    with ZipFile(paths[0]) as archive:
        assert b"<w:trackRevisions/><w:documentProtection" in archive.read("word/settings.xml")


def test_own_instructions_and_even_shuffled_groups(tmp_path):
    (tmp_path / "own.txt").write_text("请用{tool}核查。{other}\r\n谢谢", encoding="utf-16", newline="")
    assert (
        prepare(tmp_path, answers(16), *ALONE, "--seed", "1", "--instructions", str(tmp_path / "own.txt"))
        == 0
    )
    first, second = (read_docx(path).original for path in sorted((tmp_path / "study").glob("*.docx")))
    assert "\n请用Google核查。{other}\n谢谢\n" in first
    assert first.count("Reply") == second.count("Reply") == 8
    assert not all(f"Reply {n}." in first for n in range(8))


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([], [], "no answers"),
        ([{"question": "Q"}], [], "line 1: no answer"),
        ([{"id": 1, "question": "Q", "answer": "A"}] * 2, [], "line 2: id 1 is used twice"),
        ([{"question": "Q", "answer": ""}], [], "line 1: the answer is empty"),
        (answers(1), ["--group-size", "0"], "at least 1"),
        (answers(1), ["--tools", "Bing", "bing"], "twice"),
        (answers(1), ["--per-condition", "99999"], "more than 10,000"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, capsys, rows, options, message):
    assert prepare(tmp_path, rows, *options) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "study").exists()


@pytest.mark.parametrize(
    "tool", ["=A1", "+A1", "-A1", "@A1", " =A1", "\t=A1", "x\r=A1", "x;=A1", "x, +A1", "＝A1"]
)
def test_no_cell_of_the_participants_table_can_be_a_formula(tmp_path, capsys, tool):
    assert prepare(tmp_path, answers(1), f"--tools={tool}") == 1
    assert "a letter or a digit first" in capsys.readouterr().err
    rows = [{"id": tool, "question": tool, "answer": tool}]
    assert prepare(tmp_path, rows, "--tools", "GPT-4o; C++", "--per-condition", "1") == 0
    written = (tmp_path / "study/participants.csv").read_text("utf-8-sig")
    assert written.splitlines()[1:] == ["1,1,GPT-4o; C++,,"]


@pytest.mark.parametrize(("old", "new"), [('"group": 1', '"group": 9'), ('"Google"', "null"), ("{", "")])
def test_a_plan_that_was_edited_wrongly_is_named(tmp_path, capsys, old, new):
    assert prepare(tmp_path, answers(1), *ALONE) == 0
    plan = tmp_path / "study/study.json"
    plan.write_text(plan.read_text("utf-8").replace(old, new), "utf-8")
    folder = str(plan.parent)
    assert main(["study", "import", folder, "--study", folder, "--out", str(tmp_path / "c.json")]) == 1
    assert "study.json is damaged" in capsys.readouterr().err


def test_an_earlier_study_is_never_replaced(tmp_path):
    assert prepare(tmp_path, answers(1), *ALONE) == 0
    (tmp_path / "study/participants.csv").write_text("filled in")
    assert prepare(tmp_path, answers(1), *ALONE) == 1
    assert (tmp_path / "study/participants.csv").read_text() == "filled in"


def test_the_command_loads_no_statistics_or_plotting():
    code = "import sys, halluspan.dataset_builder.study.command; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "matplotlib"} & set(loaded)
