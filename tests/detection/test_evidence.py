import random

import numpy as np
import pytest

from halluspan.detection.evidence import ABSENT, BIGRAM, STEM, TRIGRAM, WORD, Evidence, split_passages, stem
from halluspan.detection.marks import mark
from halluspan.detection.rivals import rivalled
from halluspan.sample import read_sample
from halluspan.words import folded_words


@pytest.mark.parametrize(
    ("sentence", "evidence", "levels"),
    [
        ("built in 1889", "It was built in 1889.", [TRIGRAM] * 3),
        ("built in 1898", "It was built in 1889.", [BIGRAM, BIGRAM, ABSENT]),
        ("5 towers", "In 1952 a tower rose.[5]", [ABSENT, STEM]),
        ("12345", "Some 12,345 live there, or 123456.", [WORD]),
        ("Helsingissä", "Helsinki on kaupunki.", [STEM]),
        ("بالقاهرة", "القاهرة مدينة", [STEM]),
        ("他是导演", "她是导演。", [ABSENT, TRIGRAM, TRIGRAM, TRIGRAM]),
    ],
)
def test_levels(sentence, evidence, levels):
    assert Evidence([evidence]).match(folded_words(sentence)).levels == levels


def test_a_value_from_another_role_is_not_in_place():
    evidence = Evidence(["The bridge opened to traffic in 1932.", "The tunnel was finished by 1992."])
    right, wrong = (evidence.match(folded_words(f"The bridge opened in {year}")) for year in (1932, 1992))
    assert (right.in_place[-1], wrong.in_place[-1]) == (True, False)
    assert wrong.passages[0].text == "The bridge opened to traffic in 1932."


def test_order_repetition_and_splitting_of_evidence_change_nothing():
    rng, items = random.Random(0), read_sample()
    for item in items:
        texts = [item.evidence, *(other.evidence for other in rng.sample(items, 20))]
        joined = Evidence(["\n".join(rng.sample(texts, len(texts)) * 2)])
        assert np.array_equal(
            *(mark(item.question, item.answer, e).answer for e in (Evidence(texts), joined))
        )


def test_the_passage_is_found_in_a_long_document():
    filler = [f"Plot {number} lies near field {number + 1}." for number in range(3000)]
    evidence = Evidence([" ".join([*filler, "The mill burnt down in 1871.", *filler])])
    assert (
        evidence.match(folded_words("The mill burnt in 1900")).passages[0].text
        == "The mill burnt down in 1871."
    )


def test_two_spans_of_one_sentence_each_get_their_own_passage():
    evidence = Evidence(["The mill was founded in 1837 by two brothers. Its office stands in Ghent."])
    words = folded_words("The mill was founded in 1873 and its office stands in Bruges")
    match = evidence.match(words, "When was the mill founded?")
    assert "1837" in match.passage_for(5, 6).text
    assert "Ghent" in match.passage_for(11, 12).text


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("The bridge opened in 1932", []),
        ("The bridge opened in 1992", ["1992"]),
        ("The bridge opened in 1923", ["1923"]),
        ("The bridge opened in 1932 with 8 lanes", []),
        ("The tunnel was dug by Freyssinet", ["Freyssinet"]),
    ],
)
def test_a_value_is_rivalled_when_another_fits_its_place_better(sentence, expected):
    passages = split_passages(
        ["The bridge by Freyssinet opened in 1932. A tunnel was dug by Kumagai in 1992."]
    )
    words = sentence.split()
    flags = rivalled(words, passages, [], {stem(word) for word in folded_words(sentence)})
    assert [word for word, flag in zip(words, flags, strict=True) if flag] == expected
