import json
import subprocess
import sys
import threading

import pytest
from chat_server import serve_chat

from halluspan.cli import main
from halluspan.dataset_builder.synthesis import llm
from halluspan.dataset_builder.synthesis.prompt import PROMPT, read_reply
from halluspan.dataset_builder.synthesis.rows import Rejected
from halluspan.files.tables import read_rows
from halluspan.records import read_labelled

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def reply(number=0, **changes):
    fields = {
        "question": f"When was mill {number} built?",
        "evidence": "The mill dates from 1952.",
        "correct": "It was built in 1952.",
        "wrong": "It was built in [[ 1990 ]].",
    }
    return json.dumps(fields | changes)


def command(server, out, *options):
    where = ["--endpoint", server.url, "--out", str(out)]
    return ["synthesize", "llm", "--model", "tiny", "--lang", "en", *where, *options]


def log_of(out):
    return [json.loads(line) for line in out.with_name("out.jsonl.log").read_bytes().splitlines()]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.jsonl"


@pytest.mark.parametrize("wrapped", ["{}", "Here it is:\n```json\n{}\n```", "<think>{{hmm}}</think>{} Done."])
def test_a_reply_becomes_an_example(wrapped):
    example = read_reply(wrapped.format(reply()), "en", "tiny")
    assert (example.answer, example.hard_labels) == ("It was built in 1990.", [(16, 20)])
    assert (example.correction, example.created_with) == ("It was built in 1952.", "model-written: tiny")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "not JSON"),
        (reply()[:-9], "cut off"),
        (reply(correct=7), "missing a field"),
        (reply(wrong="In 1990."), "marking nothing"),
        (reply(wrong="In [[1990."), "broken"),
        (reply(wrong="In [[ ]] 1990."), "broken"),
        (reply(correct="In [[1952]]."), "misplaced"),
        (reply(wrong="It was built in [[1952]]."), "the correct answer has too"),
        (reply(wrong="It was built in 1952[[!]]"), "only punctuation"),
        (json.dumps(PROMPT["examples"][1]["reply"]), "copying the prompt"),
        (reply(), "in English"),
    ],
)
def test_poor_replies_are_rejected_with_a_reason(text, reason):
    with pytest.raises(Rejected, match=reason):
        read_reply(text, "de", "tiny")


def test_the_prompts_own_examples_would_pass():
    for example, lang in zip(PROMPT["examples"], ["fr", "zh", "en"], strict=True):
        assert read_reply(json.dumps(example["reply"] | {"question": "?"}), lang, "tiny").hard_labels


def test_rejects_are_replaced_and_reported(out, capsys):
    replies = [
        reply(0),
        "Sorry.",
        reply(0).upper().replace('"QUESTION"', '"question"'),
        reply(0),
        reply(1),
        reply(2),
    ]
    with serve_chat(lambda number, _: replies[number]) as server:
        assert main(command(server, out, "--count", "3", "--workers", "1")) == 0
    assert [read_labelled(row).hard_labels for row in read_rows(out, ())] == [[(16, 20)]] * 3
    assert "Left out 3: 1 not JSON, or cut off; 1 missing a field; 1 duplicate" in capsys.readouterr().out
    assert log_of(out)[1] | {"reply": "Sorry.", "rejected": "not JSON, or cut off"} == log_of(out)[1]


def test_requests_run_together_and_stop_at_the_count(out):
    together = threading.Barrier(4, timeout=30)

    def respond(number, _):
        together.wait()
        return reply(number)

    with serve_chat(respond) as server:
        assert main(command(server, out, "--count", "4", "--lang", "en", "sw", "--retries", "0")) == 0
    assert [row.get("lang") for row in read_rows(out, ())] == ["en"] * 4 + ["sw"] * 4
    assert (
        len({request.body["messages"][-1]["content"] for request in server.requests})
        == len(server.requests)
        == 8
    )


def test_rubbish_is_given_up_on(out, capsys):
    with serve_chat(lambda *_: "la la la") as server:
        assert main(command(server, out, "--count", "1000")) == 1
    assert len(server.requests) == llm.PATIENCE
    assert "gave up on en (0 of 1000)" in capsys.readouterr().err
    assert not out.exists()


def test_rows_survive_running_out_of_credit(out, capsys):
    with serve_chat(lambda number, _: (402, {}, "") if number == 2 else reply(number)) as server:
        assert main(command(server, out, "--count", "5", "--workers", "1")) == 1
        assert "out of credit" in capsys.readouterr().err
        before = out.read_text()
        assert main(command(server, out, "--count", "5")) == 0
    assert before.count("\n") == 2
    assert out.read_text().startswith(before)
    assert len(server.requests) == 6


def test_a_killed_run_goes_on(out, capsys):
    stuck, killed = threading.Event(), threading.Event()

    def respond(number, _):
        if number == 3:
            stuck.set()
            killed.wait(60)
        return reply(number)

    with serve_chat(respond) as server:
        words = command(server, out, "--count", "5", "--workers", "1")
        with subprocess.Popen([sys.executable, "-m", "halluspan", *words]) as process:
            assert stuck.wait(60)
            second_run = main(words)
            process.kill()
        killed.set()
        with out.with_name("out.jsonl.log").open("a") as log:
            log.write('{"format": 1, "la')
        assert main(words) == 0
    assert second_run == 1
    assert "another run is writing" in capsys.readouterr().err
    assert [row.get("question") for row in read_rows(out, ())] == [
        f"When was mill {n} built?" for n in (0, 1, 2, 4, 5)
    ]
    assert len(log_of(out)) == 5


def test_an_edited_output_is_kept(out):
    with serve_chat(lambda number, _: reply(number)) as server:
        assert main(command(server, out, "--count", "1")) == 0
        out.write_text(edited := out.read_text().replace("1990", "1991"))
        assert main(command(server, out, "--count", "2")) == 1
    assert (out.read_text(), len(server.requests)) == (edited, 1)


@pytest.mark.slow
def test_a_real_model_behind_a_local_server(out, monkeypatch):
    from transformers import pipeline

    try:
        writer = pipeline("text-generation", SMALL_MODEL, device="cpu", dtype="float32")
    except OSError as error:
        pytest.skip(f"{SMALL_MODEL} cannot be fetched: {error}")

    def respond(_, body):
        [result] = writer(body["messages"], max_new_tokens=body["max_tokens"], do_sample=False)
        return result["generated_text"][-1]["content"]

    monkeypatch.setattr(llm, "PATIENCE", 2)
    with serve_chat(respond) as server:
        options = ["--count", "1", "--max-tokens", "120", "--timeout", "600", "--retries", "0"]
        code = main(command(server, out, *options))
    # A model this small follows the form, but seldom the task: either outcome must be reported truly.
    log = log_of(out)
    assert len(log) == len(server.requests)
    assert any('"question"' in entry["reply"] for entry in log)
    kept = [read_labelled(row) for row in read_rows(out, ())] if out.exists() else []
    assert len(kept) == sum(entry["rejected"] is None for entry in log) == 1 - code
