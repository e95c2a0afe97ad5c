"""A whole run of a recipe: gather, train each stage, evaluate, save."""

import hashlib
import os
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from halluspan import Detector
from halluspan.detection.adapters import save_adapter
from halluspan.detection.backbones import save_model
from halluspan.detection.locating import DESCRIPTION
from halluspan.detection.settings import CONFIG_KEY
from halluspan.errors import HalluspanError
from halluspan.files.atomic import check_replaceable, new_folder, write_json
from halluspan.layout import RESULTS_FILE
from halluspan.machine import describe_machine, peak_memory_gb
from halluspan.reporting import results_text

from .calibration import calibrate
from .data import Data, Part, StageData, gather
from .evaluation import score_view
from .learner import Learner
from .reader import fit_reader
from .recipe import Recipe
from .results import main_scores, make_results, public
from .sources import Origins, describe
from .trainer import is_first_process, train_stage


def train(recipe: Recipe, name: str, origins: Origins, out: Path, adapter: Path | None = None) -> None:
    check_replaceable(out, RESULTS_FILE)
    if adapter is not None:
        check_replaceable(adapter, DESCRIPTION)
        if not recipe.tuning.lora_rank:
            raise HalluspanError("--adapter needs a recipe with tuning.lora_rank above 0")
    if recipe.reader and not recipe.calibration:
        raise HalluspanError("a recipe with a reader needs `calibration` rows, on which to weigh its reading")
    data = gather(recipe, origins)
    checkpoints = out.resolve().with_name(f"{out.resolve().name}.checkpoints") / _fingerprint(recipe, data)
    learner = Learner(recipe)
    stages = []
    for number, stage in enumerate(data.stages, 1):
        if is_first_process():
            print(f"Stage {number} of {len(data.stages)}, {stage.stage.name}: {_describe_parts(stage)}")
        report: dict[str, Any] = {"name": stage.stage.name, "sources": count_parts(stage.parts)}
        report |= train_stage(learner, stage, checkpoints / f"stage-{number}")
        stages.append(report)
        if is_first_process() and stage.stage.evaluate and stage is not data.stages[-1]:
            detector = learner.detector()
            scores = main_scores(detector, data.evaluation)
            report |= _held_out(detector, stage) | {"scores": {k: v.summary() for k, v in scores.items()}}
            print(f"Mean IoU after this stage: {next(iter(report['scores'].values()))['mean']['iou']:.3f}")
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
    if not is_first_process():
        return

    detector = learner.detector()
    results = finish(detector, recipe, data, origins)
    stages[-1] |= _held_out(detector, data.stages[-1])
    settings = detector.settings
    del detector

    model, tokenizer = learner.export()
    setattr(model.config, CONFIG_KEY, settings.to_config())
    results["model"] = name
    results["training"] = {
        "recipe": public(recipe.model_dump(mode="json")),
        "stages": stages,
        "reader": count_parts(data.reader),
        "processes": int(os.environ.get("WORLD_SIZE", "1")),
        "peak_memory_gb": peak_memory_gb(),
        "machine": describe_machine(),
    }
    with new_folder(out, RESULTS_FILE) as folder:
        save_model(model, tokenizer, folder)
        write_json(folder / RESULTS_FILE, results)
    if adapter is not None:
        with new_folder(adapter, DESCRIPTION) as folder:
            save_adapter(folder, learner.learnt(), recipe.backbone, recipe.revision, recipe.layers, settings)
            write_json(folder / RESULTS_FILE, results)
    shutil.rmtree(checkpoints)
    # The parent stays if it holds the checkpoints of another recipe's unfinished run.
    with suppress(OSError):
        checkpoints.parent.rmdir()
    print(f"{results_text(results)}\nSaved the model and {RESULTS_FILE} in {out}")


def finish(detector: Detector, recipe: Recipe, data: Data, origins: Origins) -> dict[str, Any]:
    """Give a trained detector its reader and its calibration, and return its results."""
    if recipe.reader:
        reader = fit_reader(recipe.reader, data.reader, detector.encoder, recipe.seed)
        detector.settings = replace(detector.settings, reader=reader)
    if data.calibration:
        detector.settings = calibrate(detector, data.calibration, recipe.false_alarms)
    scores = main_scores(detector, data.evaluation)
    results = make_results(detector, scores, data.evaluation, recipe.evaluation, origins, recipe.also)
    results["data"]["left_out"] = data.left_out
    return results


def _held_out(detector: Detector, stage: StageData) -> dict[str, Any]:
    return (
        {"holdout": score_view(detector, stage.held_out, "evidence").summary()["mean"]}
        if stage.held_out
        else {}
    )


def _fingerprint(recipe: Recipe, data: Data) -> str:
    """Names a run's checkpoints, so that a changed recipe or changed data never resumes from them."""
    digest = hashlib.sha256(recipe.model_dump_json().encode())
    for record in (record for stage in data.stages for part in stage.parts for record in part.records):
        digest.update(ascii(record).encode())
    return digest.hexdigest()[:12]


def count_parts(parts: list[Part]) -> list[dict[str, Any]]:
    return [
        {"name": describe(part.source), "rows": len(part.records), "dropped_as_leaks": part.dropped}
        for part in parts
    ]


def _describe_parts(stage: StageData) -> str:
    rows = ", ".join(f"{len(part.records):,} rows of {describe(part.source)}" for part in stage.parts)
    dropped = sum(part.dropped for part in stage.parts)
    return f"{rows}. Dropped {dropped:,} that share a question or answer with the held-out rows."
