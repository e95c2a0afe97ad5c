import json

import pytest
from lxml import html
from mirrors import ZH_TEST, read_jsonl, stand_in, write
from scipy import stats

from halluspan.cli import main
from halluspan.rewriting.corpus import Entry, write_corpus
from halluspan.rewriting.rewrite import Rewrite
from halluspan.sample import NOTICE

ANSWER = "<b>x</b> one two six"
PARTICIPANTS = """Our lab

UID;Tool;Background;Minutes
01;Google;CS;40
2;ｇoogle.;NA;50,5
3.0;$通义$;CS;30 min
4;$通义$;CS;32
"""


def report(out, *options):
    assert main(["study", "report", "--out", str(out), *map(str, options)]) == 0
    return json.loads((out / "report.json").read_bytes()), html.fromstring((out / "report.html").read_bytes())


def by_name(tests):
    return {(test["factor"], test["measure"]): test for test in tests}


@pytest.fixture
def own(tmp_path):
    """Four people delete 0, 4, 8 and 12 characters of each of four answers; the first inserts instead."""
    edits = [[(0, 0, "Not ")], [(16, 20, "")], [(12, 20, "")], [(8, 20, "")]]
    entries = [
        Entry(qid, uid, f"<script>Question {qid}?", Rewrite.from_edits(ANSWER + "." * qid, edit))
        for qid in range(4)
        for uid, edit in enumerate(edits, 1)
    ]
    write_corpus(tmp_path / "own.jsonl", entries)
    return tmp_path / "own.jsonl"


def test_own_answers_need_no_mushroom(own, tmp_path):
    found, page = report(tmp_path / "out", "--rewrites", own)
    [(method, row)] = found["methods"].items()
    assert method == "rewriting" and found["paper"] is None and not found["tests"] and not found["problems"]
    assert {percent: one["value"] for percent, one in row["marked"].items()} == {"100": 0, "75": 4, "50": 8}
    # Four characters each have 1, 2 and 3 votes, on which 3, 4 and 3 of the 6 pairs disagree.
    scale = sum(1 / length for length in range(20, 24)) / 4
    disagreement, marked = 4 * 10 / 6 * scale, 6 * scale
    assert row["agreement"]["value"] == pytest.approx(1 - disagreement)
    assert row["kappa"]["value"] == pytest.approx(1 - disagreement / (2 * marked * (1 - marked)))
    assert len(found["skipped"]) == len(page.find_class("skipped")) == 13
    assert found["edits"]["by_insertion_alone"] == 4
    table = page.get_element_by_id("answer-0")
    assert [cell.text_content() for cell in table.find_class("text")] == [ANSWER] * 3
    assert [mark.text for mark in table.iter("mark")] == [" six", " two six"]
    assert not page.xpath("//script | //b") and "Question" not in json.dumps(found)


def test_participants_and_openness_as_people_type_them(own, tmp_path):
    write(tmp_path / "people.csv", PARTICIPANTS)
    write(tmp_path / "open.csv", "qid,openness\n0,Open-ended\n1,open\n2,close-ended\n3,closed\n9,open\n")
    tables = ("--participants", tmp_path / "people.csv", "--openness", tmp_path / "open.csv")
    found, page = report(tmp_path / "out", "--rewrites", own, *tables)
    tests, skipped = by_name(found["tests"]), by_name(found["skipped"])
    for measure, samples in {"minutes": ([30, 32], [40, 50.5]), "deleted": ([32, 48], [0, 16])}.items():
        assert tests["tool", measure]["p"] == pytest.approx(stats.ttest_ind(*samples, equal_var=False).pvalue)
    assert tests["openness", "agreement"]["statistic"] == 4
    assert "found 1" in skipped["background", "deleted"]["reason"]
    assert "row 6: no answer has this qid" in page.text_content()
    assert len(page.xpath("//img")) == 3


@pytest.mark.parametrize(
    ("option", "table", "message"),
    [
        ("--participants", "uid,minutes\n1,1:05", "row 2: minutes is '1:05'"),
        ("--participants", "uid,tool\n1,a\n1,b", "row 3: uid 1 is in the table twice"),
        ("--participants", "uid,tool\nP1,a", "no uid is one of the corpus's"),
        ("--openness", "qid,openness\n1,1", "row 2: openness is '1'"),
        ("--openness", "qid,openness\n1,open\n1,closed", "row 3: this question is labelled both"),
        ("--openness", "qid,kind\n1,open", "no row gives the openness"),
    ],
)
def test_a_bad_table_gets_one_line(own, tmp_path, capsys, option, table, message):
    write(tmp_path / "table.csv", table)
    words = ["--rewrites", own, option, tmp_path / "table.csv", "--out", tmp_path / "out"]
    assert main(["study", "report", *map(str, words)]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_one_person_has_no_agreement(tmp_path):
    write_corpus(tmp_path / "one.json", [Entry(1, 1, "Q", Rewrite.from_texts("a b", "a c"))])
    row = report(tmp_path / "out", "--rewrites", tmp_path / "one.json")[0]["methods"]["rewriting"]
    assert (row["agreement"], row["kappa"], row["marked"]["100"]) == (
        None,
        None,
        {"value": 1, "interval": None},
    )


def test_a_built_sample_is_compared_and_named(tmp_path):
    main(["build", "--sample", "--out", str(tmp_path / "dataset")])
    found, page = report(tmp_path / "out", "--dataset", tmp_path / "dataset")
    assert [test["factor"] for test in found["tests"]] == ["method"] * 4
    assert found["paper"] is None and NOTICE in page.text_content()


def test_the_real_chinese_test_set_gives_table_3(shared_data, tmp_path, capsys):
    row = report(tmp_path / "out", "--sources", shared_data)[0]["methods"]["span_labelling"]
    assert [round(one["value"], 2) for one in row["marked"].values()] == [30.20, 87.25, 195.10]
    assert "Observed agreement: 0.639 (paper: 0.462)" in capsys.readouterr().out


def test_a_full_size_stand_in_is_paired_with_the_span_labels(shared_data, tmp_path):
    write_corpus(tmp_path / "stand-in.json", stand_in(read_jsonl(shared_data / ZH_TEST)))
    options = ("--sources", shared_data, "--rewrites", tmp_path / "stand-in.json", "--paper")
    found, page = report(tmp_path / "out", *options)
    assert (found["answers"], found["rewrites"], found["participants"], found["problems"]) == (
        150,
        600,
        40,
        0,
    )
    answers = read_jsonl(tmp_path / "out/answers.jsonl")
    counts = ([row[method]["marked"]["75"] for row in answers] for method in ("span_labelling", "rewriting"))
    assert by_name(found["tests"])["method", "marked_75"]["statistic"] == pytest.approx(
        stats.ttest_rel(*counts)[0]
    )
    assert "5.8 span labellings and 4.0 rewrites" in found["notes"][-1]
    assert "t = -9.239" in page.text_content() and "a local file" in page.text_content()
