"""Gather a recipe's rows, keeping what is trained on apart from what is scored."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from halluspan.errors import HalluspanError
from halluspan.records import Record, text_key

from .recipe import Recipe, Source, Stage
from .sources import Origins, describe, read_source

# Answers as short as "Yes." or "In 1990." recur by chance, so only longer ones show a leak.
LEAKING_WORDS = 4
# These configs' answers are test answers.
REWRITE_CONFIGS = ("rewrites", "aligned")


@dataclass(frozen=True)
class Part:
    source: Source
    records: list[Record]
    dropped: int


@dataclass(frozen=True)
class StageData:
    stage: Stage
    parts: list[Part]
    held_out: list[Record]


@dataclass(frozen=True)
class Data:
    stages: list[StageData]
    reader: list[Part]
    calibration: list[Record]
    evaluation: list[Record]
    # Evaluation rows that are not scored, because the recipe trains on their rewrites.
    left_out: list[str]


class Guard:
    """Tells whether a record shares its question or its answer with any of the given ones."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._keys = {key for record in records for key in self._keys_of(record)}

    @staticmethod
    def _keys_of(record: Record) -> set[tuple[str, str]]:
        question, answer = text_key(record.question), text_key(record.answer)
        keys = {("question", question)} if question else set()
        return keys | {("answer", answer)} if not question or answer.count(" ") + 1 >= LEAKING_WORDS else keys

    def catches(self, record: Record) -> bool:
        return not self._keys.isdisjoint(self._keys_of(record))


def gather(recipe: Recipe, origins: Origins) -> Data:
    # The reader learns too, so its rows are guarded as a stage's are.
    learning = [
        *recipe.stages,
        *([Stage(name="reader", sources=recipe.reader.sources)] if recipe.reader else []),
    ]
    read = [[(source, read_source(source, origins)) for source in stage.sources] for stage in learning]
    evaluation = read_source(recipe.evaluation, origins)
    calibration = [record for source in recipe.calibration for record in read_source(source, origins)]

    by_fold = Guard(r for stage in read for source, records in stage if _by_fold(source) for r in records)
    left_out = [record.id for record in evaluation if by_fold.catches(record)]
    evaluation = [record for record in evaluation if not by_fold.catches(record)]
    if not evaluation:
        raise HalluspanError("the recipe trains on rewrites of every evaluation row; name fewer folds")

    guard = Guard([*(evaluation if recipe.leak_guard else []), *calibration])
    stages = [_stage(stage, parts, guard, recipe.seed) for stage, parts in zip(learning, read, strict=True)]
    reader = stages.pop().parts if recipe.reader else []
    return Data(stages, reader, calibration, evaluation, left_out)


def _by_fold(source: Source) -> bool:
    return source.kind == "dataset" and source.config in REWRITE_CONFIGS and source.folds is not None


def _stage(stage: Stage, read: Sequence[tuple[Source, list[Record]]], guard: Guard, seed: int) -> StageData:
    parts, held_out = [], []
    for source, records in read:
        kept = [record for record in records if not guard.catches(record)]
        dropped = len(records) - len(kept)
        if source.teacher:
            kept = _taught(kept, source.teacher)
        # By question, so that a right answer and its wrong twin fall on one side.
        questions = sorted({record.question or record.answer for record in kept})
        held = set(random.Random(seed).sample(questions, round(stage.holdout * len(questions))))
        held_out += [record for record in kept if (record.question or record.answer) in held]
        parts.append(Part(source, [r for r in kept if (r.question or r.answer) not in held], dropped))
    if not any(part.records for part in parts):
        names = ", ".join(describe(part.source) for part in parts)
        raise HalluspanError(
            f"stage {stage.name}: every row of {names} is also an evaluation row. "
            "To train on rewrites, give the source `folds`; those items are then left out of scoring."
        )
    return StageData(stage, parts, held_out)


def _taught(records: Sequence[Record], teacher: str) -> list[Record]:
    from halluspan import Detector

    from .evaluation import predict

    found = predict(Detector.from_pretrained(teacher), records, f"labels from {teacher}")
    return [
        replace(record, hard_labels=one.hard_labels, soft_labels=one.soft_labels)
        for record, one in zip(records, found, strict=True)
    ]
