"""`halluspan detect`: spans for one answer in the terminal, or for files as JSON Lines."""

from argparse import ArgumentParser, Namespace

from halluspan.commands.answers import Answers, add_arguments
from halluspan.terminal import print_detection


def configure(parser: ArgumentParser) -> None:
    add_arguments(parser)


def run(args: Namespace) -> None:
    answers = Answers(args)

    from halluspan import Detector

    detector = Detector.from_pretrained(args.model)
    if args.out is None:
        print_detection(next(detector.stream([answers.only()])))
    else:
        answers.write(lambda records: (found.to_dict() for found in detector.stream(records)))
        print(f"Wrote {answers.count:,} rows to {args.out}")
