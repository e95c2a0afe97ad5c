import random

import pytest

from halluspan import HalluspanError, Rewrite
from halluspan.rewriting import diff

PARTS = [
    "a",
    "cat",
    " ",
    " ",
    "\n",
    "\r\n",
    ". ",
    "1990",
    "北",
    "京",
    "é",
    "e\u0301",
    "😀",
    "\ud800",
    "<",
    "&",
    "&lt;",
]
TAGS = ["<del>", "</del>", "<ins>", "</ins>", "<d", "el>"]


def marked(rewrite):
    forms = {"kept": "{}", "deleted": "[-{}-]", "inserted": "[+{}+]"}
    return "".join(forms[kind].format(text) for kind, text in rewrite.segments())


def random_text(rng, parts, most):
    return "".join(rng.choices(parts, k=rng.randint(0, most)))


def random_rewrite(rng, parts):
    kinds = rng.choices(["kept", "deleted", "inserted"], k=rng.randint(0, 8))
    return Rewrite.from_segments((kind, random_text(rng, parts, 3)) for kind in kinds)


def assert_consistent(rewrite):
    def rest(text, ranges):
        gone = {at for start, end in ranges for at in range(start, end)}
        return [character for at, character in enumerate(text) if at not in gone]

    assert rest(rewrite.original, rewrite.deletions) == rest(rewrite.revised, rewrite.insertions)
    assert Rewrite.from_segments(rewrite.segments()) == rewrite


@pytest.mark.parametrize(
    "expected",
    [
        "",
        "[+new+]",
        "same",
        "A [-big red dog-][+small blue cat+] ran.",
        "It cost [-1,200.50-][+1,300.50+] euros.",
        "It has [-12 000-][+15 000+] people.",
        "From 1990 to [-1990-][+1995+], and in 1990.",
        "[-The cat sat. -]The dog ran.",
        "One is here. [-One is gone. -]One is there.",
        "It is blue.[- It is blue. It is blue.-]",
        "In [-Paris-][+Lyon+], [-Spain-][+France+].",
        "He [-walked-][+walks+] to Oslo[+, Norway+].",
        "[-x-][+y+] the old town hall[- and the new town hall-][+!+]",
        "[-Anna-][+Eva+]\n[-Bo-][+Max+]",
        "So [-one two three four five of six seven eight nine ten-][+a b c d e of f g h i j+].",
        "他[-1990-][+1991+]年[-5-][+6+]月生于[-北-][+南+]京。",
        "ولد في [-القاهرة-][+دمشق+] عام [-١٩٩٠-][+١٩٩٥+].",
        "A [-👩‍🔬-][+👩‍🚀+] and a [-cafe\u0301-][+cafe+].",
    ],
)
def test_diff_gives_the_expected_edits(expected):
    def side(dropped, kept):
        pieces = [piece.rpartition(dropped + "]")[2] for piece in expected.split("[" + dropped)]
        return "".join(pieces).replace("[" + kept, "").replace(kept + "]", "")

    assert marked(Rewrite.from_texts(side("+", "-"), side("-", "+"))) == expected


@pytest.mark.parametrize("cells", [diff._TABLE_CELLS, 20])
def test_diff_of_any_two_texts_is_consistent(monkeypatch, cells):
    monkeypatch.setattr(diff, "_TABLE_CELLS", cells)
    monkeypatch.setattr(diff, "_ANCHOR", 2)
    rng = random.Random(0)
    for _ in range(600):
        given = random_rewrite(rng, PARTS)
        found = Rewrite.from_texts(given.original, given.revised)
        assert (found.original, found.revised) == (given.original, given.revised)
        assert_consistent(found)


def test_diff_finds_scattered_edits_in_a_long_repetitive_text():
    sentences = ["The same words come again."] * 4000
    revised = [s.replace("same", "other") if n % 500 == 7 else s for n, s in enumerate(sentences)]
    found = Rewrite.from_texts(" ".join(sentences), " ".join(revised))
    assert found.deletions == [(27 * n + 4, 27 * n + 8) for n in range(7, 4000, 500)]


def test_diff_refuses_more_work_than_its_limit(monkeypatch):
    monkeypatch.setattr(diff, "MAX_WORK", 10_000)
    with pytest.raises(HalluspanError, match="too long and too different"):
        Rewrite.from_texts("甲" * 3000, "乙" * 3000)


def test_diff_refuses_an_enormous_text():
    with pytest.raises(HalluspanError, match="5,000,000 characters"):
        Rewrite.from_texts("a", "a " * 2_500_001)


def test_a_flag_is_replaced_whole():
    assert Rewrite.from_texts("🇫🇮🇩🇪🇸🇪", "🇫🇮🇩🇰🇸🇪").deletions == [(2, 4)]


def test_edits_come_in_any_order_and_touching_ones_join():
    found = Rewrite.from_edits("abcdef", [(5, 6, ""), (1, 2, "X"), (2, 3, "Y"), (0, 0, "")])
    assert found == Rewrite("abcdef", "aXYde", [(1, 3), (5, 6)], [(1, 3)])
    assert found.original_with_deletions == "a<del>bc</del>de<del>f</del>"
    assert found.modified_with_insertions == "a<ins>XY</ins>de"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Rewrite("ab", "ac", [], []), "differs"),
        (lambda: Rewrite("ab", "a", [(1, 3)], []), "out of range"),
        (lambda: Rewrite("abc", "b", [(2, 3), (0, 1)], []), "precedes"),
        (lambda: Rewrite.from_edits("abc", [(0, 2, ""), (1, 3, "")]), "overlaps"),
        (lambda: Rewrite.from_edits("abc", [(-1, 2, "")]), "out of range"),
        (lambda: Rewrite.from_tags("ab", "a", "a<del>b", "a"), "original_with_deletions: .* pairs"),
        (lambda: Rewrite.from_tags("ab", "a", "a<del><del>b</del></del>", "a"), "pairs"),
        (lambda: Rewrite.from_tags("a b", "a b", "a b", "a  b"), "modified_with_insertions: .* character 2"),
        (lambda: Rewrite.from_tags("ab", "ac", "a<del>b</del>", "ac"), "differs"),
        (
            lambda: Rewrite.from_tags("<del>" * 3, "<del>" * 2, "<del>" * 9 + "</del>", "<del>" * 2),
            "at character",
        ),
    ],
)
def test_inconsistent_input_is_refused(make, message):
    with pytest.raises(HalluspanError, match=message):
        make()


@pytest.mark.parametrize(
    ("original", "revised", "tagged", "deletions"),
    [
        ("1 < 2 &amp; x", "1 < 2 &amp; ", "1 < 2 &amp; <del>x</del>", [(12, 13)]),
        ("1 < 2 & x", "1 < 2 & ", "1 &lt; 2 &amp; <del>x</del>", [(8, 9)]),
        ("abc", "c", "<del>a</del><del>b</del><del></del>c", [(0, 2)]),
        ("<del>a</del> b", "<del>a</del> ", "<del>a</del> <del>b</del>", [(13, 14)]),
        ("<del>a</del>", "<del></del>", "<del><del>a</del></del>", [(5, 6)]),
        ("<del>a</del>", "", "<del><del>a</del></del>", [(0, 12)]),
    ],
)
def test_the_plain_texts_decide_what_is_a_tag(original, revised, tagged, deletions):
    assert Rewrite.from_tags(original, revised, tagged, revised).deletions == deletions


def test_tags_round_trip_and_damaged_ones_are_refused_or_consistent():
    rng = random.Random(1)
    refused = 0
    for _ in range(2000):
        given = random_rewrite(rng, PARTS + TAGS)
        texts = [given.original, given.revised, given.original_with_deletions, given.modified_with_insertions]
        assert Rewrite.from_tags(*texts) == given
        which = rng.randrange(4)
        at = rng.randint(0, len(texts[which]))
        texts[which] = texts[which][:at] + random_text(rng, TAGS, 2) + texts[which][at + rng.randint(0, 5) :]
        try:
            found = Rewrite.from_tags(*texts)
        except HalluspanError as error:
            refused += 1
            assert "\n" not in str(error)
        else:
            assert [found.original, found.revised] == texts[:2]
            assert_consistent(found)
    assert refused > 1000
