import random

import pytest

from halluspan import Rewrite
from halluspan.dataset_builder.study.handout import make_handout
from halluspan.dataset_builder.study.plan import Item, make_plan
from halluspan.dataset_builder.study.recovery import recover

ANSWERS = ["Born in 1990 in Oslo.", "First line\nLast line", "他生于北京。"]


def handout_of(answers):
    plan = make_plan(
        [Item(n, f"Why {n}?", answer) for n, answer in enumerate(answers, 1)], 15, ["Google"], 1, "Edit."
    )
    return make_handout(plan, plan.participants[0])


HANDOUT = handout_of(ANSWERS)
(OPEN1, END1), (OPEN2, END2), (OPEN3, END3) = (slot.markers for slot in HANDOUT.slots)
ITEM2 = f"Question 2 of 3\nWhy 2?\n{OPEN2}\n{ANSWERS[1]}\n{END2}\n"


def returned(changes, tracked):
    """Each change is (the text just before it, what it removes, what it adds)."""
    starts = [HANDOUT.text.index(before + old) + len(before) for before, old, _ in changes]
    edits = [(at, at + len(old), new) for at, (_, old, new) in zip(starts, changes, strict=True)]
    edit = Rewrite.from_edits(HANDOUT.text, edits)
    return edit if tracked else Rewrite(edit.revised, edit.revised, [], [])


def revised(found):
    return {entry.qid: entry.rewrite.revised for entry in found.entries}


@pytest.mark.parametrize("tracked", [True, False])
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([("in ", "1990", "1985")], {1: "Born in 1985 in Oslo."}),
        ([("", ANSWERS[0], "")], {1: ""}),
        ([("Oslo.\n", "", "More.\n")], {1: "Born in 1990 in Oslo.\nMore."}),
        ([(OPEN3, "", "\n是的")], {3: "是的\n他生于北京。"}),
        ([("", "Last line\n", "")], {2: "First line"}),
        ([("", "\nFirst line", "")], {2: "Last line"}),
        ([("", "Last line\n", "Done\n")], {2: "First line\nDone"}),
        ([("", OPEN2 + "\n", ""), ("", END2 + "\n", ""), ("", "First", "Top")], {2: "Top line\nLast line"}),
        ([("", OPEN1 + "\nBorn", "Died")], {1: "Died in 1990 in Oslo."}),
        ([("", END3, "Checked by Someone")], {}),
        ([(END3, "", "\nChecked by Someone"), ("Participant 1", "", " Someone"), ("▼ ", "Answer", "x")], {}),
    ],
)
def test_edits_reach_their_answer_and_nothing_else_does(changes, expected, tracked):
    found = recover(1, HANDOUT, returned(changes, tracked))
    assert revised(found) == dict(enumerate(ANSWERS, 1)) | expected
    assert [entry.rewrite.original for entry in found.entries] == ANSWERS
    assert found.faults == []
    assert any("tracking off" in note for note in found.notes) == (bool(expected) and not tracked)
    assert any("outside" in note for note in found.notes) == (not expected)
    assert "Someone" not in repr(found)


@pytest.mark.parametrize(
    ("changes", "tracked"),
    [
        ([("", ITEM2, "")], True),
        ([("", ITEM2, "")], False),
        ([("", ITEM2, ""), ("Edit.\n", "", ITEM2)], True),
        ([("", f"Last line\n{END2}", "Done\nSomeone")], True),
        ([("First", "", OPEN1)], True),
        ([("First", "", OPEN1)], False),
    ],
)
def test_an_answer_that_cannot_be_told_is_left_out_alone(changes, tracked):
    found = recover(1, HANDOUT, returned(changes, tracked))
    assert revised(found) == {1: ANSWERS[0], 3: ANSWERS[2]}
    assert [fault.partition(":")[0] for fault in found.faults] == ["answer 2 is left out"]


def test_tracked_and_untracked_edits_combine():
    rng = random.Random(0)

    def text():
        return "".join(rng.choices(["cat", "a", " ", "\n", "北", "京", "7", "."], k=rng.randint(0, 12)))

    def edits(answer):
        cuts = sorted(rng.choices(range(len(answer) + 1), k=2 * rng.randint(0, 2)))
        return Rewrite.from_edits(
            answer, [(a, b, text()) for a, b in zip(cuts[::2], cuts[1::2], strict=True)]
        )

    for _ in range(200):
        answers = [text() for _ in range(3)]
        handout = handout_of(answers)
        tracked = [edits(rng.choice([answer, edits(answer).revised])) for answer in answers]
        segments, at = [], 0
        for slot, rewrite in zip(handout.slots, tracked, strict=True):
            segments += [("kept", handout.text[at : slot.start]), *rewrite.segments()]
            at = slot.end
        found = recover(1, handout, Rewrite.from_segments([*segments, ("kept", handout.text[at:])]))
        for entry, answer, rewrite in zip(found.entries, answers, tracked, strict=True):
            assert (entry.rewrite.original, entry.rewrite.revised) == (answer, rewrite.revised)
            assert entry.rewrite == rewrite or rewrite.original != answer
