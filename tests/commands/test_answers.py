import json
import tracemalloc
from argparse import ArgumentParser

import pytest
from hub_server import aimed_at, serve_hub

from halluspan.cli import main
from halluspan.commands.answers import Answers, add_arguments
from halluspan.commands.blocks import ROWS, Blocks
from halluspan.files.atomic import write_jsonl


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serve_hub() as served, aimed_at(served.url, tmp_path / "home"):
        yield served


@pytest.fixture
def detect(tiny_model, tmp_path, capsys):
    """The rows written, or the line that says why there are none."""

    def detect(*words):
        if main(["detect", *map(str, words), "--out", "out.jsonl", "--model", str(tiny_model)]):
            return capsys.readouterr().err.splitlines()[-1]
        return list(map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines()))

    return detect


def test_a_built_dataset_reads_the_same_from_its_folder_and_the_hub(detect, hub, sample_dataset):
    from datasets import load_dataset

    paths = (path for path in sample_dataset.rglob("*") if path.is_file())
    files = {path.relative_to(sample_dataset).as_posix(): path.read_bytes() for path in paths}
    hub.add("dataset", "someone/spans-v1.0", files=files)
    for words, config, split in [
        ([], "mushroom", "test"),
        (["--config", "mushroom_en", "--split", "validation"], "mushroom_en", "validation"),
    ]:
        rows, given = detect(sample_dataset, *words), load_dataset(str(sample_dataset), config, split=split)
        assert [(r["id"], r["input_hard_labels"]) for r in rows] == [
            (r["id"], r["hard_labels"]) for r in given
        ]
        assert detect("someone/spans-v1.0", *words) == rows


def test_splits_and_rows_are_named_and_a_changed_folder_is_read_anew(detect, tmp_path):
    write_jsonl(tmp_path / "set/train.jsonl", [{"answer": "One."}])
    assert detect("set")[0]["answer"] == "One."
    write_jsonl(tmp_path / "set/train.jsonl", [{"answer": "Two."}])
    assert detect("set")[0]["answer"] == "Two."
    write_jsonl(tmp_path / "set/validation.jsonl", [{"answer": "Three."}, {"answer": None}])
    assert detect("set") == "halluspan: set has the splits train, validation; name one with --split"
    assert "set validation, row 2: no answer" in detect("set", "--split", "validation")
    assert "['train', 'validation']" in detect("set", "--split", "tset")
    assert "cannot load set" in detect("set", "--config", "other", "--split", "tset")
    (tmp_path / "set/train.jsonl").write_text('{"answer": ')
    assert "cannot load set" in detect("set", "--split", "train")
    assert "inside one" in detect(".")


@pytest.mark.parametrize(
    "name", ["data/answers.jsonl", "data/answers.jsnl", "./a/b", "a/b/c", "here/set", "set"]
)
def test_a_mistyped_path_is_not_sent_to_the_hub(detect, hub, tmp_path, name):
    (tmp_path / "here").mkdir()
    assert detect(name).endswith(": no such file")
    assert "need a dataset" in detect(name, "--split", "test")
    assert hub.requests == []


def test_a_hub_id_that_looks_like_a_file_takes_a_prefix(detect, hub):
    hub.add("dataset", "someone/spans.en", files={"test.jsonl": b'{"answer": "Yes."}\n'})
    assert detect("hf://datasets/someone/spans.en")[0]["answer"] == "Yes."
    assert "cannot load someone/missing" in detect("someone/missing")


def test_a_picture_column_is_passed_on_undecoded(detect, hub, tmp_path):
    from datasets import Dataset, Image

    row = {"answer": "A cat.", "picture": {"bytes": b"pixels", "path": "cat.png"}}
    (tmp_path / "set").mkdir()
    Dataset.from_list([row]).cast_column("picture", Image()).to_parquet(tmp_path / "set/test.parquet")
    hub.add("dataset", "someone/cats", files={"test.parquet": (tmp_path / "set/test.parquet").read_bytes()})
    assert (
        detect("set")[0]["picture"]
        == detect("someone/cats")[0]["picture"]
        == {"bytes": "b'pixels'", "path": "cat.png"}
    )


def test_a_look_up_without_a_question_is_refused_before_any_work(detect, tmp_path):
    write_jsonl(tmp_path / "in.jsonl", [{"answer": "Yes."}])
    assert "in.jsonl, line 1: a Wikipedia look-up needs a question" in detect("in.jsonl", "--wikipedia")


def test_memory_does_not_grow_with_the_rows(tmp_path):
    def peak(count):
        write_jsonl(tmp_path / "in.jsonl", ({"answer": f"Answer {n}. " * 20} for n in range(count)))
        tracemalloc.start()
        for block in Blocks(Answers(parser.parse_args(["in.jsonl", "--out", "out.jsonl"])), ROWS).dealt(
            0, 0, 1
        ):
            block.lines({} for _ in block.rows)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    add_arguments(parser := ArgumentParser())
    assert peak(20 * ROWS) < 1.2 * peak(4 * ROWS)


def test_the_commands_import_nothing_heavy_before_they_need_it(start):
    code = (
        "import sys, halluspan.commands.detect, halluspan.commands.rewrite, halluspan.commands.resuming\n"
        "with halluspan.commands.ranks.join_ranks():\n"
        "    print({'torch', 'datasets', 'pyarrow'} & set(sys.modules), file=sys.stderr)"
    )
    assert start("-c", code).communicate()[1] == "set()\n"
