"""Choosing which statements to make wrong, and how."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

from halluspan.records import Record
from halluspan.spans import Range

from .edits import Editor
from .facts import Facts, index_facts

# How often each kind is tried first. Negations and clauses fit nearly any sentence, so they weigh little.
KINDS = {"name": 4.0, "date": 4.0, "number": 5.0, "negation": 1.0, "clause": 0.6}
_SWAPS = ("name", "date", "number")
# In each pass over the statements, the chance that one with nothing to swap gets another edit instead.
_FALLBACK = (0.15, 0.4, 1.0, 1.0)
_PAIRS_PER_CLAUSE = 4


@dataclass(frozen=True)
class Pair:
    """`right` is a sentence of the record's evidence and corrects `wrong`, in which the `spans` lie."""

    record: Record
    right: str
    wrong: str
    spans: list[Range]
    kind: str


def make_pairs(records: Sequence[Record], *, seed: int, per_record: int) -> Iterator[Pair]:
    """Up to `per_record` different pairs for each record, in the records' order.

    A record's `question`, `evidence` and `lang` are used, and its answer is not.
    """
    for number, facts in enumerate(index_facts(records)):
        yield from islice(_pairs(facts, random.Random(f"{seed} {number}")), per_record)


def _pairs(facts: Facts, rng: random.Random) -> Iterator[Pair]:
    """At most one pair from each statement in a pass, so that pairs vary."""
    editor = Editor(facts, rng)
    seen: set[str] = set()
    clauses = 0
    for fallback, statement in product(_FALLBACK, facts.statements):
        # Sorting by exponential draws is a weighted shuffle.
        first, *rest = sorted(KINDS, key=lambda kind: rng.expovariate(KINDS[kind]))
        kinds = [first, *(kind for kind in rest if kind in _SWAPS)]
        if rng.random() < fallback:
            kinds += (kind for kind in rest if kind not in _SWAPS)
        right = statement.text
        for kind in kinds:
            # Clauses come from a few templates, which a model would learn by heart if they were common.
            if kind == "clause" and clauses * _PAIRS_PER_CLAUSE > len(seen):
                continue
            if edit := editor.edit(statement, kind):
                before = right[: edit.start] + edit.lead
                wrong = before + edit.text + right[edit.end :]
                if wrong not in seen:
                    seen.add(wrong)
                    clauses += kind == "clause"
                    yield Pair(
                        facts.record, right, wrong, [(len(before), len(before) + len(edit.text))], kind
                    )
                    break
