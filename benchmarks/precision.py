"""What the default runtime costs in accuracy: its scores less those of fp32, on the same test answers.

python benchmarks/precision.py --dataset DIR --out FILE.json
"""

import argparse
from pathlib import Path

import numpy as np
import torch

from halluspan import Detector
from halluspan.files.atomic import write_json
from halluspan.metrics import score
from halluspan.training.evaluation import predict
from halluspan.training.recipe import Source
from halluspan.training.sources import Origins, read_source


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--models", nargs="+", default=["small", "base"])
    args = parser.parse_args()
    records = read_source(Source(split="test"), Origins(args.dataset))
    results = {}
    for name in args.models:
        detectors = [Detector.from_pretrained(name, dtype=dtype) for dtype in (None, torch.float32)]
        runs = [predict(detector, records, name) for detector in detectors]
        fast, exact = (score(records, ((one.hard_labels, one.soft_labels) for one in run)) for run in runs)
        risks = [abs(a.risk - b.risk) for a, b in zip(*runs, strict=True) if a.risk is not None]
        results[name] = {
            "precision": detectors[0].network.precision,
            "difference": (fast - exact).summary()["mean"],
            "mean_risk_difference": float(np.mean(risks)),
        }
        print(name, results[name])
    write_json(args.out, results)


if __name__ == "__main__":
    main()
