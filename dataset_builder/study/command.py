"""`halluspan study`: prepare a rewriting study, import what comes back, and report on it."""

from argparse import ArgumentParser, Namespace

from . import collect, prepare, report

STEPS = {
    "prepare": (prepare, "write one Word file for each participant, with tracking switched on"),
    "import": (collect, "read the returned Word files into a corpus"),
    "report": (report, "compute a corpus's agreement and tests, as HTML and JSON"),
}


def configure(parser: ArgumentParser) -> None:
    steps = parser.add_subparsers(dest="step", required=True)
    for name, (module, summary) in STEPS.items():
        module.configure(steps.add_parser(name, help=summary, description=summary))


def run(args: Namespace) -> None:
    STEPS[args.step][0].run(args)
