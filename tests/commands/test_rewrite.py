import json

import pytest
from chat_server import serve_chat

from halluspan import Span
from halluspan.cli import main
from halluspan.commands.rewrite import print_suggestion
from halluspan.correction import Edit, Suggestion
from halluspan.files.atomic import write_jsonl
from halluspan.sample import read_sample


def rewrite(model, *words):
    return main(["rewrite", "--model", str(model), *map(str, words)])


@pytest.fixture
def rows(tmp_path):
    rows = [
        {"question": one.question, "answer": one.answer, "evidence": one.evidence}
        for one in read_sample()[:8]
    ]
    write_jsonl(tmp_path / "in.jsonl", [*rows, {"answer": ""}])
    return [*rows, {"answer": ""}]


def test_a_file_gives_what_the_method_gives_in_order(tiny_model, tiny_detector, tmp_path, rows):
    assert rewrite(tiny_model, tmp_path / "in.jsonl", "--out", tmp_path / "out.jsonl") == 0
    written = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert written == [
        {"id": n, **row, **tiny_detector.rewrite(**row).to_dict()} for n, row in enumerate(rows, 1)
    ]


def test_a_chat_model_is_asked_once_for_each_flagged_answer(tiny_model, tiny_detector, tmp_path, rows):
    with serve_chat(lambda *_: "") as server:
        llm = ["--llm", "writer", "--endpoint", server.url]
        assert rewrite(tiny_model, tmp_path / "in.jsonl", "--out", tmp_path / "out.jsonl", *llm) == 0
    flagged = sum(bool(found.spans) for found in tiny_detector.detect_many(rows))
    assert [request.body["model"] for request in server.requests] == ["writer"] * flagged != []


def test_one_answer_without_evidence_says_why_it_stays(tiny_model, capsys):
    assert rewrite(tiny_model, "-a", "It opened in 1950.") == 0
    assert capsys.readouterr().out.startswith(
        "It opened in 1950.\n\nNothing is changed, because there is no evidence"
    )


@pytest.mark.parametrize(
    ("words", "message"), [(["--llm", "writer"], "--endpoint"), (["--provider", "auto"], "--llm")]
)
def test_half_a_chat_model_is_refused(tiny_model, capsys, words, message):
    assert rewrite(tiny_model, "-a", "Yes.", *words) == 1
    assert message in capsys.readouterr().err


def test_changes_are_shown_in_brackets_and_text_stays_text(capsys):
    edit, span = Edit(3, 7, "1950", "1932", "[red]1932\x1b[2J"), Span(12, 15, 0.9, "{x}")
    print_suggestion(Suggestion.of("In 1950, by {x}.", [edit], [span], "A note."))
    assert capsys.readouterr().out.splitlines() == [
        "In [-1950-]{+1932+}, by {x}.",
        "",
        "A note.",
        "  3-7  1950 → 1932",
        "      evidence: [red]1932\ufffd[2J",
        "  12-15  unverified: {x}",
    ]
