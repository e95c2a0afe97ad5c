"""The results file: a detector's scores beside the baselines and the published ones."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from halluspan import Detector, __version__
from halluspan.layout import RESULTS_FORMAT
from halluspan.metrics import METRICS, Scores, score
from halluspan.records import Record
from halluspan.spans import soft_from_hard

from .evaluation import alarms, pipeline_labels, reads_evidence, score_view
from .recipe import Extra, Source
from .sources import DATA, Origins, describe, read_source, read_written

TEST_ANSWERS = 1902


def main_scores(detector: Detector, records: Sequence[Record]) -> dict[str, Scores]:
    """With evidence, if the detector reads it, and without. The first is the headline."""
    scores = (
        {"evidence": score_view(detector, records, "evidence")} if reads_evidence(detector, records) else {}
    )
    return {**scores, "no_evidence": score_view(detector, records, "question")}


def make_results(
    detector: Detector,
    scores: dict[str, Scores],
    records: Sequence[Record],
    source: Source,
    origins: Origins,
    also: Sequence[Extra] = (),
) -> dict[str, Any]:
    scores = dict(scores)
    results: dict[str, Any] = {
        "format": RESULTS_FORMAT,
        "halluspan": __version__,
        "data": {
            "name": describe(source),
            "sample": all(record.id.startswith("sample-") for record in records),
            "answers": len(records),
        },
        "false_alarms": {},
    }
    if detector.settings.marks == "evidence":
        check = list(read_written(DATA / "check.jsonl"))
        results["false_alarms"] = {
            "check_set": alarms(detector, check),
            "check_set_no_evidence": alarms(detector, check, "question"),
        }
    for extra in also:
        if extra == "pipeline":
            scores[extra] = score(records, pipeline_labels(*detector.network.weights(), records))
        elif extra == "defacto":
            results["false_alarms"][extra] = alarms(
                detector, read_source(Source(kind=extra, split="validation"), origins)
            )
        elif extra == "wikipedia":
            from .pages import reference_pages

            pages = reference_pages(source, origins)
            paged = [
                replace(record, evidence=(pages[record.id],)) for record in records if record.id in pages
            ]
            scores[extra] = score_view(detector, paged, "evidence")
        else:
            scores[extra] = score_view(detector, records, extra)
    whole = [[(0, len(record.answer))] if record.answer else [] for record in records]
    baselines = {
        "mark_all": score(records, ((hard, soft_from_hard(hard)) for hard in whole)),
        "mark_none": score(records, (([], []) for _ in records)),
    }
    # Published scores compare only with scores on the very same answers.
    official = len(records) == TEST_ANSWERS and all(record.id.startswith("tst-") for record in records)
    reader = detector.settings.reader
    return {
        **results,
        "runtime": {
            "precision": detector.network.precision,
            "reader": public(reader.model) if reader and detector.reader else None,
        },
        "scores": {name: one.summary() for name, one in scores.items()},
        "baselines": {name: one.summary() for name, one in baselines.items()},
        "leaderboard": leaderboard() if official else {},
    }


def public(value: Any) -> Any:
    """A results file gets published, so it names local files without their folders."""
    if isinstance(value, dict):
        return {key: public(item) for key, item in value.items()}
    if isinstance(value, list):
        return [public(item) for item in value]
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def published() -> dict[str, Any]:
    return tomllib.loads((DATA / "published.toml").read_text(encoding="utf-8"))


def leaderboard() -> dict[str, Any]:
    """Published scores in the shape of `Scores.summary`, without intervals."""
    return {
        team: {
            "mean": {metric: fmean(scores[metric].values()) for metric in METRICS},
            "languages": {
                lang: {metric: scores[metric][lang] for metric in METRICS} for lang in scores["iou"]
            },
        }
        for team, scores in published()["leaderboard"].items()
    }
