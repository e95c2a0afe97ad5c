import random

import numpy as np
import pytest

from halluspan.spans import hard_from_soft, to_mask, to_probs, to_ranges, to_soft_labels, unbracket, vote
from halluspan.words import fold, folded_words, sentence_ranges


def test_masks_and_probabilities_survive_the_round_trip():
    rng = random.Random(0)
    for _ in range(300):
        probs = np.array(rng.choices([0, 0, 0.25, 0.5, 1.0], k=rng.randrange(12)), dtype=float)
        assert np.array_equal(to_probs(to_soft_labels(probs), len(probs)), probs)
        assert np.array_equal(to_mask(to_ranges(probs > 0), len(probs)), probs > 0)


def test_hard_labels_are_above_half_and_touching_ones_join():
    soft = [
        {"start": s, "end": e, "prob": p} for s, e, p in [(0, 2, 0.6), (2, 4, 1), (4, 6, 0.5), (7, 8, 0.9)]
    ]
    assert hard_from_soft(soft, 9) == [(0, 4), (7, 8)]


def test_an_annotator_who_marks_twice_votes_once():
    assert vote([[(0, 2), (1, 3)], []], 4).tolist() == [0.5, 0.5, 0.5, 0]


def test_unbracket():
    assert unbracket("⟦a⟧ b ⟦cd⟧.") == ("a b cd.", [(0, 1), (4, 6)])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1,234", "1 234"),
        ("1.234", "1234"),
        ("3,5", "3.5"),
        ("۱۹۹۰", "1990"),
        ("Café", "CAFE\u0301"),
        ("علي", "علی"),
    ],
)
def test_spellings_of_one_word_fold_together(one, other):
    assert folded_words(one) == folded_words(other)


def test_different_numbers_and_hindi_vowels_stay_apart():
    assert fold("3.5") != fold("35")
    assert fold("किला") != fold("काला")


def test_chinese_is_not_one_word():
    assert folded_words("他生于1990年in Rome") == ["他", "生", "于", "1990", "年", "in", "rome"]


def test_sentences():
    text = " J. Doe kam am 3. Mai 1990. Er blieb!\n他走了。她来了"
    assert [text[s:e] for s, e in sentence_ranges(text)] == [
        "J. Doe kam am 3. Mai 1990.",
        "Er blieb!",
        "他走了。",
        "她来了",
    ]
