"""`halluspan release`: every stage, into DIR/dataset, DIR/model and DIR/space."""

import shlex
import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from halluspan.cli import invoke
from halluspan.files.atomic import check_replaceable, new_folder, write_json
from halluspan.layout import PARTS, RELEASE_FILE, RESULTS_FILE, keep_edited_cards, read_results
from halluspan.sample import NOTICE, read_sample


def configure(parser: ArgumentParser) -> None:
    origin = parser.add_mutually_exclusive_group()
    origin.add_argument(
        "--sample", action="store_true", help=f"use the bundled {NOTICE}, and tune briefly on it"
    )
    origin.add_argument("--sources", type=Path, metavar="DIR", help="a local mirror; default: download")
    parser.add_argument("--rewrites", type=Path, metavar="FILE", help="a local rewriting corpus")
    parser.add_argument("--out", type=Path, metavar="DIR", default=Path("release"), help="default: release")
    model = parser.add_mutually_exclusive_group()
    model.add_argument("--recipe", help="train this recipe")
    model.add_argument("--model", help="stage and evaluate this detector; default: base")


def run(args: Namespace) -> None:
    check_replaceable(args.out, RELEASE_FILE)
    recipe = args.recipe or ("sample" if args.sample and not args.model else None)
    # Stages work beside the release, which stays whole until all have passed. The name is fixed,
    # so that a killed training finds its checkpoints.
    work = args.out.resolve().with_name(f".{args.out.resolve().name}.partial")
    dataset, model = work / "dataset", work / "model"
    mirror = ["--sources", args.sources] if args.sources else []
    rewrites = ["--rewrites", args.rewrites] if args.rewrites else []

    _announce("dataset")
    invoke("build", *(["--sample"] if args.sample else mirror), *rewrites, "--out", dataset)
    _announce("model")
    if recipe:
        invoke("train", recipe, "--dataset", dataset, *mirror, "--out", model)
    else:
        _stage(args.model or "base", dataset, model)
    _announce("Space and cards")
    invoke("space", work)
    # The manifest of a run that was stopped would make the stages' new cards look edited.
    (work / RELEASE_FILE).unlink(missing_ok=True)
    invoke("cards", work, "--quiet")
    _announce("check")
    _check(dataset, model)

    keep_edited_cards(args.out)
    with new_folder(args.out, RELEASE_FILE) as folder:
        for name in (*PARTS, RELEASE_FILE):
            (work / name).rename(folder / name)
    shutil.rmtree(work)
    out = shlex.quote(str(args.out))
    print(
        f"\nThe release is in {out}. Next:\n"
        f"  halluspan demo --release {out}\n"
        f"  halluspan detect --model {out}/model -q QUESTION -a ANSWER -e EVIDENCE\n"
        + (
            "  halluspan release --out full    # with the real data"
            if args.sample
            else f"  halluspan publish {out} --namespace NAME --dry-run"
        )
    )


def _announce(stage: str) -> None:
    print(f"\n== {stage}", flush=True)


def _stage(name: str, dataset: Path, out: Path) -> None:
    """Copy an existing detector and score it here, keeping what its own results add."""
    import torch

    from halluspan import Detector

    with new_folder(out, RESULTS_FILE) as folder:
        Detector.from_pretrained(name, device="cpu", dtype=torch.float32).save_pretrained(folder)
        earlier = read_results(folder) if (folder / RESULTS_FILE).is_file() else None
        invoke("evaluate", "--model", name, "--dataset", dataset, "--out", folder / RESULTS_FILE)
        if earlier is not None:
            write_json(folder / RESULTS_FILE, _merged(earlier, read_results(folder)))


def _merged(earlier: dict[str, Any], fresh: dict[str, Any]) -> dict[str, Any]:
    was_sample = earlier["data"]["sample"]
    if earlier["data"].get("left_out") and was_sample == fresh["data"]["sample"]:
        print(f"These scores count answers that the model was trained on, so its own {RESULTS_FILE} is kept.")
        return earlier
    merged = {key: earlier[key] for key in ("speed", "ablation") if key in earlier} | fresh
    if "training" in earlier:
        # `data` now describes other rows, and would no longer tell what the model learnt from.
        merged["training"] = {"sample": was_sample} | earlier["training"]
    if earlier["leaderboard"] and fresh["leaderboard"]:
        merged |= {part: earlier[part] | fresh[part] for part in ("scores", "false_alarms", "baselines")}
    return merged


def _check(dataset: Path, model: Path) -> None:
    """Open the result as its users will, and show it at work."""
    from datasets import get_dataset_config_names, load_dataset

    from halluspan import Detector
    from halluspan.terminal import print_detection

    configs = [name for name in get_dataset_config_names(str(dataset)) if not name.startswith("mushroom_")]
    rows = {name: sum(load_dataset(str(dataset), name).num_rows.values()) for name in configs}
    print("load_dataset opens " + ", ".join(f"{name} ({count:,} rows)" for name, count in rows.items()))
    detector = Detector.from_pretrained(model)
    item = next(
        item for item in read_sample() if item.lang == "en" and item.split == "test" and all(item.markings)
    )
    print(f"from_pretrained opens the model. An example from the {NOTICE}:\n\n{item.question}")
    print_detection(detector.detect(item.question, item.answer, item.evidence))
