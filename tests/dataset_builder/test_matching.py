import random

import pytest
from mirrors import labelled

from halluspan.dataset_builder.matching import join, move
from halluspan.rewriting.corpus import Entry
from halluspan.rewriting.rewrite import Rewrite
from halluspan.spans import to_mask, to_ranges, unbracket


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("⟦ab⟧ ab", "\n\n⟦ab⟧ ab "),
        ("⟦a\nb⟧", " ⟦a\r\n\r\nb⟧\n"),
        ("⟦ab⟧c", "⟦a\nb⟧\nc"),
        ("a⟦\n⟧\nb", "a\nb"),
        ("a⟦\n⟧\nb", "a⟦\v⟧\vb"),
        ("⟦ ⟧a", "a"),
        ("", " "),
    ],
)
def test_spans_follow_their_characters(source, target):
    (old, spans), (new, expected) = unbracket(source), unbracket(target)
    assert move(spans, old, new) == expected


def test_moving_never_changes_which_letters_are_marked():
    rng = random.Random(0)
    for _ in range(500):
        letters = [*rng.choices("ab高😀", k=rng.randrange(8)), ""]
        source, target = ("".join(rng.choice(["", "", " ", "\r\n"]) + c for c in letters) for _ in range(2))
        spans = to_ranges(
            to_mask([(i, i + 1) for i in range(len(source)) if rng.random() < 0.5], len(source))
        )
        before, after = (
            [on for c, on in zip(text, to_mask(ranges, len(text)), strict=True) if not c.isspace()]
            for text, ranges in ((source, spans), (target, move(spans, source, target)))
        )
        assert before == after


def entry(answer, revised="x", qid=1, uid=1, question="Q?"):
    return Entry(qid, uid, question, Rewrite.from_texts(answer, revised))


def test_near_and_ambiguous_matches_are_not_guessed():
    items = [labelled("tst-en-1", "Q?", "a b\n", 0, 1), labelled("tst-en-2", "Q?", "\na b", 1, 2)]
    entries = [entry("\na b"), entry("a b", uid=2), entry("A b\n", uid=3), entry("\na b", question="R?")]
    joined = join(entries, items)
    assert [one.item and one.item["id"] for one in joined.placed] == ["tst-en-2", None, None, None]
    assert len(joined.unmatched) == 3 and "tst-en-1 and tst-en-2" in joined.unmatched[0]


def test_nobody_votes_twice():
    entries = [entry("a b"), entry("a b", qid=2), entry("a b", "a", uid=2), entry("a b", "b", uid=2)]
    joined = join(entries, [])
    assert [one.entry for one in joined.answers[0].rewrites] == entries[:1]
    assert (len(joined.placed), len(joined.repeated)) == (4, 3)
