"""`halluspan cards`: get a release folder ready to publish, with its cards, custom pipeline and manifest."""

import sys
from argparse import ArgumentParser, Namespace
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import SpaceCardData

from halluspan.detection.remote_code import add_pipeline
from halluspan.errors import HalluspanError
from halluspan.files.atomic import write_text
from halluspan.layout import CARD, PARTS, RESULTS_FILE, keep_edited_cards, read_build, read_results

from .dataset import dataset_card
from .manifest import own_files, write_manifest
from .model import model_card
from .rendering import LICENCE, REPO, TAGS, render


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="holds dataset/, model/ and space/, or some")
    parser.add_argument(
        "--shipped", action="store_true", help="instead, write each shipped detector's card to DIR/NAME.md"
    )
    parser.add_argument("--quiet", action="store_true", help="do not list what was written")


def run(args: Namespace) -> None:
    written = _write_shipped(args.folder) if args.shipped else _write_release(args.folder)
    if not args.quiet:
        print("\n".join(f"Wrote {path}" for path in written) or f"No shipped detector has a {RESULTS_FILE}")


def shipped_cards() -> dict[str, str]:
    from halluspan.detection.locating import SHIPPED

    folders = sorted(path.parent for path in SHIPPED.glob(f"*/{RESULTS_FILE}"))
    return {
        f"{folder.name}.md": model_card({**read_results(folder), "model": folder.name}, ["model"])
        for folder in folders
    }


def space_card(sample: bool) -> str:
    data = SpaceCardData(
        title="halluspan",
        emoji="🔎",
        short_description="Highlight and correct hallucinations in an answer",
        sdk="gradio",
        # The versions that the release was checked with. Spaces would otherwise choose an old Python.
        sdk_version=version("gradio"),
        python_version=f"{sys.version_info.major}.{sys.version_info.minor}",
        app_file="app.py",
        license=LICENCE,
        models=[REPO],
        datasets=[REPO],
        tags=TAGS,
    )
    return render("space", data, sample=sample)


def _write_shipped(out: Path) -> list[Path]:
    cards = {out / name: text for name, text in shipped_cards().items()}
    for path, text in cards.items():
        write_text(path, text)
    return list(cards)


def _write_release(release: Path) -> list[Path]:
    from halluspan.detection.export import add_onnx

    files = {part: own_files(release / part) for part in PARTS if (release / part).is_dir()}
    parts = list(files)
    if not parts or ("space" in parts and len(parts) < len(PARTS)):
        missing = next(part for part in PARTS if part not in parts)
        raise HalluspanError(f"{release} has no {missing} folder; `halluspan release` writes it")
    build = read_build(release / "dataset") if "dataset" in parts else None
    results = read_results(release / "model") if (release / "model" / RESULTS_FILE).is_file() else None

    cards = {}
    if build:
        cards["dataset"] = dataset_card(release / "dataset", build, parts)
    if "model" in parts:
        graph = add_onnx(release / "model")
        cards["model"] = model_card(results, parts, bool(graph))
        files["model"] += [*add_pipeline(release / "model"), *graph, *([RESULTS_FILE] if results else [])]
    if build and "space" in parts:
        cards["space"] = space_card(build["sample"])
    keep_edited_cards(release)
    for part, text in cards.items():
        write_text(release / part / CARD, text)
    write_manifest(release, files, build, results)
    return [release / part / CARD for part in cards]
