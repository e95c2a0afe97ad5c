"""`halluspan detect`: spans for one answer in the terminal, or for files as JSON Lines."""

from argparse import ArgumentParser, Namespace

from halluspan.commands.answers import add_arguments
from halluspan.commands.running import run_detector
from halluspan.terminal import print_detection


def configure(parser: ArgumentParser) -> None:
    add_arguments(parser)


def run(args: Namespace) -> None:
    run_detector(args, lambda detector, records: detector.stream(records), print_detection, ["detect"])
