import json

import pytest

from halluspan import HalluspanError
from halluspan.cli import main
from halluspan.space.catalogue import read_catalogue
from halluspan.space.worksheet import MAX_CHARS, corpus_lines, read_tasks, sample_tasks, typed_rewrite


def test_a_text_boxs_line_ends_are_no_edits():
    original = "One.\r\nIn 1990.\rEnd.\r\n"
    rewrite = typed_rewrite(original, "One.\nIn 1985.\nEnd.\n")
    assert rewrite.deletions == [(9, 13)]
    assert rewrite.revised == original.replace("1990", "1985")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "My answers\n\nID;Question;Answer\n7;Who?;Ada.\n8;Who?;Ada.\n9;Why?;\n"),
        ("a.jsonl", '{"id": 7, "model_input": "Who?", "model_output_text": "Ada."}\n'),
        ("a.json", '[{"qid": 7, "question": "Who?", "original_answer": "Ada.", "modified_answer": "Bo."}]'),
    ],
)
def test_each_distinct_answer_is_a_task(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert [(one["id"], one["question"], one["answer"]) for one in read_tasks(tmp_path / name)] == [
        ("7", "Who?", "Ada.")
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "holds no answers"),
        ([{"question": "Who?"}], "line 1: no answer"),
        ([{"answer": "\ud800"}], "line 1: the answer holds half of a surrogate pair"),
        (
            [{"answer": str(n), "evidence": "x" * (MAX_CHARS // 3)} for n in range(4)],
            "line 3: a browser cannot",
        ),
    ],
)
def test_a_bad_file_names_its_row(tmp_path, rows, message):
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(HalluspanError, match=message):
        read_tasks(tmp_path / "a.jsonl")


@pytest.fixture
def work(tmp_path):
    own = {"id": "1", "lang": "", "question": "When?", "answer": "In 1990.", "evidence": ""}
    done = [{**one, "revised": one["answer"].replace("19", "20")} for one in [*sample_tasks()[:4], own]]
    (tmp_path / "rewrites.jsonl").write_text("".join(corpus_lines("me", done)), encoding="utf-8")
    return tmp_path / "rewrites.jsonl"


def test_built_work_shows_in_explore(work, tmp_path):
    assert main(["build", "--sample", "--rewrites", str(work), "--out", str(tmp_path / "dataset")]) == 0
    catalogue = read_catalogue(tmp_path / "dataset")
    rewritten = {answer.record.id for answer in catalogue.answers if answer.rewrites}
    assert rewritten == {"sample-en-1", "sample-en-2", "sample-en-3", "sample-en-4", ""}
    unlabelled = catalogue.search("", "when 1990")[-1]
    assert unlabelled.labelled is None and unlabelled.rewritten.spans(100) == [(3, 7)]
    assert "local file of unstated origin" in catalogue.credits[-1]


def test_train_accepts_the_work(work, tiny_backbone, sample_dataset, tmp_path):
    recipe = tmp_path / "recipe.toml"
    stage = f"name = 'mine'\nepochs = 1\nsources = [{{ kind = 'file', path = '{work}' }}]"
    recipe.write_text(
        f"backbone = '{tiny_backbone}'\ntuning = {{ lora_rank = 0, precision = 'fp32' }}\n[[stages]]\n{stage}"
    )
    assert (
        main(["train", str(recipe), "--dataset", str(sample_dataset), "--out", str(tmp_path / "model")]) == 0
    )
