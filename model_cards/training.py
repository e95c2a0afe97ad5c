"""What a model card says about training: the recipe, and who wrote and labelled each source."""

import json
import re
from collections.abc import Mapping
from typing import Any

from halluspan.reporting import table
from halluspan.sample import NOTICE
from halluspan.sources.manifest import read_manifest

from .rendering import plain

KINDS = {
    "written": "Model-written right and wrong answers, with their evidence.",
    "pairs": "Rule-made: sentences of the evidence, as they are and with a fact changed.",
    "file": "A local file, of unstated origin.",
    "psiloqa": "PsiloQA, with its own labels.",
    "ragtruth": "RAGTruth, with its own labels.",
}
CONFIGS = {
    "mushroom": "LLMs' answers, labelled by Mu-SHROOM's human annotators.",
    "rewrites": "Deletions in the dataset's rewrites; its card says whose they are.",
    "aligned": "Deletions in the dataset's rewrites; its card says whose they are.",
    "factcheck": "ChatGPT's answers, corrected by Factcheck-Bench's human annotators.",
}


def trained_on_sample(results: Mapping[str, Any]) -> bool:
    """A model is scored on the dataset that it learnt from, unless `release` staged it and says otherwise."""
    return "training" in results and bool(results["training"].get("sample", results["data"]["sample"]))


def training_values(results: Mapping[str, Any]) -> dict[str, Any]:
    training, sample = results["training"], trained_on_sample(results)
    recipe = training["recipe"]
    rows = [
        [
            plain(stage["name"]),
            stage["epochs"],
            plain(count["name"]),
            f"{count['rows']:,}",
            _credit(one, sample),
        ]
        for stage, report in zip(recipe["stages"], training["stages"], strict=True)
        for one, count in zip(stage["sources"], report["sources"], strict=True)
    ]
    if recipe.get("reader"):
        rows += [
            ["reader's head", "", plain(count["name"]), f"{count['rows']:,}", _credit(one, sample)]
            for one, count in zip(recipe["reader"]["sources"], training["reader"], strict=True)
        ]
    seconds = [report.get("seconds") for report in training["stages"]]
    kinds = {source["kind"] for stage in recipe["stages"] for source in stage["sources"]}
    return {
        "recipe": recipe,
        "recipe_json": json.dumps(recipe, ensure_ascii=False),
        "hub_backbone": recipe["backbone"]
        if re.fullmatch(r"\w[\w.-]*/[\w.-]+", recipe["backbone"])
        else None,
        "reads_dataset": not kinds.isdisjoint({"dataset", "pairs"}),
        "sources": table([["stage", "epochs", "source", "rows", "what it is"], *rows]),
        # A resumed stage has no time of its own.
        "minutes": None if None in seconds else sum(seconds) / 60,
        "machine": training["machine"],
    }


def _credit(source: Mapping[str, Any], sample: bool) -> str:
    kind = source["kind"]
    if source["teacher"]:
        answers = f" Answers of the {NOTICE}." if sample and kind == "dataset" else ""
        return f"Model-labelled, by the detector {plain(source['teacher'])}.{answers}"
    if kind == "dataset":
        config = source["config"].partition("_")[0]
        return f"The {NOTICE}." if sample and config == "mushroom" else CONFIGS.get(config, "")
    if known := read_manifest().get(kind):
        return f"{known.credit} Licence: {known.licence}."
    return KINDS.get(kind, "")
