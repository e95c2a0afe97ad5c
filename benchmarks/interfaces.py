"""Time and peak memory of every feature through every interface, on small, usual and tenfold inputs.

    python benchmarks/interfaces.py --sources DIR --out FILE.json [--only WORD]

The texts are DeFacto's validation summaries and articles, for which no speed was tuned. Every case runs in
a process of its own, with the models already cached. It needs Linux.
"""

import argparse
import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path

from halluspan import Rewrite
from halluspan.files.atomic import write_json, write_jsonl
from halluspan.machine import describe_machine
from halluspan.records import Record
from halluspan.rewriting.corpus import Entry
from halluspan.training.recipe import Source
from halluspan.training.sources import Origins, read_source

# `getrusage` would count what a child held as a copy of this process, so each reads its own high-water mark.
REPORT = (
    "import atexit, sys; atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr))\n"
)
COMMAND = REPORT + "from halluspan.cli import main; sys.exit(main())"
CALL = (
    REPORT
    + """
import json, time
from halluspan import Detector
detector, rows = Detector.from_pretrained(), json.load(open(sys.argv[2]))
detector.rewrite("When?", "It opened in 1952.", "It opened in 1932.")
detector.detect_many([{"answer": "It opened.", "evidence": "It opened."}] * 16)
started = time.perf_counter()
detector.detect_many(rows) if sys.argv[1] == "detect_many" else getattr(detector, sys.argv[1])(**rows[0])
print(time.perf_counter() - started)
"""
)
Measure = dict[str, float]
Case = tuple[str, str, str, tuple[int, ...], Callable[[int], Measure]]


def peak_mb(status: str) -> float:
    return round(int(re.findall(r"VmHWM:\s*(\d+)", status)[-1]) * 1024 / 1e6)


def python(code: str, *words: object) -> tuple[Measure, str]:
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", code, *map(str, words)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return {"seconds": time.perf_counter() - started, "peak_mb": peak_mb(done.stderr)}, done.stdout


def command(*words: object) -> Measure:
    return python(COMMAND, *words)[0]


class Inputs:
    def __init__(self, records: list[Record], work: Path) -> None:
        self.records, self.work = records, work

    def rows(self, count: int) -> list[dict]:
        return [
            {
                "id": n,
                "question": f"What is report {n} about?",
                "answer": one.answer,
                "evidence": one.evidence[0],
            }
            for n, one in enumerate(islice(cycle(self.records), count))
        ]

    def long_answer(self, chars: int) -> list[dict]:
        """Summaries joined, with as many of their articles as evidence."""
        answer = " ".join(one.answer for one in self.records)[:chars]
        return [
            {
                "question": "What happened?",
                "answer": answer,
                "evidence": [r.evidence[0] for r in self.records if r.answer[:30] in answer],
            }
        ]

    def long_evidence(self, chars: int) -> list[dict]:
        return [
            {
                "question": "What happened?",
                "answer": self.records[0].answer,
                "evidence": " ".join(r.evidence[0] for r in self.records)[:chars],
            }
        ]

    def file(self, rows: list[dict], name: str = "rows.jsonl") -> Path:
        write_jsonl(self.work / name, rows)
        return self.work / name

    def labelled(self, count: int) -> Path:
        labels = ({"hard_labels": one.hard_labels, "evidence": None} for one in cycle(self.records))
        return self.file([row | more for row, more in zip(self.rows(count), labels, strict=False)])

    def corpus(self, count: int) -> Path:
        """Four made-up rewrites of each answer, each without one word."""
        entries = []
        for row in self.rows(count // 4):
            words = row["answer"].split(" ")
            for person in range(4):
                rewrite = Rewrite.from_texts(row["answer"], " ".join(words[:person] + words[person + 1 :]))
                entries.append(
                    Entry(row["id"], row["id"] // 15 * 4 + person, row["question"], rewrite).to_fields()
                )
        return self.file(entries, "corpus.jsonl")

    def fresh(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.work))


def command_cases(inputs: Inputs, mirror: list[object]) -> Iterator[Case]:
    def bulk(name: str, rows: list[dict]) -> Measure:
        return command(name, inputs.file(rows), "--out", inputs.fresh() / "out.jsonl")

    def study(count: int) -> tuple[Measure, Path]:
        out = inputs.fresh()
        return command("study", "prepare", inputs.file(inputs.rows(count)), "--out", out), out

    def returned(count: int) -> Measure:
        folder = study(count)[1]
        return command(
            "study",
            "import",
            "--keep-unedited",
            *folder.glob("*.docx"),
            "--study",
            folder,
            "--out",
            inputs.fresh() / "c.json",
        )

    def scored(count: int) -> Measure:
        path = inputs.labelled(count)
        return command("score", "--gold", path, "--pred", path)

    asked = ["detect", "-q", "When did it open?", "-a", "It opened in 1932."]
    for feature, unit, sizes, measure in (
        ("--help", "", (1,), lambda _: command("--help")),
        ("detect -q -a", "answer", (1,), lambda _: command(*asked)),
        (
            "detect -q -a -e, read twice",
            "answer",
            (1,),
            lambda _: command(*asked, "-e", "It opened in 1932."),
        ),
        ("detect FILE", "rows", (3, 30, 300), lambda n: bulk("detect", inputs.rows(n))),
        (
            "detect FILE, 30 characters of each answer, its article as an extra column",
            "rows",
            (2_000, 20_000),
            lambda n: bulk(
                "detect", [{"answer": r["answer"][:30], "article": r["evidence"]} for r in inputs.rows(n)]
            ),
        ),
        ("rewrite FILE", "rows", (1, 10, 100), lambda n: bulk("rewrite", inputs.rows(n))),
        ("score", "rows", (200, 2_000, 20_000), scored),
        (
            "build",
            "rewrites",
            (60, 600, 6_000),
            lambda n: command("build", *mirror, "--rewrites", inputs.corpus(n), "--out", inputs.fresh()),
        ),
        ("study prepare", "answers", (15, 150, 1_500), lambda n: study(n)[0]),
        ("study import", "answers", (15, 150, 1_500), returned),
        (
            "study report",
            "rewrites",
            (60, 600, 6_000),
            lambda n: command("study", "report", "--rewrites", inputs.corpus(n), "--out", inputs.fresh()),
        ),
    ):
        yield "command", feature, unit, sizes, measure


def python_cases(inputs: Inputs) -> Iterator[Case]:
    def call(method: str, rows: list[dict]) -> Measure:
        write_json(inputs.work / "rows.json", rows)
        measure, printed = python(CALL, method, inputs.work / "rows.json")
        return measure | {"seconds": float(printed)}

    yield "Python", "detect_many", "rows", (3, 30, 300), lambda n: call("detect_many", inputs.rows(n))
    yield (
        "Python",
        "detect",
        "characters of evidence",
        (5_000, 50_000, 500_000),
        lambda n: call("detect", inputs.long_evidence(n)),
    )
    for method in ("detect", "rewrite"):
        yield (
            "Python",
            method,
            "characters of answer",
            (100, 1_000, 10_000),
            lambda n, method=method: call(method, inputs.long_answer(n)),
        )


def space_cases(inputs: Inputs) -> Iterator[Case]:
    from gradio_client import Client

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = subprocess.Popen(
        [sys.executable, "-m", "halluspan", "demo", "--port", str(port)], stdout=subprocess.PIPE, text=True
    )
    try:
        next(line for line in server.stdout if "The Space is at" in line)
        client = Client(f"http://127.0.0.1:{port}", verbose=False, analytics_enabled=False)

        def call(endpoint: str, chars: int) -> Measure:
            started = time.perf_counter()
            client.predict(**inputs.long_answer(chars)[0], api_name=f"/{endpoint}")
            seconds = time.perf_counter() - started
            return {"seconds": seconds, "peak_mb": peak_mb(Path(f"/proc/{server.pid}/status").read_text())}

        for endpoint in ("detect", "rewrite"):
            yield (
                "Space API",
                endpoint,
                "characters of answer",
                (100, 1_000, 10_000),
                lambda n, endpoint=endpoint: call(endpoint, n),
            )
    finally:
        server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=Path, help="a local mirror")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--only", default="", help="a pattern that the interface or feature must match")
    args = parser.parse_args()
    records = read_source(Source(kind="defacto", split="validation"), Origins(None, args.sources))
    results = []
    with tempfile.TemporaryDirectory() as work:
        inputs = Inputs(records, Path(work))
        mirror = ["--sources", args.sources] if args.sources else []
        for cases in (command_cases(inputs, mirror), python_cases(inputs), space_cases(inputs)):
            for interface, feature, unit, sizes, measure in cases:
                if re.search(args.only, f"{interface} {feature}"):
                    runs = [{"size": size, **measure(size)} for size in sizes]
                    results.append({"interface": interface, "feature": feature, "unit": unit, "runs": runs})
                    print(json.dumps(results[-1]), flush=True)
    write_json(args.out, {"cases": results, "machine": describe_machine()})


if __name__ == "__main__":
    main()
