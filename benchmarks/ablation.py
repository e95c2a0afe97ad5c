"""What each part of the `small` recipe is worth, on validation folds that it does not train on.

python benchmarks/ablation.py --dataset DIR [--sources DIR] --out FILE.json
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from halluspan import Detector
from halluspan.files.atomic import write_json
from halluspan.training.calibration import calibrate
from halluspan.training.data import Data, gather
from halluspan.training.evaluation import alarms, score_view
from halluspan.training.learner import Learner
from halluspan.training.recipe import Recipe, read_recipe
from halluspan.training.sources import Origins
from halluspan.training.trainer import train_stage

HELD_OUT = 'evaluation={split = "validation", folds = [0, 1]}'


def trained(recipe: Recipe, data: Data, kinds: set[str] | None = None) -> Detector:
    """Train on these kinds of source, or on all. A teacher has seen the held-out folds, so none is used."""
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", required=True)
    parser.add_argument("--sources", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    recipe = read_recipe("small", [HELD_OUT])
    stages = [
        s.model_copy(update={"sources": [x for x in s.sources if not x.teacher]}) for s in recipe.stages
    ]
    recipe = recipe.model_copy(update={"stages": stages})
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
    write_json(args.out, rows)


if __name__ == "__main__":
    main()
