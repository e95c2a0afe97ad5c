import json

import pytest

from halluspan.cli import main
from halluspan.files.atomic import write_jsonl

GOLD = [
    {"id": "a", "lang": "EN", "model_output_text": "abcdefgh", "hard_labels": [[0, 4]]},
    {"id": "b", "lang": "zh", "model_output_text": "一二三四", "hard_labels": []},
]
A, B = {"id": "a", "soft_labels": [{"start": 0, "end": 2, "prob": 0.9}]}, {"id": "b", "hard_labels": []}


def score(folder, predictions, *options):
    write_jsonl(folder / "gold.jsonl", GOLD)
    write_jsonl(folder / "pred.jsonl", predictions)
    return main(
        ["score", "--gold", str(folder / "gold.jsonl"), "--pred", str(folder / "pred.jsonl"), *options]
    )


def test_rows_are_matched_by_id(tmp_path, capsys):
    assert score(tmp_path, [B, A], "--json") == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["mean"]["iou"] == 0.75
    assert summary["languages"]["en"]["cor"] == pytest.approx(3**-0.5)
    assert score(tmp_path, [B, A]) == 0
    assert "0.750 (0.750 to 0.750)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ([A], "missing for b"),
        ([A, B, A], "line 3: duplicate id a"),
        ([A, B, {**B, "id": "c"}], "no gold row for c"),
        ([A, {**B, "hard_labels": [[2, 5]]}], "line 2 (id b): span [2, 5] is out of range"),
        ([A, {**B, "hard_labels": [[2, 2]]}], "out of range"),
        ([A, {**B, "hard_labels": [[0.5, 2]]}], "[start, end] pairs"),
        ([A, {**B, "soft_labels": [{"start": 0, "end": 1, "prob": 7}]}], "prob 7.0 is out of range"),
        ([A, {"id": "b"}], "no hard_labels or soft_labels"),
    ],
)
def test_bad_predictions_are_named_in_one_line(tmp_path, capsys, predictions, message):
    assert score(tmp_path, predictions) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
