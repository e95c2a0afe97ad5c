"""Detection speed of the shipped detectors, against XLM-R base in fp32, one answer at a time.

    python benchmarks/detect_speed.py --dataset DIR --out FILE.json [--record]

The peer is how the stock pipeline and LettuceDetect run a model, and reads question and answer only.
`--record` also writes each detector's speed into its results file, from which its card quotes it.
"""

import argparse
import time
from pathlib import Path

import torch

from halluspan import Detector
from halluspan.detection.locating import SHIPPED, shipped_names
from halluspan.files.atomic import write_json
from halluspan.layout import RESULTS_FILE, read_results
from halluspan.machine import describe_machine
from halluspan.records import Record
from halluspan.training.recipe import Source
from halluspan.training.sources import Origins, read_source


@torch.inference_mode()
def peer_speed(records: list[Record]) -> float:
    detector = Detector.from_pretrained("base", dtype=torch.float32)
    detector.detect("Warm?", "Up.")
    started = time.perf_counter()
    for record in records:
        inputs = detector.tokenizer(record.question, record.answer, truncation=True, return_tensors="pt")
        detector.model(**inputs.to(detector.model.device)).logits.softmax(-1).cpu()
    return len(records) / (time.perf_counter() - started)


def our_speed(name: str, records: list[Record]) -> float:
    """Through the public call, with evidence matching and decoding included."""
    detector = Detector.from_pretrained(name)
    detector.detect("Warm?", "Up.", "Up.")
    rows = [{"question": r.question, "answer": r.answer, "evidence": r.evidence} for r in records]
    started = time.perf_counter()
    detector.detect_many(rows)
    return len(records) / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--answers", type=int, default=300, help="drawn from the test set")
    parser.add_argument("--record", action="store_true")
    args = parser.parse_args()
    records = read_source(Source(split="test", limit=args.answers), Origins(args.dataset))
    speeds = {"peer": peer_speed(records), **{name: our_speed(name, records) for name in shipped_names()}}
    ratios = {name: speed / speeds["peer"] for name, speed in speeds.items()}
    machine = describe_machine()
    write_json(
        args.out, {"answers": len(records), "answers_per_second": speeds, "ratio": ratios, "machine": machine}
    )
    for name, speed in speeds.items():
        print(f"{name}: {speed:.1f} answers a second, {ratios[name]:.1f}x")
        if args.record and name != "peer":
            measured = {"speed": {"answers_per_second": speed, "machine": machine}}
            write_json(SHIPPED / name / RESULTS_FILE, read_results(SHIPPED / name) | measured)


if __name__ == "__main__":
    main()
