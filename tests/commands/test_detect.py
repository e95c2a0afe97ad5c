import json

import pytest

from halluspan.cli import main
from halluspan.files.atomic import write_jsonl

ASKED = {
    "question": "When was it built?",
    "answer": "\n\nIt was built in 1950.",
    "evidence": "It was built in 1889.",
}


def detect(model, *words):
    return main(["detect", "--model", str(model), *map(str, words)])


def test_files_keep_their_order_and_columns_and_can_be_scored(tiny_model, tiny_detector, tmp_path, capsys):
    rows = [
        {"id": "x", "lang": "en", **ASKED, "hard_labels": [[18, 22]]},
        {"id": 7, "answer": "", "hard_labels": []},
    ]
    write_jsonl(tmp_path / "in.jsonl", rows)
    assert detect(tiny_model, tmp_path / "in.jsonl", "--out", tmp_path / "out.jsonl") == 0
    first, second = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert (
        first
        == {"id": "x", "lang": "en", **ASKED, "input_hard_labels": [[18, 22]]}
        | tiny_detector.detect(**ASKED).to_dict()
    )
    assert (second["id"], second["hard_labels"], second["risk"]) == (7, [], None)
    assert main(["score", "--gold", str(tmp_path / "in.jsonl"), "--pred", str(tmp_path / "out.jsonl")]) == 0


def test_one_answer_is_shown_with_marks_and_the_passage(tiny_model, tmp_path, capsys):
    (tmp_path / "page.html").write_text("<p>It was built in <b>1889</b>.</p>")
    assert (
        detect(
            tiny_model,
            "-q",
            ASKED["question"],
            "-a",
            ASKED["answer"],
            "--evidence-file",
            tmp_path / "page.html",
        )
        == 0
    )
    out = capsys.readouterr().out
    assert "⟦1950⟧" in out
    assert "evidence: It was built in 1889." in out


def test_without_evidence_spans_only_ask_for_a_check_and_text_stays_text(tiny_model, capsys):
    assert detect(tiny_model, "-a", "\x1b[2J It was built in 1950.") == 0
    out = capsys.readouterr().out
    assert "No evidence was read" in out
    assert "\x1b" not in out
    assert "risk" not in out


def test_a_bad_row_loses_nothing(tiny_model, tmp_path, capsys):
    write_jsonl(tmp_path / "in.jsonl", [ASKED, {"question": "q"}])
    (tmp_path / "out.jsonl").write_text("earlier")
    assert detect(tiny_model, tmp_path / "in.jsonl", "--out", tmp_path / "out.jsonl") == 1
    assert "in.jsonl, line 2: no answer" in capsys.readouterr().err
    assert (tmp_path / "out.jsonl").read_text() == "earlier"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "give either"),
        (["a.csv"], "--out"),
        (["a.csv", "--out", "b.csv"], "JSON Lines"),
        (["a.jsonl", "--out", "./a.jsonl"], "also an input"),
        (["a.csv", "--out", "b.jsonl"], "a.csv: no such file"),
        (["-a", "x" * 200_001], "the limit is 200,000"),
        (["-a", "x"], "no model huge"),
    ],
)
def test_mistakes_get_one_line(words, message, capsys):
    assert detect("huge", *words) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
