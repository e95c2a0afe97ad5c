import random

import numpy as np
import pytest

from halluspan.detection.backbones import make_encoder
from halluspan.detection.decoding import Scored, best_expected_iou, decode
from halluspan.detection.settings import Settings
from halluspan.spans import to_mask

PIECES = [
    "the",
    "1990",
    " ",
    " ",
    "\n",
    "\t",
    "他",
    "是",
    "</s>",
    "<pad>",
    "<s>",
    "e\u0301",
    "\u200c",
    "😀",
    "\ud800",
    "كتاب",
    "किला",
    ".",
]


@pytest.fixture(scope="module")
def encoder(tiny_tokenizer):
    return make_encoder(tiny_tokenizer, Settings(max_length=32, marks="evidence"))


def detect_exactly(encoder, question, answer, spans, settings=None):
    """Decode the logits of a model that is sure of the tokens in `spans`, whichever window they are in."""
    encoded = encoder.encode(question, answer)
    per_token = np.where(encoded.tokens.mean(to_mask(spans, len(answer)) * 1.0) > 0.5, 9.0, -9.0)
    logits = [np.full(len(window.ids), 9.0) for window in encoded.windows]
    for window, scores in zip(encoded.windows, logits, strict=True):
        scores[window.kept] = per_token[window.covers]
    return decode(Scored(answer, encoded, logits), settings or encoder.settings)


def test_windows_speak_for_every_token_once_whatever_the_text(encoder, tiny_tokenizer):
    rng = random.Random(0)
    for _ in range(200):
        question, answer, evidence = ("".join(rng.choices(PIECES, k=rng.randrange(60))) for _ in range(3))
        encoded = encoder.encode(question, answer, [evidence])
        spoken = [i for window in encoded.windows for i in range(window.covers.start, window.covers.stop)]
        assert spoken == list(range(len(encoded.tokens.ids)))
        for window in encoded.windows:
            assert len(window.ids) == len(window.types) <= 32
            assert tiny_tokenizer.pad_token_id not in window.ids
            assert tiny_tokenizer.eos_token_id not in window.ids[window.kept]
            assert len(window.ids[window.kept]) == window.covers.stop - window.covers.start
        if spoken:
            assert [owner >= 0 for owner in encoded.tokens.owner] == [not c.isspace() for c in answer]


@pytest.mark.parametrize(
    ("before", "wrong", "after"),
    [
        ("From 1990 to ", "1990", "."),
        ("\n\n  It is ", "New York", " \n"),
        ("the word " * 400, "1990", "."),
        ("他是", "导演", "和作家"),
        ("😀 <s> ", "cafe\u0301", " open"),
        ("او ", "می\u200cرود", " خانه"),
    ],
)
def test_scores_land_on_the_right_characters(encoder, before, wrong, after):
    span = (len(before), len(before + wrong))
    found = detect_exactly(encoder, "Why? " * 50, before + wrong + after, [span])
    assert (found.hard_labels, found.spans[0].text) == ([span], wrong)
    assert [(label["start"], label["end"]) for label in found.soft_labels] == [span]


def test_the_papers_decoder_averages_runs_of_tokens(tiny_tokenizer):
    settings = Settings(layout="answer", decoder="runs")
    encoded = make_encoder(tiny_tokenizer, settings).encode("ignored", "the the the the")
    probs = np.array([0.5, 0.6, 0.8, 0.4, 0.9, 0.5])
    found = decode(Scored("the the the the", encoded, [np.log(probs / (1 - probs))]), settings)
    assert found.soft_labels == [{"start": 0, "end": 7, "prob": 0.7}, {"start": 12, "end": 15, "prob": 0.9}]


def test_expected_iou_beats_every_other_choice():
    rng = np.random.default_rng(0)
    choices = (np.arange(1, 64)[:, None] >> np.arange(6)) & 1 == 1

    def expected(probs, chosen):
        return probs[chosen].sum() / (chosen.sum() + probs[~chosen].sum())

    for probs in rng.random((50, 6)) ** 2:
        assert expected(probs, best_expected_iou(probs)) == pytest.approx(
            max(expected(probs, c) for c in choices)
        )
