"""The text of one participant's document, and where each answer lies in it."""

import re
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from .plan import Item, Participant, Plan

Role = Literal["title", "heading", "marker", "text"]

_LINE_BREAK = re.compile(r"\r\n|[\r\v\f\x85\u2028\u2029]")
# Forbidden in XML, or used by word processors for their own ends.
_UNSAFE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufff9-\ufffc\ufffe\uffff]")


@dataclass(frozen=True)
class Slot:
    """The item's answer is shown at `start:end` of the handout's text, between its two marker lines."""

    number: int
    item: Item
    start: int
    end: int
    markers: tuple[str, str]


@dataclass(frozen=True)
class Handout:
    blocks: list[tuple[Role, str]]
    slots: list[Slot]

    @property
    def text(self) -> str:
        return "\n".join(text for _, text in self.blocks)


def shown(text: str) -> str:
    """What a Word file can hold of `text`: one kind of line break, and U+FFFD for control characters."""
    return _UNSAFE.sub("\ufffd", _LINE_BREAK.sub("\n", text))


def true_offsets(text: str) -> list[int]:
    """For each offset in `shown(text)`, its end included, the offset in `text`."""
    return list(accumulate(map(len, re.findall(r"\r\n|.", text, re.DOTALL)), initial=0))


def make_handout(plan: Plan, participant: Participant) -> Handout:
    items, code = plan.groups[participant.group - 1], participant.code
    blocks: list[tuple[Role, str]] = [
        ("title", f"Participant {participant.uid} [{code}]"),
        ("text", shown(plan.instructions.replace("{tool}", participant.tool))),
    ]
    slots = []
    length = sum(len(text) + 1 for _, text in blocks)
    for number, item in enumerate(items, 1):
        markers = (f"▼ Answer {number} [{code}]", f"▲ End of answer {number} [{code}]")
        before: list[tuple[Role, str]] = [
            ("heading", f"Question {number} of {len(items)}"),
            ("text", shown(item.question)),
            ("marker", markers[0]),
        ]
        answer = shown(item.answer)
        start = length + sum(len(text) + 1 for _, text in before)
        slots.append(Slot(number, item, start, start + len(answer), markers))
        blocks += [*before, ("text", answer), ("marker", markers[1])]
        length = start + len(answer) + len(markers[1]) + 2
    return Handout(blocks, slots)
