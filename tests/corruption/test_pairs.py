import random

import pytest

from halluspan.corruption import KINDS, make_pairs
from halluspan.corruption.language import TABLES, language_of
from halluspan.records import Record, text_key

# Each has a number or date, and a verb and a term that its table knows.
SENTENCES = {
    "ar": "تقع هذه القلعة القديمة في إسبانيا منذ 12 مارس 1932.",
    "ca": "El pont vell és a França des del 12 de març de 1932.",
    "cs": "Starý most byl otevřen v Rakousku 12. března 1932.",
    "de": "Die alte Brücke wurde am 12. März 1932 in Österreich eröffnet.",
    "en": "The old bridge was opened in Austria on 12 March 1932.",
    "es": "El puente viejo fue inaugurado en Austria el 12 de marzo de 1932.",
    "eu": "Zubi zaharra Frantzian dago 1932ko martxoaren 12tik.",
    "fa": "پل قدیمی در ۱۲ مارس ۱۹۳۲ در اتریش افتتاح شد.",
    "fi": "Vanha silta on ollut Saksassa 12. maaliskuuta 1932 lähtien.",
    "fr": "Le vieux pont a été ouvert en Autriche le 12 mars 1932.",
    "hi": "पुराने पुल का उद्घाटन 12 मार्च 1932 को नेपाल में हुआ।",
    "it": "Il vecchio ponte fu aperto in Austria il 12 marzo 1932.",
    "sv": "Den gamla bron var klar i Österrike den 12 mars 1932.",
    "zh": "老桥位于奥地利，1932年3月12日通车。",
}


def pairs_of(*texts, lang="en", question="", seeds=30):
    records = [Record(question, "", (text,), lang=lang) for text in texts]
    return [pair for seed in range(seeds) for pair in make_pairs(records, seed=seed, per_record=4)]


def swaps(pairs, *kinds):
    """(old, new) for each pair of these kinds."""
    found = set()
    for pair in pairs:
        [(start, end)] = pair.spans
        if pair.kind in kinds:
            found.add((pair.right[start : end + len(pair.right) - len(pair.wrong)], pair.wrong[start:end]))
    return found


def check(pair):
    [(start, end)] = pair.spans
    assert 0 <= start < end <= len(pair.wrong)
    assert pair.right.startswith(pair.wrong[:start].rstrip(",，، "))
    assert pair.right.endswith(pair.wrong[end:])
    assert pair.wrong[start:end] == pair.wrong[start:end].strip()
    assert text_key(pair.wrong) != text_key(pair.right)
    assert pair.kind in KINDS


@pytest.mark.parametrize("lang", sorted(TABLES))
def test_every_table_swaps_negates_and_adds(lang):
    pairs = pairs_of(SENTENCES[lang], lang=lang)
    assert {pair.kind for pair in pairs} >= {"name", "date", "negation", "clause"}
    for pair in pairs:
        check(pair)
        assert pair.right == SENTENCES[lang]


@pytest.mark.parametrize("lang", sorted(TABLES))
def test_a_table_knows_its_own_negations_and_fills_every_clause(lang):
    language = language_of(lang)
    for phrase, opposite in language.opposites.items():
        assert bool(language.negatives.search(phrase)) != bool(language.negatives.search(opposite)), phrase
    assert all("{" in clause for clause in language.clauses)


def test_another_language_gets_names_and_numbers_only():
    texts = ["Мост построил инженер Иван Петров в 1932 году.", "Башню длиной 340 метров возвёл Олег Сидоров."]
    pairs = pairs_of(*texts, lang="ru")
    assert {pair.kind for pair in pairs} == {"name", "date", "number"}
    assert ("Иван Петров", "Олег Сидоров") in swaps(pairs, "name")


def test_names_keep_their_type_and_language():
    texts = ["The tower was built by Anna Keller in Basel.", "The mill was drawn by Peter Holm in Malmö."]
    assert swaps(pairs_of(*texts), "name") == {
        ("Anna Keller", "Peter Holm"),
        ("Peter Holm", "Anna Keller"),
        ("Basel", "Malmö"),
        ("Malmö", "Basel"),
    }
    records = [
        Record("", "", (texts[0],), lang="en"),
        Record("", "", ("Der Turm steht seit jeher in Bern.",), lang="de"),
    ]
    assert not swaps(make_pairs(records, seed=0, per_record=9), "name")


def test_chinese_names_are_swapped_whole():
    pairs = pairs_of("这座塔。高塔的设计者叫约翰·史密斯。", "长桥的作者叫玛丽·安德森。", lang="zh")
    assert swaps(pairs, "name") == {("约翰·史密斯", "玛丽·安德森"), ("玛丽·安德森", "约翰·史密斯")}


def test_a_number_may_come_from_another_role_in_the_same_evidence():
    text = "The library first opened its doors in 1911. A fire destroyed the roof during 1948."
    assert ("1911", "1948") in swaps(pairs_of(text), "date")


def test_a_parallel_fact_is_never_borrowed():
    text = "The club won the national cup in 1990. The same club won the national cup again in 1994."
    assert not swaps(pairs_of(text), "date") & {("1990", "1994"), ("1994", "1990")}


@pytest.mark.parametrize("number", ["7", "85", "3.25", "0.08", "1,200", "12 345", "۴۵۰", "१२५"])
def test_numbers_keep_their_script_and_format(number):
    found = swaps(pairs_of(f"The lake covers {number} square miles."), "number")
    assert found
    for _, new in found:
        assert [ord(c) - int(c) if c.isdecimal() else c for c in new] == [
            ord(c) - int(c) if c.isdecimal() else c for c in number
        ]


def test_swaps_stay_plausible():
    for _, new in swaps(pairs_of("Forest covers 90% of the valley."), "number"):
        assert int(new) <= 75
    for old, new in swaps(pairs_of("The birds weigh between 280 and 425 grams."), "number"):
        assert int(new) < 425 if old == "280" else int(new) > 280


@pytest.mark.parametrize(
    "text",
    [
        "The lake holds more than 300 kinds of fish.",
        "The mill did not close in 1950.",
        "The pond holds at\u00a0least 40 kinds of fish.",
        "Some of the A4 maps are old.",
    ],
)
def test_no_change_that_could_stay_true(text):
    assert {pair.kind for pair in pairs_of(text)} == {"clause"}


def test_a_denial_can_be_turned_round():
    assert swaps(pairs_of("The old mill is not open today."), "negation") == {("is not", "is")}


def test_only_clean_sentences_that_stand_alone_are_used():
    text = (
        "# The mill was built in 1800.\n\nKey facts:\n"
        "- The **old mill** closed in [1950](https://example.org)[1][2].\n"
        "1. It reopened as a cafe in 1990.\n"
        "| The table row has 25 cells. |\n"
        "```\nThe code sample has 12 lines.\n```\n"
        "The search results list 14 mills.\n\n"
        "The wheel, which the miller had brought from the coast,\r\nweighs 12 tons.[3]"
    )
    assert {pair.right for pair in pairs_of(text)} == {
        "The old mill closed in 1950.",
        "The wheel, which the miller had brought from the coast, weighs 12 tons.",
    }
    assert not pairs_of(SENTENCES["en"], lang="de")


def test_the_sentence_that_answers_the_question_comes_first():
    text = "The town has 900 houses today. The river floods every 12 years. The castle was finished in 1420."
    record = Record("When was the castle finished?", "", (text,), lang="en")
    assert [pair.right for pair in make_pairs([record], seed=0, per_record=1)] == [
        "The castle was finished in 1420."
    ]


def test_shuffled_text_gives_sound_and_repeatable_pairs():
    rng = random.Random(0)
    pieces = [
        *" ".join(SENTENCES.values()).split(),
        "0",
        "00",
        "007",
        "1,000",
        "9" * 5000,
        "“",
        '"',
        "\n",
        "[1]",
        "😀",
    ]
    records = [
        Record(
            "",
            "",
            ("The " + " ".join(rng.choices(pieces, k=25)) + " end.",),
            lang=rng.choice([*TABLES, "", "xx"]),
        )
        for _ in range(400)
    ]
    pairs = list(make_pairs(records, seed=1, per_record=3))
    assert len(pairs) > 100
    for pair in pairs:
        check(pair)
    assert pairs == list(make_pairs(records, seed=1, per_record=3))
    assert pairs != list(make_pairs(records, seed=2, per_record=3))
