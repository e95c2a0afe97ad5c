import os
import shutil
import signal

import pytest
from chat_server import serve_chat
from hub_server import aimed_at, serve_hub

from halluspan.cli import main
from halluspan.commands.blocks import REMOTE_ROWS, ROWS
from halluspan.files.atomic import write_jsonl

# A row of the third block.
LATE = 2 * REMOTE_ROWS + 3


def fail_late(job, *words):
    job.on_row[LATE] = lambda: (500, {}, "")
    assert main([*job.words, *words]) == 1
    job.asked.clear()


def assert_resumes(job, capsys, done=2 * REMOTE_ROWS):
    assert job.out.read_text() == "earlier"
    job.asked.clear()
    assert main(job.words) == 0
    assert f"Resuming {job.out}: {done} of {job.count} rows are done." in capsys.readouterr().err
    assert job.asked == list(range(done + 1, job.count + 1))
    assert job.out.read_bytes() == job.whole
    assert list(job.out.parent.iterdir()) == [job.out]


@pytest.mark.slow
def test_a_second_run_is_refused_until_the_first_is_killed_and_then_resumes(job, start, capsys):
    def meanwhile():
        second.append(main(job.words))
        first.kill()

    second, job.on_row[LATE] = [], meanwhile
    first = start("-m", "halluspan", *job.words)
    assert (first.wait(), second) == (-signal.SIGKILL, [1])
    assert capsys.readouterr().err == f"halluspan: another run is writing {job.out}\n"
    assert_resumes(job, capsys)


def test_ctrl_c_keeps_the_progress(job, capsys):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    job.on_row[LATE] = lambda: os.kill(os.getpid(), signal.SIGINT)
    assert main(job.words) == 130
    signal.signal(signal.SIGINT, handler)
    assert_resumes(job, capsys)


def test_a_failed_look_up_names_its_row_and_keeps_the_progress(job, capsys):
    fail_late(job)
    assert f"in.jsonl, line {LATE}: Wikipedia answered 500" in capsys.readouterr().err
    assert_resumes(job, capsys)


@pytest.mark.parametrize("end", [b"", b"\0\0\0\n"])
def test_a_torn_last_line_costs_its_block(job, capsys, end):
    fail_late(job)
    (partial,) = job.out.parent.glob(".*/*")
    partial.write_bytes(partial.read_bytes()[:-1] + end)
    assert_resumes(job, capsys, REMOTE_ROWS)


def test_a_full_disk_in_a_plain_run_changes_no_byte(tiny_model, tmp_path, capsys):
    resource = pytest.importorskip("resource")
    write_jsonl(tmp_path / "in.jsonl", ({"answer": f"In {n}. " * (1 + n % 7)} for n in range(2 * ROWS)))
    words = ["detect", str(tmp_path / "in.jsonl"), "--model", str(tiny_model), "--out"]
    assert main([*words, str(tmp_path / "whole.jsonl")]) == 0
    whole, limits = (tmp_path / "whole.jsonl").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(whole) - 20, limits[1]))
    try:
        assert main([*words, str(tmp_path / "out.jsonl")]) == 1
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not (tmp_path / "out.jsonl").exists()
    assert main([*words, str(tmp_path / "out.jsonl")]) == 0
    assert f"{ROWS} of {2 * ROWS} rows are done" in capsys.readouterr().err
    assert (tmp_path / "out.jsonl").read_bytes() == whole


@pytest.mark.parametrize("change", ["input", "weights", "evidence", "language", "command", "version"])
def test_other_work_is_never_reused(job, tiny_model, tmp_path, monkeypatch, capsys, change):
    model, page = shutil.copytree(tiny_model, tmp_path / "model"), tmp_path / "page.txt"
    page.write_text("It is long.")
    job.words += ["--model", str(model), "--evidence-file", str(page)]
    fail_late(job)
    match change:
        case "input":
            job.source.write_text(job.source.read_text().replace("1914", "1941"))
        case "weights":
            weights, before = bytearray((path := model / "model.safetensors").read_bytes()), path.stat()
            weights[-4] ^= 1
            path.write_bytes(weights)
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        case "evidence":
            page.write_text("It is wide.")
        case "language":
            job.words += ["--wikipedia", "de"]
        case "command":
            job.words[0] = "rewrite"
        case "version":
            monkeypatch.setattr("halluspan.__version__", "99")
    assert main(job.words) == 0
    assert "Starting anew" in capsys.readouterr().err
    assert job.asked == list(range(1, job.count + 1))
    assert list(job.out.parent.iterdir()) == [job.out]


def test_a_hub_model_is_known_by_its_commit(job, tiny_model, tmp_path, capsys):
    files = {path.name: path.read_bytes() for path in tiny_model.iterdir() if path.is_file()}
    with serve_hub() as hub, aimed_at(hub.url, tmp_path / "home"):
        repo = hub.add("model", "someone/tiny", files=files)
        for said in ("Wikipedia answered", "Resuming"):
            fail_late(job, "--model", "someone/tiny")
            assert said in capsys.readouterr().err
        repo.commit({**files, "notes.txt": b"retrained"})
        fail_late(job, "--model", "someone/tiny")
        assert "Starting anew" in capsys.readouterr().err


def test_a_mistaken_command_that_is_stopped_costs_no_progress(job, capsys):
    fail_late(job)
    fail_late(job, "-e", "Other evidence.")
    assert_resumes(job, capsys)


def test_input_that_changes_during_a_run_is_refused(job, capsys):
    def add_row():
        with job.source.open("a") as file:
            file.write('{"question": "bridge 0", "answer": ""}\n')

    job.on_row[1] = add_row
    assert main(job.words) == 1
    assert "the input changed" in capsys.readouterr().err
    assert job.out.read_text() == "earlier"


def test_a_chat_model_is_not_asked_again_for_saved_rows(tiny_model, tmp_path):
    row = {
        "question": "When was it built?",
        "answer": "It was built in 1950.",
        "evidence": "It was built in 1889.",
    }
    write_jsonl(tmp_path / "in.jsonl", [row] * (REMOTE_ROWS + 2))
    words = ["rewrite", tmp_path / "in.jsonl", "--out", tmp_path / "out.jsonl", "--model", tiny_model]
    with serve_chat(lambda number, _: (402, {}, "") if number == REMOTE_ROWS else "") as server:
        words = [*map(str, words), "--llm", "writer", "--endpoint", server.url]
        assert (main(words), main(words)) == (1, 0)
    assert len(server.requests) == REMOTE_ROWS + 3


def test_no_rows_give_an_empty_file(tiny_model, tmp_path):
    (tmp_path / "in.jsonl").touch()
    out = tmp_path / "out.jsonl"
    assert main(["detect", str(tmp_path / "in.jsonl"), "--out", str(out), "--model", str(tiny_model)]) == 0
    assert out.read_bytes() == b""
