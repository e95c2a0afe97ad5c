"""From a model's logits to the spans that a person should look at."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from halluspan.detection.encoding import Encoded
from halluspan.detection.result import Detection, Span
from halluspan.detection.settings import Settings
from halluspan.spans import Floats, Mask, SoftLabel, to_ranges, to_soft_labels
from halluspan.words import word_ranges


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def decode(answer: str, encoded: Encoded, logits: Sequence[Floats], settings: Settings) -> Detection:
    """`logits` holds, for each window, each position's log-odds of "hallucination"."""
    if not logits:
        return Detection(answer, [], [], 0.0 if encoded.grounded else None)
    pieces = [scores[window.kept] for window, scores in zip(encoded.windows, logits, strict=True)]
    per_token = sigmoid(np.concatenate(pieces))
    soft: list[SoftLabel]
    risk = None
    if settings.decoder == "runs":
        probs = _bridge(encoded.tokens.spread(per_token), encoded.tokens.owner < 0)
        soft = [
            {"start": start, "end": end, "prob": _token_mean(per_token, encoded, start, end)}
            for start, end in to_ranges(probs >= 0.5)
        ]
        found = [(label["start"], label["end"], label["prob"]) for label in soft]
    else:
        probs = _bridge(_per_word(answer, encoded.tokens.spread(per_token)), encoded.tokens.owner < 0)
        slope, offset = settings.calibration
        doubt = float(sigmoid(np.array(answer_logit(encoded, logits) * slope + offset)))
        risk = round(doubt, 4) if encoded.grounded else None
        flagged = best_expected_iou(probs) & (settings.marks == "none" or doubt >= settings.gate)
        soft = to_soft_labels(np.where(flagged | (probs >= settings.faint), probs, 0).round(4))
        found = [(start, end, round(float(probs[start:end].mean()), 4)) for start, end in to_ranges(flagged)]
    starts = [start for (start, _), _ in encoded.matches]

    def passage(start: int) -> str | None:
        ranked = encoded.matches[max(bisect_right(starts, start) - 1, 0)][1].passages if starts else []
        return ranked[0].text if ranked else None

    return Detection(answer, [Span(s, e, prob, answer[s:e], passage(s)) for s, e, prob in found], soft, risk)


def answer_logit(encoded: Encoded, logits: Sequence[Floats]) -> float:
    """The log-odds that anything is wrong, which the first token of each window gives for that window."""
    return max(float(scores[0]) for scores in logits)


def best_expected_iou(probs: Floats) -> Mask:
    """The most probable characters, as many as maximise expected intersection over expected union."""
    ordered = np.sort(probs)[::-1]
    caught = np.cumsum(ordered)
    expected = caught / (np.arange(1, len(ordered) + 1) + caught[-1] - caught)
    return np.asarray((probs >= ordered[expected.argmax()]) & (probs > 0))


def _per_word(answer: str, probs: Floats) -> Floats:
    """People mark whole words, so the pieces of a word share their mean."""
    for start, end in word_ranges(answer):
        probs[start:end] = probs[start:end].sum() / (end - start)
    return probs


def _bridge(probs: Floats, space: Mask) -> Floats:
    """White space takes the lower score of its two neighbours, and 0 at either end of the text."""
    positions = np.arange(len(probs))
    left = np.maximum.accumulate(np.where(space, -1, positions))
    right = np.minimum.accumulate(np.where(space, len(probs), positions)[::-1])[::-1]
    padded = np.append(probs, 0.0)
    return np.minimum(padded[left], padded[right])


def _token_mean(per_token: Floats, encoded: Encoded, start: int, end: int) -> float:
    owners = np.unique(encoded.tokens.owner[start:end])
    return round(float(per_token[owners[owners >= 0]].mean()), 4)
