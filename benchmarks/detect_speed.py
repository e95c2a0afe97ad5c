"""Detection speed of the shipped detectors, beside peers that run XLM-R base in fp32, one answer at a time.

    python benchmarks/detect_speed.py --dataset DIR --out FILE.json [--record | --random-weights]

It uses the GPU if there is one, and times LettuceDetect too if that is installed. `--record` also writes each
detector's speed into its results file, from which its card quotes it.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import torch
from random_weights import random_detector, random_encoder

from halluspan import Detector
from halluspan.detection.backbones import open_backbone, save_model
from halluspan.detection.locating import SHIPPED, shipped_names
from halluspan.detection.runtime import for_inference
from halluspan.detection.settings import Settings
from halluspan.files.atomic import write_json
from halluspan.layout import RESULTS_FILE, read_results
from halluspan.machine import describe_machine
from halluspan.records import Record
from halluspan.training.recipe import Source
from halluspan.training.sources import DATA, Origins, read_source, read_written

System = Callable[[list[Record]], object]
BACKBONE, PLAIN = "FacebookAI/xlm-roberta-base", "XLM-R base in fp32, no evidence"


def plain(backbone: str) -> System:
    model, tokenizer = open_backbone(backbone, None, Settings())
    for_inference(model, dtype=torch.float32)

    @torch.inference_mode()
    def one(record: Record) -> object:
        inputs = tokenizer(record.question, record.answer, truncation=True, return_tensors="pt")
        return model(**inputs.to(model.device)).logits.softmax(-1).cpu()

    return lambda records: list(map(one, records))


def lettuce(backbone: str, scratch: Path) -> System:
    from lettucedetect.detectors.transformer import TransformerDetector

    save_model(*open_backbone(backbone, None, Settings()), scratch / "peer")
    peer = TransformerDetector(str(scratch / "peer"), max_length=512)

    def one(record: Record) -> None:
        # Its tokenizer raises a bare Exception at an answer that fills the window.
        with suppress(Exception):
            peer.predict(list(record.evidence), record.answer, record.question, "spans")

    peer.predict(["It opened in 1932."], "In 1952.", "When?", "spans")
    return lambda records: list(map(one, records))


def ours(model: str, evidence: bool) -> System:
    """Through the public call, with evidence matching, any second reading and decoding included."""
    detector = Detector.from_pretrained(model)
    return lambda records: detector.detect_many(
        {"question": r.question, "answer": r.answer, "evidence": r.evidence * evidence} for r in records
    )


def answers_per_second(system: System, records: list[Record]) -> float:
    system(list(read_written(DATA / "check.jsonl"))[:16])
    started = time.perf_counter()
    system(records)
    return len(records) / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--answers", type=int, default=300, help="drawn from the test set")
    parser.add_argument("--also", type=Path, nargs="+", default=[], help="folders of further detectors")
    purpose = parser.add_mutually_exclusive_group()
    purpose.add_argument("--record", action="store_true")
    purpose.add_argument("--random-weights", action="store_true", help="needs only configs and tokenizers")
    args = parser.parse_args()
    records = read_source(Source(split="test", limit=args.answers), Origins(args.dataset))
    speeds = {}
    with tempfile.TemporaryDirectory() as work:
        scratch, backbone, models = Path(work), BACKBONE, {name: name for name in shipped_names()}
        if args.random_weights:
            backbone = random_encoder(BACKBONE, None, scratch)
            models = {name: random_detector(name, scratch) for name in models}
        models |= {folder.name: str(folder) for folder in args.also}
        peers = {PLAIN: partial(plain, backbone)}
        if find_spec("lettucedetect"):
            title = f"LettuceDetect {version('lettucedetect')} on XLM-R base"
            peers[title] = partial(lettuce, backbone, scratch)
        systems = peers | {name: partial(ours, model, True) for name, model in models.items()}
        systems |= {f"{name}, no evidence": partial(ours, model, False) for name, model in models.items()}
        for title, make in systems.items():
            speeds[title] = answers_per_second(make(), records)
            print(f"{title}: {speeds[title]:.1f} answers a second, {speeds[title] / speeds[PLAIN]:.1f}x")
    machine = describe_machine()
    about = {"answers": len(records), "random_weights": args.random_weights, "peers": list(peers)}
    write_json(args.out, {**about, "answers_per_second": speeds, "machine": machine})
    for name in shipped_names() if args.record else ():
        measured = {"speed": {"answers_per_second": speeds[name], "machine": machine}}
        write_json(SHIPPED / name / RESULTS_FILE, read_results(SHIPPED / name) | measured)


if __name__ == "__main__":
    main()
