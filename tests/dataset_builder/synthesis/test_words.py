import json
import random

import pytest

from halluspan.cli import main
from halluspan.dataset_builder.synthesis.rows import Rejected
from halluspan.dataset_builder.synthesis.words import locate
from halluspan.files.tables import read_rows
from halluspan.records import read_labelled
from halluspan.spans import unbracket


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("In 1952 it had ⟦5⟧ halls, 3.5 km from 5,000 homes.", ["5"]),
        ("该馆建于1952年，有⟦5⟧个展厅。", ["5"]),
        ("五十年间出了⟦五⟧位⟦上海⟧人。", ["五", "上海"]),
        ("⟦India⟧, not Indiana, and ⟦India⟧ again.", ["India"]),
        ("A ⟦Silver  medal⟧ (⟦C++⟧).", ["silver medal", " C++ ", ""]),
        ("In ⟦New York City⟧.", ["New York", "York City"]),
        ("Der Bürgermeister ⟦Berlins⟧.", ["Berlin"]),
        ("ولد في لندن ⟦وباريس⟧.", ["باريس"]),
        ("😀 ⟦भारत⟧ और भारतीय", ["भारत"]),
        ("Nothing is wrong.", []),
    ],
)
def test_words_become_spans(marked, words):
    answer, spans = unbracket(marked)
    assert locate(answer, words) == spans


@pytest.mark.parametrize("word", ["5", "195", "Rome", "in"])
def test_a_word_that_is_not_there_rejects_the_row(word):
    with pytest.raises(Rejected):
        locate("Berlin, 1952", [word])


def test_exactly_the_listed_numbers_are_marked():
    rng = random.Random(0)
    for _ in range(200):
        numbers = [str(rng.randint(1, 130)) for _ in range(12)]
        listed = rng.sample(numbers, 2)
        answer, spans = unbracket(
            rng.choice([" and ", "年"]).join(f"⟦{n}⟧" if n in listed else n for n in numbers)
        )
        assert locate(answer, listed) == spans


GOOD = {
    "model_input": "How many halls?",
    "model_output_text": "Since 1952, 5 halls.",
    "hallucinated_words": [5],
}


def convert(tmp_path, rows, *options):
    (tmp_path / "raw.json").write_text(json.dumps(rows, indent=1))
    return main(
        ["synthesize", "words", str(tmp_path / "raw.json"), "--out", str(tmp_path / "out.jsonl"), *options]
    )


def test_the_command_writes_labelled_rows_and_reports_the_rest(tmp_path, capsys):
    rows = [GOOD, GOOD, {**GOOD, "hallucinated_words": ["six"]}]
    assert convert(tmp_path, rows, "--lang", "EN", "--model", "tiny") == 0
    [row] = read_rows(tmp_path / "out.jsonl", ())
    assert (read_labelled(row).hard_labels, read_labelled(row).lang) == ([(12, 13)], "en")
    assert (row.get("created_with"), row.get("format")) == ("model-written: tiny", 1)
    out, err = capsys.readouterr()
    assert "Left out 2: 1 duplicate; 1 with a listed word" in out
    assert "item 3: left out" in err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lang": None}, "item 1: no lang"),
        ({"created_with": None}, "item 1: no created_with"),
        ({"hallucinated_words": None}, "item 1: no hallucinated_words"),
        ({"hallucinated_words": [["5"]]}, "item 1: hallucinated_words must be"),
        ({"hallucinated_words": ["six"]}, "no rows to write"),
    ],
)
def test_bad_rows_write_nothing(tmp_path, capsys, change, message):
    assert convert(tmp_path, [{**GOOD, "lang": "en", "created_with": "tiny", **change}]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out.jsonl").exists()
