"""Fit `risk` to held-out right and wrong answers (Platt scaling)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from halluspan import Detector
from halluspan.detection.decoding import Scored
from halluspan.detection.passes import score
from halluspan.detection.settings import Settings
from halluspan.errors import HalluspanError
from halluspan.records import Record

MIN_SLOPE = 0.05


def calibrate(detector: Detector, records: Sequence[Record], false_alarms: float = 1) -> Settings:
    """The detector's settings, calibrated, and with a gate that flags at most that share of right answers."""
    settings, records = detector.settings, [record for record in records if record.answer.strip()]
    wrong = [bool(record.hard_labels) for record in records]
    if all(wrong) or not any(wrong):
        raise HalluspanError("the recipe's calibration rows need both right and wrong answers")
    everything = replace(settings, reader=settings.reader and replace(settings.reader, sure=1, sure_share=1))
    twice = list(score(records, detector.network, lambda: detector.reader, everything))
    scored = [replace(one, second=None) for one in twice]
    settings = replace(settings, calibration=_line(scored, wrong))
    if reader := settings.reader:
        # The second line is used only on doubtful answers, so it is fitted to those.
        doubtful = (n for n, one in enumerate(scored) if one.doubtful(settings))
        if not (read := [n for n in doubtful if twice[n].second is not None]):
            raise HalluspanError(f"{reader.model} read none of the recipe's calibration rows")
        for n in read:
            scored[n] = twice[n]
        line = _line([scored[n] for n in read], [wrong[n] for n in read])
        settings = replace(settings, reader=replace(reader, calibration=line))
    right = sorted(one.risk(settings) or 0 for one, bad in zip(scored, wrong, strict=True) if not bad)
    passed = right[: len(right) - int(false_alarms * len(right))]
    return replace(settings, gate=max(settings.gate, round(max(passed, default=0) + 1e-4, 4)))


def _line(scored: Sequence[Scored], labels: Sequence[bool]) -> tuple[Any, ...]:
    """A slope for each sign of an error, then the offset."""
    signs, wrong = np.array([[*one.signs(), 1] for one in scored]), np.array(labels)
    # Platt's softened targets keep the fit finite when the two kinds separate.
    targets = np.where(wrong, (wrong.sum() + 1) / (wrong.sum() + 2), 1 / ((~wrong).sum() + 2))

    def loss(line: Sequence[float]) -> float:
        odds = signs @ line
        return float(np.mean(np.logaddexp(0, odds) - targets * odds))

    slopes = signs.shape[1] - 1
    fitted = minimize(loss, [1.0] * slopes + [0.0], bounds=[(MIN_SLOPE, None)] * slopes + [(None, None)])
    return tuple(fitted.x.round(4).tolist())
