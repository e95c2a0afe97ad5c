"""One stage on transformers' Trainer, on one process or under torchrun, resuming where it was killed."""

import json
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from transformers import PrinterCallback, ProgressCallback, Trainer, TrainingArguments

from halluspan.detection.runtime import best_device
from halluspan.errors import HalluspanError

from .batches import Collator, plan_stage
from .data import StageData
from .learner import Learner


class _Bar(ProgressCallback):
    """Shows the loss in the progress bar, not as a line for every log."""

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **kwargs: Any) -> None:
        if self.training_bar is not None and "loss" in logs:
            self.training_bar.set_postfix(loss=f"{logs['loss']:.3f}")


def is_first_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


def train_stage(learner: Learner, data: StageData, checkpoints: Path | None = None) -> dict[str, Any]:
    """Train, and say how many answers were seen and, unless the stage was resumed, how fast."""
    started = time.perf_counter()
    recipe, tuning = learner.recipe, learner.recipe.tuning
    processes = int(os.environ.get("WORLD_SIZE", "1"))
    if tuning.batch_size % processes:
        raise HalluspanError(
            f"tuning.batch_size is {tuning.batch_size}; make it a multiple of the {processes} processes"
        )
    plan = plan_stage(data, learner.encoder, tuning, recipe.seed)
    if not plan.examples:
        raise HalluspanError(f"stage {data.stage.name}: every answer is empty")
    arguments = TrainingArguments(
        output_dir=str(checkpoints or tempfile.gettempdir()),
        # The plan already holds every epoch, in order.
        num_train_epochs=1,
        train_sampling_strategy="sequential",
        per_device_train_batch_size=tuning.batch_size // processes,
        learning_rate=tuning.learning_rate * data.stage.pace,
        weight_decay=tuning.weight_decay,
        warmup_steps=tuning.warmup,
        optim="adamw_torch_fused",
        # Without this, processes on a CPU would each train a model of their own.
        use_cpu=best_device() == "cpu",
        torch_compile=tuning.compile,
        ddp_find_unused_parameters=False,
        dataloader_pin_memory=best_device() == "cuda",
        remove_unused_columns=False,
        save_strategy="steps" if checkpoints else "no",
        save_steps=tuning.checkpoint_steps,
        # The newest may be the one that a kill cut short.
        save_total_limit=2,
        logging_steps=10,
        report_to="none",
        seed=recipe.seed,
    )
    resume, step = _last_checkpoint(checkpoints) if checkpoints else (None, 0)
    if resume is not None and step == len(plan.examples) // tuning.batch_size:
        learner.load_state_dict(load_file(resume / "model.safetensors"), strict=False)
    else:
        trainer = Trainer(learner, arguments, Collator(learner.encoder, tuning), plan.examples)
        for callback in (PrinterCallback, ProgressCallback):
            trainer.remove_callback(callback)
        trainer.add_callback(_Bar)
        trainer.train(resume_from_checkpoint=str(resume) if resume else None)
        if torch.distributed.is_initialized():
            torch.distributed.barrier()
    seconds = time.perf_counter() - started
    return {
        "answers_seen": plan.answers,
        "resumed_at_step": step or None,
        "seconds": None if step else round(seconds, 1),
    }


def _last_checkpoint(folder: Path) -> tuple[Path | None, int]:
    """The newest checkpoint that is whole: the Trainer writes its state file last."""
    whole: dict[int, Path] = {}
    for state in folder.glob("checkpoint-*/trainer_state.json"):
        try:
            whole[json.loads(state.read_bytes())["global_step"]] = state.parent
        except ValueError:
            continue
    step = max(whole, default=0)
    return whole.get(step), step
