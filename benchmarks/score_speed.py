"""Scoring speed, against a plain implementation over lists of characters with scipy.

    python benchmarks/score_speed.py --dataset DIR --out FILE.json

Both sides read the same two files. Ours also checks every row and bootstraps its intervals.
"""

import argparse
import io
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import redirect_stdout
from pathlib import Path
from statistics import fmean
from timeit import repeat


def plain(gold: Path, predicted: Path) -> dict[str, float]:
    from scipy.stats import spearmanr

    def probs(row: dict, length: int) -> list[float]:
        values = [0.0] * length
        for span in row["soft_labels"]:
            for place in range(span["start"], span["end"]):
                values[place] = span["prob"]
        return values

    guesses = {row["id"]: row for row in map(json.loads, predicted.read_bytes().splitlines())}
    scores = defaultdict(list)
    for row in map(json.loads, gold.read_bytes().splitlines()):
        pair = row, guesses[row["id"]]
        a, b = ({place for start, end in one["hard_labels"] for place in range(start, end)} for one in pair)
        both = [probs(one, len(row["answer"])) for one in pair]
        constant = [len({round(value, 8) for value in values}) == 1 for values in both]
        cor = float(all(constant)) if any(constant) else spearmanr(*both).statistic
        scores[row["lang"]].append((len(a & b) / len(a | b) if a | b else 1.0, cor))
    return {
        name: fmean(fmean(one[n] for one in rows) for rows in scores.values())
        for n, name in enumerate(("iou", "cor"))
    }


def compare(dataset: str, work: Path) -> dict[str, object]:
    from halluspan import Detector
    from halluspan.cli import invoke
    from halluspan.files.atomic import write_jsonl
    from halluspan.training.recipe import Source
    from halluspan.training.sources import Origins, read_source

    records = read_source(Source(split="test"), Origins(dataset))
    gold, predicted = work / "gold.jsonl", work / "predicted.jsonl"
    write_jsonl(gold, ({**vars(record), "evidence": None} for record in records))
    found = zip(records, Detector.from_pretrained("small").stream(records), strict=True)
    write_jsonl(
        predicted,
        ({"id": r.id, "hard_labels": f.hard_labels, "soft_labels": f.soft_labels} for r, f in found),
    )
    words = ["score", "--gold", gold, "--pred", predicted, "--json"]

    def ours() -> dict[str, float]:
        with redirect_stdout(io.StringIO()) as printed:
            invoke(*words)
        return json.loads(printed.getvalue())["mean"]

    def command(*words: object) -> None:
        subprocess.run([sys.executable, *words], check=True, stdout=subprocess.DEVNULL)

    mine = ours()
    assert all(abs(mine[name] - value) < 1e-9 for name, value in plain(gold, predicted).items())
    ways = {
        "in a running process": (lambda: plain(gold, predicted), ours),
        "as a command": (
            lambda: command(__file__, "--plain", gold, predicted),
            lambda: command("-m", "halluspan", *words),
        ),
    }
    seconds = {way: [min(repeat(side, number=1, repeat=3)) for side in sides] for way, sides in ways.items()}
    return {
        "answers": len(records),
        "seconds": {way: {"plain": a, "ours": b} for way, (a, b) in seconds.items()},
    }


def main() -> None:
    if sys.argv[1:2] == ["--plain"]:
        print(plain(*map(Path, sys.argv[2:])))
        return
    from halluspan.files.atomic import write_json

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", required=True)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        results = compare(args.dataset, Path(work))
    write_json(args.out, results)
    print(results)


if __name__ == "__main__":
    main()
