import random
from itertools import pairwise

import numpy as np
import pytest
from lxml import html

from halluspan import Detection, Rewrite, Span
from halluspan.correction.result import Edit, Suggestion
from halluspan.space.sensitivity import STEPS, spans_at
from halluspan.space.views import direction, render
from halluspan.spans import to_mask, to_ranges, to_soft_labels


def random_text(chance):
    return "".join(chance.choices(["<b>", "&amp;", " ", "\n", "ب", "红", "word", "🚀", '"'], k=20))


def random_detection(chance):
    text = random_text(chance)
    probs = np.array(chance.choices([0, 0, 0.2, 0.4, 0.7, 0.9], k=len(text)))
    flagged = to_ranges(probs >= chance.choice([0.4, 0.7, 1]))
    spans = [Span(start, end, 0.8, text[start:end], "<i>passage") for start, end in flagged]
    return Detection(text, spans, to_soft_labels(probs), 0.5)


def answers(markup):
    return html.fromstring(markup).find_class("answer")


@pytest.mark.parametrize("seed", range(30))
def test_sensitivity_grows_from_the_strongest_marks_to_every_doubt(seed):
    found = random_detection(random.Random(seed))
    length = len(found.answer)
    levels = [spans_at(found, level) for level in range(-STEPS, STEPS + 1)]
    masks = [to_mask([(span.start, span.end) for span in spans], length) for spans in levels]
    assert levels[STEPS] == found.spans
    assert all((lower <= higher).all() for lower, higher in pairwise(masks))
    assert masks[0].any() == bool(found.spans)
    assert (masks[-1] == to_mask([(one["start"], one["end"]) for one in found.soft_labels], length)).all()


@pytest.mark.parametrize("seed", range(30))
def test_drawn_text_is_the_text_given(seed):
    chance = random.Random(seed)
    found = random_detection(chance)
    (drawn,) = answers(render("check", "marks", found, found.spans, 0))
    assert drawn.text_content() == found.answer
    assert [(mark.tag, mark.text) for mark in drawn] == [("mark", span.text) for span in found.spans]

    rewrite = Rewrite.from_texts(found.answer, random_text(chance))
    for dropped, expected in (("ins", rewrite.original), ("del", rewrite.revised)):
        (drawn,) = answers(render("parts", "tracked", rewrite))
        for element in drawn.findall(dropped):
            element.drop_tree()
        assert drawn.text_content() == expected


def test_a_suggestion_shows_edits_passages_and_what_is_unverified():
    edit, left = Edit(3, 7, "1990", "late 1985", "It was <late> 1985."), Span(11, 15, 0.9, "Oslo")
    markup = render("check", "suggestion", Suggestion.of("In 1990 in Oslo.", [edit], [left], "One edit."))
    assert [(part.tag, part.text) for part in answers(markup)[0]] == [
        ("del", "1990"),
        ("ins", "late 1985"),
        ("mark", "Oslo"),
    ]
    assert html.fromstring(markup).findtext(".//blockquote") == edit.passage


def test_direction_is_that_of_most_letters():
    assert direction("IBM هي شركة أمريكية") == "rtl"
    assert direction("سلام means peace") == "ltr"
