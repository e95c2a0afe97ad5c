"""From a model's logits to the spans that a person should look at."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex

from halluspan.detection.encoding import Encoded
from halluspan.detection.result import Detection, Span
from halluspan.detection.settings import Settings
from halluspan.detection.tokens import Tokens
from halluspan.spans import Floats, Mask, Range, SoftLabel, to_mask, to_ranges, to_soft_labels
from halluspan.words import word_ranges

# Spans neither start nor end with these, in Mu-SHROOM's labels or in ours.
_GAP = regex.compile(r"[\s\p{P}\p{Cf}]+")
# Characters added to an answer's length, so that one doubted value is no large share of "In 1932."
_SHORT_ANSWER = 50


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


@dataclass(frozen=True)
class Scored:
    answer: str
    encoded: Encoded
    # For each window, each position's log-odds of "hallucination".
    logits: Sequence[Floats]
    # The reader's log-odds for each character, NaN outside words; None if it has not read the answer.
    second: Floats | None = None

    def signs(self) -> list[float]:
        """What `risk` is made of. The first token of a window says whether anything in it is wrong."""
        first = max(float(scores[0]) for scores in self.logits)
        return [first] if self.second is None else [first, float(np.nanmax(self.second))]

    def per_token(self) -> Floats:
        """The first pass's probability for each token of the answer."""
        pairs = zip(self.encoded.windows, self.logits, strict=True)
        return sigmoid(np.concatenate([scores[window.kept] for window, scores in pairs]))

    def doubtful(self, settings: Settings) -> bool:
        """Whether an answer that has had its first pass gets a second reading."""
        risk = self.risk(settings)
        if settings.reader is None or risk is None or not self.logits or risk > settings.reader.sure:
            return False
        expected = self.encoded.tokens.sizes() @ self.per_token()
        return bool(expected <= settings.reader.sure_share * (len(self.answer) + _SHORT_ANSWER))

    def risk(self, settings: Settings) -> float | None:
        if not self.encoded.grounded:
            return None
        if not self.logits:
            return 0.0
        line = (
            settings.reader.calibration
            if settings.reader and self.second is not None
            else settings.calibration
        )
        return round(float(sigmoid(np.dot([*self.signs(), 1], line))), 4)


def decode(scored: Scored, settings: Settings) -> Detection:
    answer, encoded, risk = scored.answer, scored.encoded, scored.risk(settings)
    if not scored.logits:
        return Detection(answer, [], [], risk)
    per_token, words = scored.per_token(), word_ranges(answer)
    if settings.decoder == "runs":
        found = soft = _runs(encoded.tokens, per_token)
    else:
        probs = encoded.tokens.spread(per_token)
        if scored.second is not None:
            probs = np.nanmean([probs, sigmoid(scored.second)], axis=0)
        found, soft = _likeliest_words(answer, words, probs, risk, settings)
    return Detection(answer, [_span(answer, words, encoded, label) for label in found], soft, risk)


def best_expected_iou(probs: Floats) -> Mask:
    """The most probable characters, as many as maximise expected intersection over expected union."""
    ordered = np.sort(probs)[::-1]
    caught = np.cumsum(ordered)
    expected = caught / (np.arange(1, len(ordered) + 1) + caught[-1] - caught)
    return np.asarray((probs >= ordered[expected.argmax()]) & (probs > 0))


def _likeliest_words(
    answer: str, words: Sequence[Range], probs: Floats, risk: float | None, settings: Settings
) -> tuple[list[SoftLabel], list[SoftLabel]]:
    """The spans, each with its mean probability, and the soft labels."""
    # People mark whole words, so the pieces of a word share their mean.
    for start, end in words:
        probs[start:end] = probs[start:end].sum() / (end - start)
    probs = _bridge(probs, to_mask((match.span() for match in _GAP.finditer(answer)), len(answer)))
    # Expected IoU always picks something, so whether to mark anything is decided apart.
    suspect = probs.max() >= settings.faint if risk is None else risk >= settings.gate
    flagged = best_expected_iou(probs) & suspect
    found = [_label(start, end, probs[start:end]) for start, end in to_ranges(flagged)]
    return found, to_soft_labels(np.where(flagged | (probs >= settings.faint), probs, 0).round(4))


def _runs(tokens: Tokens, per_token: Floats) -> list[SoftLabel]:
    """Cantharellus's spans: runs of tokens at or above 0.5, each with the mean of its tokens."""
    ranges = to_ranges(_bridge(tokens.spread(per_token), tokens.owner < 0) >= 0.5)
    return [_label(start, end, per_token[np.setdiff1d(tokens.owner[start:end], -1)]) for start, end in ranges]


def _label(start: int, end: int, probs: Floats) -> SoftLabel:
    return {"start": start, "end": end, "prob": round(float(probs.sum()) / len(probs), 4)}


def _bridge(probs: Floats, gaps: Mask) -> Floats:
    """A gap takes the lower score of its two neighbours, and 0 at either end of the text."""
    positions = np.arange(len(probs))
    left = np.maximum.accumulate(np.where(gaps, -1, positions))
    right = np.minimum.accumulate(np.where(gaps, len(probs), positions)[::-1])[::-1]
    padded = np.append(probs, 0.0)
    return np.asarray(np.minimum(padded[left], padded[right]))


def _span(answer: str, words: Sequence[Range], encoded: Encoded, label: SoftLabel) -> Span:
    start, end = label["start"], label["end"]
    passage = None
    if encoded.matches:
        at = bisect_right(encoded.matches, start, key=lambda match: match[0][0])
        (opening, _), match = encoded.matches[max(at - 1, 0)]
        before, first, stop = (bisect_left(words, (max(edge, opening),)) for edge in (opening, start, end))
        passage = match.passage_for(first - before, stop - before)
    return Span(start, end, label["prob"], answer[start:end], passage.text if passage else None)
