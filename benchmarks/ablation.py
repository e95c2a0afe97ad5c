"""What each part of the `small` recipe is worth, on validation folds that it does not train on.

python benchmarks/ablation.py --dataset DIR [--sources DIR] --out FILE.json [--record]

`--record` also writes the table into each shipped detector's results file, from which its card quotes it.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from halluspan import Detector
from halluspan.detection.locating import SHIPPED, shipped_names
from halluspan.files.atomic import write_json
from halluspan.layout import RESULTS_FILE, read_results
from halluspan.training.calibration import calibrate
from halluspan.training.data import Data, gather
from halluspan.training.evaluation import alarms, score_view
from halluspan.training.learner import Learner
from halluspan.training.reader import fit_reader
from halluspan.training.recipe import Recipe, read_recipe
from halluspan.training.sources import Origins
from halluspan.training.trainer import train_stage

HELD_OUT = 'evaluation={split = "validation", folds = [0, 1]}'


def trained(recipe: Recipe, data: Data, kinds: set[str] | None = None) -> Detector:
    """Train on these kinds of source, or on all."""
    learner = Learner(recipe)
    for stage in data.stages:
        if parts := [part for part in stage.parts if kinds is None or part.source.kind in kinds]:
            train_stage(learner, replace(stage, parts=parts))
    detector = learner.detector()
    detector.settings = calibrate(detector, data.calibration)
    return detector


def measure(detector: Detector, data: Data, view: Any = "evidence", **changes: Any) -> dict[str, Any]:
    settings, detector.settings = detector.settings, replace(detector.settings, **changes)
    found = score_view(detector, data.evaluation, view).summary()["mean"] | alarms(
        detector, data.calibration, view
    )
    detector.settings = settings
    return found


def record(rows: dict[str, Any]) -> None:
    for name in shipped_names():
        write_json(SHIPPED / name / RESULTS_FILE, read_results(SHIPPED / name) | {"ablation": rows})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", required=True)
    parser.add_argument("--sources", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--record", action="store_true")
    args = parser.parse_args()
    reading = read_recipe("base", ["reader.allowance=0"]).reader
    recipe = read_recipe("small", [HELD_OUT]).model_copy(update={"reader": reading})
    data = gather(recipe, Origins(args.dataset, args.sources))
    whole = trained(recipe, data)
    rows = {
        "as shipped": measure(whole, data),
        "no gate": measure(whole, data, gate=0),
        "tokens above 0.5, in place of gate and expected IoU": measure(whole, data, decoder="runs"),
        "faint probabilities kept": measure(whole, data, faint=0),
        "no evidence given": measure(whole, data, "question"),
        "trained on Mu-SHROOM alone": measure(trained(recipe, data, {"dataset"}), data),
    }
    reader = fit_reader(reading, data.reader, whole.encoder, recipe.seed)
    reread = Detector(whole.network)
    reread.settings = replace(whole.settings, reader=reader)
    reread.settings = calibrate(reread, data.calibration)
    rows["with `base`'s second reading, at allowance 0"] = measure(reread, data)
    write_json(args.out, rows)
    if args.record:
        record(rows)


if __name__ == "__main__":
    main()
