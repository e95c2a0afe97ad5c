"""Join rewrites to span-labelled answers by their text, since a `qid` need not be Mu-SHROOM's id."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from halluspan.agreement import Votes
from halluspan.rewriting.corpus import Entry
from halluspan.spans import Ints, Range, to_mask, to_probs, to_ranges, vote

from .mushroom import Item

_SPACE = re.compile(r"\s+")


@dataclass(frozen=True)
class Placed:
    """An entry, the labelled answer that it rewrites if there is one, and its deletions in that answer."""

    entry: Entry
    item: Item | None
    deletions: list[Range]


@dataclass(frozen=True)
class Answer:
    """One answer and its rewrites, each by a different person."""

    question: str
    text: str
    item: Item | None
    rewrites: list[Placed] = field(default_factory=list)

    def rewrite_votes(self) -> Votes:
        return Votes(vote([placed.deletions for placed in self.rewrites], len(self.text)), len(self.rewrites))


@dataclass(frozen=True)
class Joined:
    placed: list[Placed]
    answers: list[Answer]
    # One line for each entry that has no labelled answer, and for each that is not counted.
    unmatched: list[str]
    repeated: list[str]


def span_votes(item: Mapping[str, Any]) -> Votes:
    """The published soft labels are the gold, though they differ from the mean of the raw annotations."""
    return Votes(to_probs(item["soft_labels"], len(item["model_output_text"])), len(item["annotations"]))


def join(entries: Iterable[Entry], items: Iterable[Item]) -> Joined:
    """Texts must be equal but for white space. Anything less, or two equal candidates, is no match."""
    labelled: dict[tuple[str, str], list[Item]] = defaultdict(list)
    for item in items:
        labelled[_key(item["model_input"], item["model_output_text"])].append(item)

    placed, unmatched, repeated = [], [], []
    seen = set()
    answers: dict[object, Answer] = {}
    by_person: dict[tuple[object, str], list[Placed]] = defaultdict(list)
    for entry in entries:
        if (fields := tuple(map(str, entry.to_fields().values()))) in seen:
            repeated.append(f"{_name(entry)}: a copy of an earlier entry; left out")
            continue
        seen.add(fields)
        original = entry.rewrite.original
        key = _key(entry.question, original)
        candidates = labelled.get(key, [])
        found = [item for item in candidates if item["model_output_text"] == original] or candidates
        if len(found) == 1:
            identity: object = found[0]["id"]
            fresh = Answer(found[0]["model_input"], found[0]["model_output_text"], found[0])
        else:
            ids = " and ".join(item["id"] for item in found)
            reason = f"fits {ids} equally" if found else "no labelled answer has this question and answer"
            unmatched.append(f"{_name(entry)}: {reason}")
            identity, fresh = key, Answer(entry.question, original, None)
        answer = answers.setdefault(identity, fresh)
        placed.append(Placed(entry, answer.item, move(entry.rewrite.deletions, original, answer.text)))
        by_person[identity, str(entry.uid)].append(placed[-1])

    for (identity, _), theirs in by_person.items():
        if all(one.entry.rewrite == theirs[0].entry.rewrite for one in theirs):
            answers[identity].rewrites.append(theirs[0])
            repeated += [
                f"{_name(one.entry)}: the same rewrite under another qid; counted once" for one in theirs[1:]
            ]
        else:
            repeated += [
                f"{_name(one.entry)}: one of this uid's differing rewrites; none is counted" for one in theirs
            ]
    return Joined(placed, [answer for answer in answers.values() if answer.rewrites], unmatched, repeated)


def _name(entry: Entry) -> str:
    return f"qid {entry.qid}, uid {entry.uid}"


def _key(question: str, answer: str) -> tuple[str, str]:
    return _SPACE.sub("", question), _SPACE.sub("", answer)


def move(ranges: Sequence[Range], source: str, target: str) -> list[Range]:
    """The same spans in `target`, which differs from `source` in white space alone.

    A run of white space that changed length is marked if all of it was. One that `source` lacks
    is marked if the characters on both sides are, so never at either end.
    """
    if source == target:
        return list(ranges)
    marked = to_mask(ranges, len(source))
    moved = np.zeros(len(target), dtype=np.bool_)
    old, new = _anchors(source), _anchors(target)
    moved[new[1:-1]] = marked[old[1:-1]]
    for gap in np.flatnonzero(np.diff(new) > 1):
        before, after = marked[old[gap] + 1 : old[gap + 1]], moved[new[gap] + 1 : new[gap + 1]]
        if len(before) == len(after):
            after[:] = before
        elif len(before):
            after[:] = before.all()
        elif 0 < gap < len(old) - 2:
            after[:] = marked[old[gap]] and marked[old[gap + 1]]
    return to_ranges(moved)


def _anchors(text: str) -> Ints:
    """Where the characters that are not white space stand, between the two ends of the text."""
    spaces = to_mask((match.span() for match in _SPACE.finditer(text)), len(text))
    return np.concatenate([[-1], np.flatnonzero(~spaces), [len(text)]])
