"""Run a detector over labelled records, in each way that it can be used, and score it."""

import random
from collections.abc import Iterable, Sequence
from typing import Any

from scipy.stats import binomtest
from tqdm.auto import tqdm

from halluspan import Detection, Detector
from halluspan.metrics import Labels, Scores, score
from halluspan.records import Record
from halluspan.spans import SoftLabel, hard_from_soft, to_mask

from .recipe import View
from .views import show


def predict(detector: Detector, records: Sequence[Record], title: str) -> list[Detection]:
    return list(tqdm(detector.stream(records), title, len(records), leave=False, unit="answer", disable=None))


def shown(records: Sequence[Record], view: View) -> list[Record]:
    rng = random.Random(0)
    return [show(record, view, records, rng) for record in records]


def score_view(detector: Detector, records: Sequence[Record], view: View) -> Scores:
    found = predict(detector, shown(records, view), f"scoring ({view})")
    return score(records, ((one.hard_labels, one.soft_labels) for one in found))


def reads_evidence(detector: Detector, records: Iterable[Record]) -> bool:
    return detector.settings.marks == "evidence" and any(record.evidence for record in records)


def pipeline_labels(model: Any, tokenizer: Any, records: Sequence[Record]) -> list[Labels]:
    """Whatever the stock `token-classification` pipeline marks in the answers alone."""
    from transformers import pipeline

    stock = pipeline(
        "token-classification", model, tokenizer=tokenizer, device=model.device, aggregation_strategy="simple"
    )
    labels: list[Labels] = []
    for record in tqdm(records, "scoring (stock pipeline)", leave=False, unit="answer", disable=None):
        groups: list[Any] = stock(record.answer) if record.answer.strip() else []
        soft: list[SoftLabel] = [
            {"start": g["start"], "end": g["end"], "prob": float(g["score"])} for g in groups
        ]
        labels.append((hard_from_soft(({**label, "prob": 1.0} for label in soft), len(record.answer)), soft))
    return labels


def rate(hits: Sequence[bool]) -> dict[str, Any]:
    """The share of hits, with its 95 % Wilson interval."""
    if not hits:
        return {"share": None, "interval": None, "answers": 0}
    interval = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return {
        "share": sum(hits) / len(hits),
        "interval": [float(end) for end in interval],
        "answers": len(hits),
    }


def alarms(detector: Detector, records: Sequence[Record], view: View = "evidence") -> dict[str, Any]:
    """How often right answers are flagged, and how often a flagged span touches a wrong answer's error."""
    outcomes: dict[str, list[bool]] = {"right_flagged": [], "wrong_caught": []}
    squared_errors = []
    for record, found in zip(records, predict(detector, shown(records, view), "false alarms"), strict=True):
        if record.hard_labels:
            wrong, marked = (to_mask(one.hard_labels, len(record.answer)) for one in (record, found))
            outcomes["wrong_caught"].append(bool((wrong & marked).any()))
        else:
            outcomes["right_flagged"].append(bool(found.spans))
        if found.risk is not None:
            squared_errors.append((found.risk - bool(record.hard_labels)) ** 2)
    rates = {name: rate(hits) for name, hits in outcomes.items()}
    return {**rates, "brier": sum(squared_errors) / len(squared_errors) if squared_errors else None}
