"""`halluspan rewrite`: a suggested rewrite for one answer in the terminal, or for files as JSON Lines."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from rich.text import Text

from halluspan.chat import add_chat_arguments, open_chat
from halluspan.commands.answers import add_arguments
from halluspan.commands.running import run_detector
from halluspan.correction import Suggestion
from halluspan.errors import HalluspanError
from halluspan.records import Record
from halluspan.terminal import plain, print_lines

if TYPE_CHECKING:
    from halluspan import Detector

# The brackets of `git diff --word-diff`, which survive a pipe.
_LOOKS = {"kept": ("{}", ""), "deleted": ("[-{}-]", "red"), "inserted": ("{{+{}+}}", "bold green")}


def configure(parser: ArgumentParser) -> None:
    add_arguments(parser)
    parser.add_argument("--llm", metavar="NAME", help="let this chat model propose the edits")
    add_chat_arguments(parser)


def run(args: Namespace) -> None:
    if not args.llm and (args.endpoint or args.provider):
        raise HalluspanError("name the chat model with --llm NAME")
    with open_chat(args.llm, args) if args.llm else nullcontext() as llm:

        def suggestions(detector: "Detector", records: Sequence[Record]) -> Iterator[Suggestion]:
            for record, found in zip(records, detector.stream(records), strict=True):
                yield detector.correct(record, found, llm=llm)

        settings = ["rewrite", args.llm, args.endpoint, args.provider]
        run_detector(args, suggestions, print_suggestion, settings, remote=llm is not None)


def print_suggestion(suggestion: Suggestion) -> None:
    marked = (plain(_LOOKS[kind][0].format(text), _LOOKS[kind][1]) for kind, text in suggestion.segments())
    details = []
    for edit in suggestion.edits:
        change = f"{edit.text.strip()} → {edit.replacement.strip() or '(removed)'}"
        details.append(plain(f"  {edit.start}-{edit.end}  {' '.join(change.split())}"))
        if edit.passage:
            details.append(plain(f"      evidence: {edit.passage}", "dim"))
    for span in suggestion.unverified:
        details.append(
            plain(f"  {span.start}-{span.end}  unverified: {' '.join(span.text.split())}", "yellow")
        )
    print_lines(Text().join(marked), Text(), plain(suggestion.note), *details)
