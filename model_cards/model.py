"""The model card. Every figure and claim about a model comes from its results file."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from huggingface_hub import EvalResult, ModelCardData

from halluspan.detection.remote_code import TASK, bundle
from halluspan.reporting import (
    METRIC_TITLES,
    TITLES,
    ablation_table,
    alarms_table,
    data_title,
    languages_table,
    means_table,
    systems,
)
from halluspan.sample import NOTICE, read_sample

from .rendering import LICENCE, REPO, TAGS, plain, render
from .training import trained_on_sample, training_values

PIPELINE_TAG = "token-classification"
HEADLINES = ("evidence", "no_evidence")
WIDGET_LANGUAGES = ("en", "zh", "de")
# Configs whose `evidence` column is UCSC's.
_MUSHROOM = re.compile(r"(mushroom(?:_\w+)?|rewrites|aligned)(?: (\w+))?")


def model_card(results: Mapping[str, Any] | None, parts: Collection[str], onnx: bool = True) -> str:
    """`parts` are the repositories published together, which the card links to."""
    data = ModelCardData(
        library_name="transformers",
        pipeline_tag=PIPELINE_TAG,
        license=LICENCE,
        tags=TAGS,
        widget=[
            {"text": next(item.answer for item in read_sample() if item.lang == lang), "example_title": title}
            for lang in WIDGET_LANGUAGES
            for title in [f"{lang}, {NOTICE}"]
        ],
    )
    values: dict[str, Any] = {
        "parts": parts,
        "task": TASK,
        "libraries": bundle().libraries,
        "example": _example(),
    }
    values |= {"onnx": onnx, "runtime": (results or {}).get("runtime", {})}
    if results is None:
        return render("model", data, title="halluspan", scores=None, training=None, sample=False, **values)

    training = training_values(results) if "training" in results else None
    data.model_name = f"halluspan-{results['model']}"
    data.language = sorted(next(iter(results["scores"].values()))["languages"])
    data.metrics = list(METRIC_TITLES)
    data.eval_results = list(_eval_results(results, "dataset" in parts)) or None
    if training:
        data.base_model = training["hub_backbone"]
        # The Hub reads `datasets` as "trained on".
        ours = training["reads_dataset"] and trained_on_sample(results) == results["data"]["sample"]
        data.datasets = [REPO] if ours and "dataset" in parts else None
    return render(
        "model",
        data,
        title=data.model_name,
        scores=_score_values(results),
        training=training,
        sample=trained_on_sample(results),
        **values,
    )


def _example() -> dict[str, str]:
    """An item of the sample with an error in it, as Python literals."""
    item = next(
        one for one in read_sample() if one.lang == "en" and one.split == "test" and all(one.markings)
    )
    return {
        key: json.dumps(getattr(item, key), ensure_ascii=False) for key in ("question", "answer", "evidence")
    }


def _eval_results(results: Mapping[str, Any], published: bool) -> Iterator[EvalResult]:
    """The Hub's `model-index`: the mean, then each language. Other data has no id to be listed under."""
    if not (match := _MUSHROOM.fullmatch(results["data"]["name"])):
        return
    config, split = match.groups()
    title, kind = (NOTICE, "halluspan-sample") if results["data"]["sample"] else ("Mu-SHROOM", "mu-shroom")
    for setting in (name for name in HEADLINES if name in results["scores"]):
        summary = results["scores"][setting]
        entries = [(title, config, summary["mean"])]
        if config == "mushroom":
            entries += [
                (f"{title} ({lang})", f"{config}_{lang}", one) for lang, one in summary["languages"].items()
            ]
        for name, subset, entry in entries:
            for metric, metric_title in METRIC_TITLES.items():
                yield EvalResult(
                    task_type=PIPELINE_TAG,
                    dataset_type=REPO if published else kind,
                    dataset_name=name,
                    dataset_config=subset,
                    dataset_split=split,
                    metric_type=metric,
                    metric_name=f"{metric_title}, {TITLES[setting]}",
                    metric_value=round(entry[metric], 4),
                )


def _score_values(results: Mapping[str, Any]) -> dict[str, Any]:
    data, scores, summaries = results["data"], results["scores"], systems(results)
    return {
        "data": plain(data_title(results)),
        "sample": data["sample"],
        "settings": list(scores),
        "mushroom": bool(_MUSHROOM.fullmatch(data["name"])),
        "means": means_table(summaries),
        "languages": [languages_table(summaries, metric) for metric in METRIC_TITLES],
        "published": bool(results["leaderboard"]),
        "leads": list(_leads(results)),
        "left_out": len(data.get("left_out", ())),
        "oracle_languages": list(scores.get("wikipedia", {}).get("languages", ())),
        "alarms": alarms_table(results["false_alarms"]) if results["false_alarms"] else None,
        "alarm_sets": list(results["false_alarms"]),
        "ablation": ablation_table(results["ablation"]) if "ablation" in results else None,
        "speed": results.get("speed"),
    }


def _leads(results: Mapping[str, Any]) -> Iterator[str]:
    """We have no per-answer scores of the winner's, so our interval alone decides what is significant."""
    winners = [summary["mean"] for team, summary in results["leaderboard"].items() if "winner" in team]
    for theirs, setting in (
        (one, name) for one in winners for name in HEADLINES if name in results["scores"]
    ):
        ours = results["scores"][setting]["mean"]
        for metric, title in METRIC_TITLES.items():
            if ours[f"{metric}_interval"][0] > theirs[metric]:
                verdict = "a significant lead"
            else:
                verdict = "higher, but not significantly" if ours[metric] > theirs[metric] else "no lead"
            yield f"{title}, {TITLES[setting]}: {ours[metric]:.3f} against {theirs[metric]:.3f}, {verdict}."
