"""Training speed: our settings against the Cantharellus paper's, on the same backbone and answers.

    python benchmarks/training_speed.py --dataset DIR --out FILE.json

It uses the GPU if there is one. `--random-weights` needs only the backbone's config and tokenizer.
"""

import argparse
import tempfile
from pathlib import Path

from random_weights import random_encoder

from halluspan.files.atomic import write_json
from halluspan.machine import describe_machine
from halluspan.training.data import gather
from halluspan.training.learner import Learner
from halluspan.training.recipe import Recipe, read_recipe
from halluspan.training.sources import Origins
from halluspan.training.trainer import train_stage

# Both sides read the same text, so that the ratio is the trainer's alone.
SAME_INPUT = ["model.layout=answer", "model.marks=none", "model.max_length=128", "tuning.truncate=true"]


def answers_per_second(recipe: Recipe, dataset: str) -> float:
    """Time a stage, planning and encoding included, after a short one that warms the kernels up."""
    learner = Learner(recipe)
    for stage in gather(recipe, Origins(dataset)).stages:
        report = train_stage(learner, stage)
    return float(report["answers_seen"] / report["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--backbone", default="FacebookAI/xlm-roberta-base")
    parser.add_argument("--answers", type=int, default=499)
    parser.add_argument("--epochs", type=int, default=1, help="use 10 or so on a GPU")
    parser.add_argument("--random-weights", action="store_true")
    parser.add_argument("--set", action="append", default=[], help="change our recipe, as `train` does")
    args = parser.parse_args()
    machine = describe_machine()
    on_cpu = machine["device"] == "cpu"
    stages = ", ".join(
        f'{{name = "{name}", epochs = {epochs}, sources = [{{split = "validation", limit = {rows}}}]}}'
        for name, epochs, rows in (
            ("warm-up", 1, 16 if on_cpu else 256),
            ("timed", args.epochs, args.answers),
        )
    )
    ours = "quick" if on_cpu else "gpu"
    with tempfile.TemporaryDirectory() as scratch:
        backbone = args.backbone
        if args.random_weights:
            backbone = random_encoder(backbone, None, Path(scratch))
        same = [f"backbone={backbone}", "revision=main", f"stages=[{stages}]", "calibration=[]"]
        recipes = {
            "paper": read_recipe("cantharellus", same),
            "ours_same_input": read_recipe(ours, same + SAME_INPUT + args.set),
            "ours_with_question_untruncated": read_recipe(ours, same + args.set),
        }
        speeds = {name: answers_per_second(recipe, args.dataset) for name, recipe in recipes.items()}
    ratios = {name: speed / speeds["paper"] for name, speed in speeds.items()}
    about = {"backbone": args.backbone, "our_recipe": ours, "answers": args.answers * args.epochs}
    about["random_weights"] = args.random_weights
    write_json(args.out, {**about, "answers_per_second": speeds, "ratio": ratios, "machine": machine})
    for name, speed in speeds.items():
        print(f"{name}: {speed:.1f} answers a second, {ratios[name]:.1f}x")


if __name__ == "__main__":
    main()
