import json

import pytest

from halluspan.cli import main
from halluspan.files.tables import read_rows
from halluspan.records import read_labelled
from halluspan.sample import read_sample

TEXT = "The old bridge was opened in Austria on 12 March 1932."


def synthesize(source, out, *options):
    return main(["synthesize", "pairs", str(source), "--out", str(out), *options])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notes.md", f"# Bridges\r\n\r\n- {TEXT}\r\n"),
        ("notes.TXT", TEXT),
        ("rows.csv", f"Our table\n\nQuestion;Evidence\nWhen?;{TEXT}\nWhy?;\n"),
        ("rows.jsonl", json.dumps({"evidence": ["Too short.", TEXT]})),
    ],
)
def test_each_kind_of_input_gives_the_right_sentence_and_corrected_wrong_ones(tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8-sig")
    assert synthesize(tmp_path / name, tmp_path / "out.jsonl", "--lang", "en") == 0
    right, *wrong = read_rows(tmp_path / "out.jsonl", ())
    assert (read_labelled(right).answer, read_labelled(right).hard_labels) == (TEXT, [])
    assert len(wrong) == 2
    for row in wrong:
        assert read_labelled(row).hard_labels
        assert row.get("correction") == TEXT
        assert TEXT in row.get("evidence")
        assert row.get("created_with").startswith("rule-made: ")


def test_a_long_document_is_cut_into_passages(tmp_path):
    (tmp_path / "long.txt").write_text(
        " ".join(f"The mill ground {n} sacks of rye." for n in range(100, 600))
    )
    assert synthesize(tmp_path / "long.txt", tmp_path / "out.jsonl", "--lang", "en") == 0
    evidence = {row.get("evidence") for row in read_rows(tmp_path / "out.jsonl", ())}
    assert len(evidence) > 5
    assert max(map(len, evidence)) < 1600


def test_a_dataset_lends_only_its_validation_evidence(tmp_path, capsys):
    assert main(["build", "--sample", "--out", str(tmp_path / "dataset")]) == 0
    assert synthesize(tmp_path / "dataset", tmp_path / "out.jsonl") == 0
    questions = {row.get("question") for row in read_rows(tmp_path / "out.jsonl", ())}
    assert questions
    assert questions <= {item.question for item in read_sample() if item.split == "validation"}
    assert (
        synthesize(next(tmp_path.glob("dataset/data/mushroom/*/test.parquet")), tmp_path / "leak.jsonl") == 1
    )
    assert "is a test split" in capsys.readouterr().err


def test_nothing_of_the_user_is_overwritten(tmp_path):
    source, out = tmp_path / "rows.jsonl", tmp_path / "out.jsonl"
    source.write_text(json.dumps({"evidence": TEXT, "lang": "en"}))
    out.write_text("mine")
    assert synthesize(source, source, "--overwrite") == 1
    assert synthesize(source, out) == 1
    assert (json.loads(source.read_text())["evidence"], out.read_text()) == (TEXT, "mine")
    assert synthesize(source, out, "--overwrite") == 0


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"", "the input is empty"),
        ("a.txt", b"Caf\xe9 au lait", "not UTF-8 text"),
        ("a.txt", b"Hello.", "no sentence in their language"),
        ("a.jsonl", b'{"text": "Hello."}', "1 without evidence"),
    ],
)
def test_unusable_input_is_named(tmp_path, capsys, name, content, message):
    (tmp_path / name).write_bytes(content)
    assert synthesize(tmp_path / name, tmp_path / "out.jsonl", "--lang", "en") == 1
    assert message in capsys.readouterr().err
