"""Detection speed of the shipped detectors, beside peers that run XLM-R base in fp32, one answer at a time.

    python benchmarks/detect_speed.py --dataset DIR --out FILE.json [--record]

LettuceDetect is timed too if it is installed. `--record` also writes each detector's speed into its results
file, from which its card quotes it.
"""

import argparse
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import torch

from halluspan import Detector
from halluspan.detection.backbones import open_model
from halluspan.detection.locating import SHIPPED, resolve, shipped_names
from halluspan.detection.runtime import for_inference
from halluspan.files.atomic import write_json
from halluspan.layout import RESULTS_FILE, read_results
from halluspan.machine import describe_machine
from halluspan.records import Record
from halluspan.training.recipe import Source
from halluspan.training.sources import DATA, Origins, read_source, read_written

System = Callable[[list[Record]], object]
PLAIN = "XLM-R base in fp32, no evidence"


def plain() -> System:
    model, tokenizer = open_model(resolve("base"))
    for_inference(model, dtype=torch.float32)

    @torch.inference_mode()
    def one(record: Record) -> object:
        inputs = tokenizer(record.question, record.answer, truncation=True, return_tensors="pt")
        return model(**inputs.to(model.device)).logits.softmax(-1).cpu()

    return lambda records: list(map(one, records))


def lettuce() -> System:
    from lettucedetect.detectors.transformer import TransformerDetector

    peer = TransformerDetector(resolve("base"), max_length=512)

    def one(record: Record) -> None:
        # Its tokenizer raises a bare Exception at an answer that fills the window.
        with suppress(Exception):
            peer.predict(list(record.evidence), record.answer, record.question, "spans")

    peer.predict(["It opened in 1932."], "In 1952.", "When?", "spans")
    return lambda records: list(map(one, records))


def ours(name: str, evidence: bool = True) -> System:
    """Through the public call, with evidence matching, any second reading and decoding included."""
    detector = Detector.from_pretrained(name)
    return lambda records: detector.detect_many(
        {"question": r.question, "answer": r.answer, "evidence": r.evidence * evidence} for r in records
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--answers", type=int, default=300, help="drawn from the test set")
    parser.add_argument("--record", action="store_true")
    args = parser.parse_args()
    records = read_source(Source(split="test", limit=args.answers), Origins(args.dataset))
    peers = {PLAIN: plain}
    if find_spec("lettucedetect"):
        peers[f"LettuceDetect {version('lettucedetect')} on XLM-R base"] = lettuce
    systems = {**peers, **{name: lambda name=name: ours(name) for name in shipped_names()}}
    systems |= {f"{name}, no evidence": lambda name=name: ours(name, False) for name in ("base", "small")}
    speeds = {}
    for title, make in systems.items():
        system = make()
        system(list(read_written(DATA / "check.jsonl"))[:16])
        started = time.perf_counter()
        system(records)
        speeds[title] = len(records) / (time.perf_counter() - started)
        print(f"{title}: {speeds[title]:.1f} answers a second, {speeds[title] / speeds[PLAIN]:.1f}x")
    machine = describe_machine()
    write_json(
        args.out,
        {"answers": len(records), "peers": list(peers), "answers_per_second": speeds, "machine": machine},
    )
    for name in shipped_names() if args.record else ():
        measured = {"speed": {"answers_per_second": speeds[name], "machine": machine}}
        write_json(SHIPPED / name / RESULTS_FILE, read_results(SHIPPED / name) | measured)


if __name__ == "__main__":
    main()
