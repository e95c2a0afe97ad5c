import os
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from wikipedia_server import serve_wikipedia

from halluspan.cli import main
from halluspan.commands.blocks import REMOTE_ROWS
from halluspan.files.atomic import write_jsonl


@pytest.fixture
def start():
    """Start Python with these arguments. Whatever still runs when the test ends is stopped."""
    with ExitStack() as stack:

        def start(*words, **variables):
            env = os.environ | {"OMP_NUM_THREADS": "1"} | variables
            command = [sys.executable, *map(str, words)]
            process = stack.enter_context(
                subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True)
            )
            stack.callback(process.terminate)
            return process

        yield start


@pytest.fixture
def job(tiny_model, tmp_path, monkeypatch, capsys):
    """A command of five blocks that looks each row up, and the bytes of its unbroken run.

    `on_row[n]` is called once, when row n is looked up, and may answer in Wikipedia's place.
    """
    count, on_row, asked = 4 * REMOTE_ROWS + 3, {}, []

    def trouble(_, params):
        if params["action"] == "query":
            asked.append(int(params["gsrsearch"].split()[-1]))
            return on_row.pop(asked[-1], lambda: None)()

    source, out = tmp_path / "in.jsonl", tmp_path / "results" / "out.jsonl"
    rows = (
        {"question": f"bridge {n}", "answer": f"It was built in {1880 + n}." * (1 + n % 3)}
        for n in range(1, count + 1)
    )
    write_jsonl(source, rows)
    words = list(map(str, ["detect", source, "--out", out, "--model", tiny_model, "--wikipedia", "en"]))
    # Each look-up would load the root certificates, which takes longer than all the rest.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    with serve_wikipedia({"Bridge": "<p>It was built in 1889.</p>"}, trouble) as server:
        monkeypatch.setenv("HALLUSPAN_WIKIPEDIA_API", server.api)
        assert main(words) == 0
        whole = out.read_bytes()
        out.write_text("earlier")
        asked.clear()
        capsys.readouterr()
        yield SimpleNamespace(
            words=words, source=source, out=out, count=count, whole=whole, on_row=on_row, asked=asked
        )
