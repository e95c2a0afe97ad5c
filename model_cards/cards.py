"""`halluspan cards`: write the cards of a release folder."""

from argparse import ArgumentParser, Namespace
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import SpaceCardData

from halluspan.files.atomic import write_text
from halluspan.layout import read_results
from halluspan.reporting import results_text


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("release", type=Path, metavar="DIR", help="a release folder")


def run(args: Namespace) -> None:
    model = args.release / "model"
    write_text(model / "README.md", f"# halluspan\n\n{results_text(read_results(model))}\n")
    space = SpaceCardData(title="halluspan", sdk="gradio", sdk_version=version("gradio"), app_file="app.py")
    write_text(args.release / "space" / "README.md", f"---\n{space.to_yaml()}\n---\n\n# halluspan\n")
