"""A stage's whole run as one list of labelled windows, in the order in which they are learnt.

The order depends on the seed alone, so a resumed run, or one over several processes, sees the same batches.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from halluspan.detection.encoding import Encoded, Encoder, Window
from halluspan.detection.runtime import padded_length
from halluspan.records import Record
from halluspan.spans import Floats, to_mask, to_probs

from .data import Part, StageData
from .recipe import Tuning, View
from .views import RANDOM_VIEWS, show

# Windows are sorted by length within this many batches, so that epochs still differ.
BATCHES_PER_POOL = 50
# The weight of "is anything here wrong?", against 1 for an answer's tokens together.
RISK_WEIGHT = 0.3


@dataclass(frozen=True)
class Example:
    window: Window
    # For each position of the window.
    targets: Floats
    weights: Floats


@dataclass(frozen=True)
class Plan:
    examples: list[Example]
    answers: int


def plan_stage(data: StageData, encoder: Encoder, tuning: Tuning, seed: int) -> Plan:
    rng = random.Random(seed)
    drawn = [_draw(part, data.stage.epochs, rng) for part in data.parts]
    labelled: dict[tuple[int, View], list[Example]] = {}
    examples: list[Example] = []
    answers = 0
    for epoch in range(data.stage.epochs):
        pool = []
        for part, epochs in zip(data.parts, drawn, strict=True):
            for record in epochs[epoch]:
                (view,) = rng.choices(list(part.source.views), list(part.source.views.values()))
                key = id(record), view
                if key not in labelled or view in RANDOM_VIEWS:
                    shown = show(record, view, part.records, rng)
                    encoded = encoder.encode(shown.question, shown.answer, shown.evidence)
                    labelled[key] = _label(shown, encoded, tuning)
                pool += labelled[key]
                answers += 1
        examples += [example for batch in _batches(pool, tuning, rng) for example in batch]
    return Plan(examples, answers)


def _draw(part: Part, epochs: int, rng: random.Random) -> list[list[Record]]:
    """Each epoch's rows. No row is seen again before all have been seen."""
    count = max(1, round(len(part.records) * part.source.repeat)) if part.records else 0
    order: list[Record] = []
    while len(order) < count * epochs:
        order += rng.sample(part.records, len(part.records))
    return [order[epoch * count : (epoch + 1) * count] for epoch in range(epochs)]


def _label(record: Record, encoded: Encoded, tuning: Tuning) -> list[Example]:
    length, tokens = len(record.answer), encoded.tokens
    hard = tokens.mean(to_mask(record.hard_labels, length).astype(float))
    sizes = tokens.sizes()
    if tuning.loss == "tokens":
        targets, weights = (hard == 1).astype(float), (sizes > 0).astype(float)
    else:
        targets = (hard + tokens.mean(to_probs(record.soft_labels, length))) / 2
        weights = sizes / max(sizes.sum(), 1)
    examples = []
    for window in encoded.windows[: 1 if tuning.truncate else None]:
        example = Example(window, np.zeros(len(window.ids)), np.zeros(len(window.ids)))
        example.targets[window.kept], example.weights[window.kept] = (
            targets[window.covers],
            weights[window.covers],
        )
        if encoded.grounded:
            example.targets[0], example.weights[0] = (
                hard[window.covers].any(),
                RISK_WEIGHT / len(encoded.windows),
            )
        examples.append(example)
    return examples


def _batches(pool: list[Example], tuning: Tuning, rng: random.Random) -> Iterator[list[Example]]:
    size = tuning.batch_size
    rng.shuffle(pool)
    # Weightless copies fill the last batch, so that every process always has its share.
    if pool:
        shortest = min(pool, key=lambda example: len(example.targets))
        pool = pool + [replace(shortest, weights=shortest.weights * 0)] * (-len(pool) % size)
    if tuning.batches == "by_length":
        step = size * BATCHES_PER_POOL
        parts = (sorted(pool[i : i + step], key=lambda e: len(e.targets)) for i in range(0, len(pool), step))
        pool = [example for part in parts for example in part]
    batches = [pool[i : i + size] for i in range(0, len(pool), size)]
    rng.shuffle(batches)
    for batch in batches:
        if tuning.loss == "tokens":
            # The learner divides by the batch size; this makes that the mean over the batch's tokens.
            scale = size / max(sum(example.weights.sum() for example in batch), 1)
            batch = [replace(example, weights=example.weights * scale) for example in batch]
        yield batch


@dataclass(frozen=True)
class Collator:
    encoder: Encoder
    tuning: Tuning

    def __call__(self, examples: list[Any]) -> dict[str, torch.Tensor]:
        limit = self.encoder.settings.max_length
        longest = max(len(example.targets) for example in examples)
        length = limit if self.tuning.batches == "padded" else padded_length(longest, limit)
        batch = {
            k: torch.from_numpy(v) for k, v in self.encoder.pad([e.window for e in examples], length).items()
        }
        for name in ("targets", "weights"):
            rows = [
                np.pad(getattr(example, name), (0, length - len(example.targets))) for example in examples
            ]
            batch[name] = torch.from_numpy(np.stack(rows)).float()
        return batch
