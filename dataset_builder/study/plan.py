"""Who was given which answers. `prepare` stores the plan, and `import` checks returned files against it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path

from halluspan.errors import HalluspanError
from halluspan.files.atomic import write_json

PLAN_FILE = "study.json"
# Also the version of the handout's wording, which `import` rebuilds from the plan.
PLAN_FORMAT = 1


@dataclass(frozen=True)
class Item:
    qid: int | str
    question: str
    answer: str


@dataclass(frozen=True)
class Participant:
    uid: int
    group: int
    tool: str
    # Printed in the handout: it tells whose file this is, and of which study, under any file name.
    code: str


@dataclass(frozen=True)
class Plan:
    instructions: str
    groups: list[list[Item]]
    participants: list[Participant]


def make_plan(
    items: Sequence[Item], group_size: int, tools: Sequence[str], per_condition: int, instructions: str
) -> Plan:
    """As few groups as `group_size` allows, of even size, so that participants' times compare."""
    count = -(-len(items) // group_size)
    groups = [list(items[len(items) * n // count : len(items) * (n + 1) // count]) for n in range(count)]
    study = hashlib.sha256(ascii((groups, tools, per_condition, instructions)).encode()).hexdigest()
    seats = product(range(1, count + 1), tools, range(per_condition))
    participants = [
        Participant(uid, group, tool, hashlib.sha256(f"{study} {uid}".encode()).hexdigest()[:10])
        for uid, (group, tool, _) in enumerate(seats, 1)
    ]
    return Plan(instructions, groups, participants)


def write_plan(folder: Path, plan: Plan) -> None:
    write_json(folder / PLAN_FILE, {"format": PLAN_FORMAT, **asdict(plan)})


def _check(plan: Plan) -> None:
    texts = [plan.instructions]
    texts += [text for group in plan.groups for item in group for text in (item.question, item.answer)]
    for one in plan.participants:
        texts += [one.tool, one.code]
        if not (type(one.uid) is type(one.group) is int and 0 < one.group <= len(plan.groups)):
            raise ValueError("a participant has no number or no group")
    if not all(isinstance(text, str) for text in texts):
        raise TypeError("a text is missing")


def read_plan(folder: Path) -> Plan:
    path = folder / PLAN_FILE
    if not path.is_file():
        raise HalluspanError(f"{folder} has no {PLAN_FILE}; name the folder that `study prepare` wrote")
    try:
        stored = json.loads(path.read_bytes())
        version = stored["format"]
        if version == PLAN_FORMAT:
            groups = [[Item(**item) for item in group] for group in stored["groups"]]
            plan = Plan(
                stored["instructions"], groups, [Participant(**one) for one in stored["participants"]]
            )
            _check(plan)
            return plan
    except (KeyError, RecursionError, TypeError, ValueError):
        raise HalluspanError(f"{path} is damaged; run `study prepare` as before, into a new folder") from None
    raise HalluspanError(f"{path} has format {version}, and this version of halluspan reads {PLAN_FORMAT}")
