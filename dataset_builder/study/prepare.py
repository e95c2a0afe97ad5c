"""`halluspan study prepare`: questions and answers in, one Word file for each participant out."""

import csv
import random
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from halluspan.detection.limits import read_checked
from halluspan.errors import HalluspanError
from halluspan.files.atomic import new_folder
from halluspan.files.documents import read_text
from halluspan.files.tables import read_rows
from halluspan.records import ANSWER, QUESTION

from .handout import make_handout
from .plan import PLAN_FILE, Item, Participant, make_plan, write_plan

PARTICIPANTS_FILE = "participants.csv"
MAX_PARTICIPANTS = 10_000
MAX_INSTRUCTIONS_BYTES = 100_000
INSTRUCTIONS = """\
A language model wrote the answers below, and they may get facts wrong: names, dates, places, events or \
anything else. Please check each answer and edit it until everything in it is true.
Look facts up with {tool}, and compare more than one source. Use your own words; do not paste.
Change only what needs it. Keep the answer's structure and tone, and keep it short. \
Leave a right answer as it is.
Edit only between the grey lines ▼ and ▲, and leave those lines alone. Do not write your name anywhere.
Your changes are being tracked. Leave tracking on, accept or reject none of them, and save as .docx."""


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="rows with a question and an answer, and optionally an id")
    add("--out", type=Path, metavar="DIR", required=True, help="a new folder for the study")
    add(
        "--group-size",
        type=int,
        default=15,
        metavar="N",
        help="the most answers one person gets (default: 15)",
    )
    add(
        "--tools",
        nargs="+",
        default=["Google", "GPT-4o"],
        metavar="TOOL",
        help="the conditions (default: Google GPT-4o)",
    )
    add(
        "--per-condition",
        type=int,
        default=2,
        metavar="N",
        help="participants for each group and tool (default: 2)",
    )
    add("--instructions", type=Path, metavar="FILE", help="a text to use instead; {tool} stands for the tool")
    add("--seed", type=int, metavar="N", help="shuffle the answers first (default: keep the file's order)")


def run(args: Namespace) -> None:
    _check_options(args)
    items = read_items(args.file)
    if args.seed is not None:
        random.Random(args.seed).shuffle(items)
    if len(items) / args.group_size * len(args.tools) * args.per_condition > MAX_PARTICIPANTS:
        raise HalluspanError(
            f"this would take more than {MAX_PARTICIPANTS:,} participants; use fewer answers"
        )
    instructions = _read_instructions(args.instructions) if args.instructions else INSTRUCTIONS
    plan = make_plan(items, args.group_size, args.tools, args.per_condition, instructions)

    from .wordfile import write_handout

    width = len(str(len(plan.participants)))
    with new_folder(args.out, PLAN_FILE) as folder:
        write_plan(folder, plan)
        _write_participants(folder / PARTICIPANTS_FILE, plan.participants)
        for one in plan.participants:
            write_handout(folder / f"participant-{one.uid:0{width}}-{one.code}.docx", make_handout(plan, one))
    print(
        f"Prepared {args.out}. Answers: {len(items):,}; groups: {len(plan.groups):,}; "
        f"participants: {len(plan.participants):,}.\n"
        f"Send out the .docx files, keep {PLAN_FILE} for `study import`, and fill in {PARTICIPANTS_FILE}."
    )


def _check_options(args: Namespace) -> None:
    # Unlike other outputs, an earlier study is never replaced: people work in its files.
    if args.out.exists() and (args.out.is_file() or any(args.out.iterdir())):
        raise HalluspanError(f"{args.out} is not an empty folder and may hold someone's work; name a new one")
    if min(args.group_size, args.per_condition) < 1:
        raise HalluspanError("--group-size and --per-condition must be at least 1")
    if len({tool.strip().casefold() for tool in args.tools}) < len(args.tools):
        raise HalluspanError("--tools names the same tool twice")
    # A spreadsheet would run a name such as "=A1" as a formula, and in much of Europe starts a cell at ";".
    for tool in args.tools:
        if not (tool.isprintable() and all(part.lstrip()[:1].isalnum() for part in re.split("[;,]", tool))):
            raise HalluspanError(
                f"--tools: {tool!r} must be one line, with a letter or a digit first and after each , or ;"
            )


def read_items(path: Path) -> list[Item]:
    """An answer without an id takes its place in the file, from 1."""
    items: dict[str, Item] = {}
    for number, row in enumerate(read_rows(path, ("id", "qid", *QUESTION, *ANSWER)), 1):
        qid = (row.text("id", "qid") or "").strip() or number
        item = Item(qid, row.require(*QUESTION), read_checked(row).answer)
        if not item.answer:
            raise row.error("the answer is empty, so there is nothing to rewrite")
        if items.setdefault(str(item.qid), item) is not item:
            raise row.error(f"id {item.qid} is used twice; give each answer its own")
    if not items:
        raise HalluspanError(f"{path}: no answers")
    return list(items.values())


def _read_instructions(path: Path) -> str:
    if not (text := read_text(path, MAX_INSTRUCTIONS_BYTES).strip()):
        raise HalluspanError(f"{path}: no instructions")
    return text


def _write_participants(path: Path, participants: Sequence[Participant]) -> None:
    # The byte order mark tells Excel the encoding.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(("uid", "group", "tool", "background", "minutes"))
        table.writerows((one.uid, one.group, one.tool, "", "") for one in participants)
