import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from halluspan import HalluspanError
from halluspan.files.atomic import write_jsonl
from halluspan.records import fold_of
from halluspan.sample import read_sample
from halluspan.training.data import Guard, gather
from halluspan.training.recipe import Source, read_recipe
from halluspan.training.sources import DATA, Origins, read_source, read_written


def marked(record):
    return [record.answer[start:end] for start, end in record.hard_labels]


def gathered(dataset, sources, *overrides):
    return gather(read_recipe("quick", [f"stages.0.sources={sources}", *overrides]), Origins(str(dataset)))


def test_own_files_hold_spans_or_revisions(tmp_path):
    tagged = {
        "qid": 1,
        "uid": 1,
        "question": "When?",
        "original_answer": "in 1990",
        "modified_answer": "in 1991",
        "original_with_deletions": "in 199<del>0</del>",
        "modified_with_insertions": "in 199<ins>1</ins>",
    }
    rows = [
        {"answer": "in 1990", "hard_labels": [[3, 7]]},
        {"original": "in 1990", "revised": "in 1991"},
        tagged,
    ]
    write_jsonl(tmp_path / "a.jsonl", rows)
    records = read_source(Source(kind="file", path=str(tmp_path / "a.jsonl")), Origins(None))
    assert list(map(marked, records)) == [["1990"], ["1990"], ["0"]]


@pytest.mark.parametrize(
    ("kind", "row"),
    [
        (
            "psiloqa",
            {"question": "Q", "llm_answer": "in 1990", "wiki_passage": "E", "lang": "en", "labels": [[3, 7]]},
        ),
        (
            "ragtruth",
            {
                "query": "Q",
                "output": "in 1990",
                "context": "E",
                "hallucination_labels": '[{"start": 3, "end": 9}]',
            },
        ),
    ],
)
def test_hub_sources_in_their_documented_columns(tmp_path, kind, row):
    (tmp_path / kind).mkdir()
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / kind / "train.parquet")
    (record,) = read_source(Source(kind=kind, path=str(tmp_path / kind)), Origins(None))
    assert (record.question, marked(record), record.evidence, record.lang) == ("Q", ["1990"], ("E",), "en")


def test_cantharellus_rows_lose_their_repeats(tmp_path):
    row = {
        "id": 1,
        "lang": "eu",
        "model_input": "Q",
        "model_output_text": "in 1990",
        "hard_labels": [[3, 7], [4, 5], [0, 0]],
    }
    write_jsonl(
        tmp_path / "cantharellus/Zang/data_construction/constructed data/EU/eu-2000.jsonl", [row, row]
    )
    (record,) = read_source(Source(kind="cantharellus"), Origins(None, tmp_path))
    assert (record.lang, marked(record)) == ("eu", ["1990"])


def test_real_opt_in_sources(shared_data):
    summaries = read_source(Source(kind="defacto", split="validation"), Origins(None, shared_data))
    judged = map(json.loads, (shared_data / "defacto/data/val.jsonl").read_bytes().splitlines())
    assert sum(not record.hard_labels for record in summaries) == sum(not row["has_error"] for row in judged)
    assert len(read_source(Source(kind="bluetoad"), Origins(None, shared_data))) > 400


def test_rows_that_share_a_question_or_answer_with_the_test_set_are_dropped(sample_dataset, tmp_path):
    item = next(item for item in read_sample() if item.split == "test" and item.lang == "en")
    rows = [
        (f" {item.question.upper()}", "Other."),
        ("Other?", f"{item.answer}\n"),
        ("New?", "A new answer."),
    ]
    write_jsonl(tmp_path / "a.jsonl", [{"question": q, "answer": a, "hard_labels": []} for q, a in rows])
    sources = f"[{{kind = 'file', path = '{tmp_path / 'a.jsonl'}'}}]"
    (part,) = gathered(sample_dataset, sources).stages[0].parts
    assert ([record.question for record in part.records], part.dropped) == (["New?"], 2)
    assert gathered(sample_dataset, sources, "leak_guard=false").stages[0].parts[0].dropped == 0


@pytest.mark.parametrize("config", ["rewrites", "aligned"])
def test_rewrites_train_by_fold_and_those_items_are_not_scored(sample_dataset, config):
    data = gathered(sample_dataset, f"[{{config = '{config}', folds = [0, 1]}}]")
    assert set(data.left_out) == {
        i.id for i in read_sample() if i.split == "test" and fold_of(i.question) < 2
    }
    trained = data.stages[0].parts[0].records
    assert any(record.hard_labels for record in trained)
    assert not {record.question for record in trained} & {record.question for record in data.evaluation}


def test_a_stage_that_is_all_leak_is_refused(sample_dataset):
    with pytest.raises(HalluspanError, match="is also an evaluation row"):
        gathered(sample_dataset, "[{split = 'test'}]")


def test_holdout_keeps_a_pair_together(sample_dataset):
    (stage,) = gathered(sample_dataset, "[{kind = 'written'}]", "stages.0.holdout=0.1").stages
    trained = stage.parts[0].records
    assert len(stage.held_out) / (len(trained) + len(stage.held_out)) == pytest.approx(0.1, abs=0.01)
    assert not {record.question for record in trained} & {record.question for record in stage.held_out}


def test_the_check_set_covers_all_languages_and_is_not_trained_on():
    check = list(read_written(DATA / "check.jsonl"))
    assert len(check) >= 400
    assert len({record.lang for record in check}) == 14
    assert not any(map(Guard(check).catches, read_source(Source(kind="written"), Origins(None))))
