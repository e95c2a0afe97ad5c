"""Fit `risk` to held-out right and wrong answers (Platt scaling)."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from halluspan import Detector
from halluspan.detection.decoding import answer_logit
from halluspan.errors import HalluspanError
from halluspan.records import Record


def calibrate(detector: Detector, records: Sequence[Record]) -> tuple[float, float]:
    """The slope and offset that turn the answer-level logit into a probability."""
    records = [record for record in records if record.answer.strip()]
    wrong = np.array([bool(record.hard_labels) for record in records])
    if wrong.all() or not wrong.any():
        raise HalluspanError("the recipe's calibration rows need both right and wrong answers")
    logits = np.array([answer_logit(found) for _, _, found in detector.logits(records)])
    # Platt's softened targets keep the fit finite when the two kinds separate.
    targets = np.where(wrong, (wrong.sum() + 1) / (wrong.sum() + 2), 1 / ((~wrong).sum() + 2))

    def loss(line: Sequence[float]) -> float:
        odds = line[0] * logits + line[1]
        return float(np.mean(np.logaddexp(0, odds) - targets * odds))

    slope, offset = minimize(loss, [1.0, 0.0], bounds=[(0.05, None), (None, None)]).x
    return round(float(slope), 4), round(float(offset), 4)
