"""The command table. Only the command called is imported, so `--help` is instant.

A command is a module with `configure(parser)` and `run(args)`.
"""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from halluspan import __version__
from halluspan.errors import HalluspanError

COMMANDS = {
    "release": ("commands.release", "run every stage into DIR/dataset, DIR/model and DIR/space"),
    "build": ("dataset_builder.build", "turn the sources into a Parquet dataset"),
    "train": ("training.train", "train a detector from a recipe"),
    "evaluate": ("training.evaluate", "score a detector on a dataset, beside baselines"),
    "detect": ("commands.detect", "find hallucination spans in one answer or in files"),
    "rewrite": ("commands.rewrite", "suggest corrections from the evidence, for one answer or files"),
    "score": ("commands.score", "score predictions with Mu-SHROOM's IoU and Cor"),
    "synthesize": ("dataset_builder.synthesis.command", "make synthetic training data"),
    "study": ("dataset_builder.study.command", "prepare, import and report a rewriting study"),
    "cards": ("model_cards.cards", "write the cards and manifest of a release folder"),
    "publish": ("model_cards.publish", "put a release on the Hugging Face Hub"),
    "space": ("space.stage", "write the Space of a release folder"),
    "demo": ("space.demo", "open the Space on this machine"),
}


def invoke(*words: object) -> None:
    """Run one command line in this process. It is how one stage starts another without importing it."""
    name, *rest = map(str, words)
    module, summary = COMMANDS[name]
    command = import_module(f"halluspan.{module}")
    parser = argparse.ArgumentParser(prog=f"halluspan {name}", description=summary)
    command.configure(parser)
    command.run(parser.parse_args(rest))


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="halluspan",
        description="A release kit for hallucination spans. `halluspan COMMAND --help` says more.",
        epilog="commands:\n" + "\n".join(f"  {name:<12}{text}" for name, (_, text) in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND")
    parser.parse_args(words[:1] or ["--help"])
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console that lacks a script gets escapes for it, rather than an error.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        invoke(*words)
    except (HalluspanError, OSError) as error:
        print("halluspan:", *str(error).splitlines(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
