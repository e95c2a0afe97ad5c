"""A recipe: a backbone, how it reads and learns, and a list of stages, each a mix of sources."""

import tomllib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from halluspan.detection.settings import Settings
from halluspan.errors import HalluspanError

RECIPES = Path(__file__).with_name("recipes")

# How an answer is shown in one epoch: with its evidence, with that evidence among unrelated texts,
# with unrelated texts only, with scraps of its evidence, with its question only, or alone.
View = Literal["evidence", "noisy", "off_topic", "snippets", "question", "answer"]
# Further measurements, each of which takes another pass over some data.
Extra = Literal["noisy", "off_topic", "snippets", "pipeline", "wikipedia", "defacto"]
Kind = Literal[
    "dataset", "file", "written", "pairs", "cantharellus", "psiloqa", "ragtruth", "defacto", "bluetoad"
]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Source(_Strict):
    kind: Kind = "dataset"
    config: str = "mushroom"
    split: str | None = None
    # The file of a `file` source; for a Hub source, a folder or another repository to read in its place.
    path: str | None = None
    languages: list[str] | None = None
    folds: list[int] | None = None
    # Keep only the answers that have a span.
    only_wrong: bool = False
    # At most this many rows, drawn once by the seed.
    limit: PositiveInt | None = None
    # How many times a row is seen per epoch. Below 1, each epoch sees a different part.
    repeat: PositiveFloat = 1
    views: dict[View, PositiveFloat] = Field(default={"evidence": 1}, min_length=1)
    # A detector whose predictions replace the rows' labels.
    teacher: str | None = None


class Stage(_Strict):
    name: str
    sources: list[Source] = Field(min_length=1)
    epochs: PositiveInt = 1
    # The share of rows kept out of training and scored after the stage.
    holdout: float = Field(default=0, ge=0, lt=1)
    # This stage's learning rate, as a multiple of the recipe's.
    pace: PositiveFloat = 1
    # Whether to score the model after this stage. After the last one it always is.
    evaluate: bool = True


class Tuning(_Strict):
    # 0 tunes the weights themselves.
    lora_rank: int = Field(default=16, ge=0)
    learning_rate: PositiveFloat = 4e-4
    weight_decay: NonNegativeFloat = 0.01
    warmup: float = Field(default=0.06, ge=0, lt=1)
    # Windows per step, over all processes.
    batch_size: PositiveInt = 4
    # "blend": soft and hard labels, by characters, each answer counting once.
    # "tokens": Cantharellus's 0/1 label for tokens inside a span, each token counting once.
    loss: Literal["blend", "tokens"] = "blend"
    # "by_length" groups windows of like length; "padded" shuffles them and pads to `max_length`.
    batches: Literal["by_length", "padded"] = "by_length"
    # Learn from each answer's first window only.
    truncate: bool = False
    precision: Literal["auto", "fp32"] = "auto"
    # Keep the backbone's dropout. On a CPU it takes a fifth of the time.
    dropout: bool = False
    freeze_embeddings: bool = True
    compile: bool = False
    gradient_checkpointing: bool = False
    checkpoint_steps: PositiveInt = 200


class Reading(_Strict):
    """The second reading: an encoder tuned for entailment, and the rows to which its head is fitted."""

    model: str
    revision: str | None = None
    layers: PositiveInt | None = None
    # An answer is read again unless its risk, or the share of it that is expected to be wrong, is higher.
    sure: float = Field(default=0.92, ge=0, le=1)
    sure_share: float = Field(default=1, ge=0, le=1)
    # Log-odds taken off, times the share of words that the evidence has only outside the passages read.
    allowance: NonNegativeFloat = 6
    sources: list[Source] = Field(min_length=1)


class Recipe(_Strict):
    description: str = ""
    backbone: str
    revision: str | None = None
    # Keep only this many of the backbone's layers, from the bottom.
    layers: PositiveInt | None = None
    seed: int = Field(default=0, ge=0)
    # Without this table: the backbone's own settings if it is already a detector, else the defaults.
    model: Settings | None = None
    tuning: Tuning = Tuning()
    stages: list[Stage] = Field(min_length=1)
    # Without this table: the backbone's own reader, if it is a detector that has one. `false`: none.
    reader: Reading | Literal[False] | None = None
    # Rows kept out of training, on which `risk` is calibrated.
    calibration: list[Source] = []
    # The gate is raised until at most this share of the right calibration answers is flagged.
    false_alarms: float = Field(default=1, ge=0, le=1)
    evaluation: Source = Source(split="test")
    also: list[Extra] = []
    # Drop training rows whose question or answer is among the evaluation rows.
    leak_guard: bool = True


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


def read_recipe(name: str, overrides: Sequence[str] = ()) -> Recipe:
    """A shipped recipe or a TOML file, changed by `dotted.key=value` overrides."""
    fields = _read(name, Path(), ())
    _unpin(fields, [override.partition("=")[0].strip() for override in overrides])
    for override in overrides:
        _override(fields, override)
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        raise HalluspanError(
            f"recipe {name}: {'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        ) from None


def _read(name: str, near: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    path = (RECIPES / f"{name}.toml" if name in recipe_names() else near / name).resolve()
    if not path.is_file():
        raise HalluspanError(f"no recipe {name}; name a TOML file or one of {', '.join(recipe_names())}")
    if path in children:
        raise HalluspanError(f"recipe {name} extends itself")
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise HalluspanError(f"recipe {name}: {error}") from None
    _anchor(fields, path.parent)
    merged = _read(str(fields.pop("extends")), path.parent, (*children, path)) if "extends" in fields else {}
    reader = fields.get("reader")
    _unpin(merged, [*fields, *(f"reader.{key}" for key in reader)] if isinstance(reader, dict) else fields)
    for key, value in fields.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = {**merged[key], **value} if both_tables else value
    return merged


def _unpin(fields: dict[str, Any], changing: Collection[str]) -> None:
    """A revision and a depth belong to the model that they were written for."""
    for key, table in (("backbone", fields), ("reader.model", fields.get("reader"))):
        if key in changing and isinstance(table, dict):
            table.pop("revision", None)
            table.pop("layers", None)


def _anchor(value: object, folder: Path) -> None:
    """A `path` that exists beside the recipe means that file, wherever the command is run."""
    if isinstance(value, dict) and isinstance(path := value.get("path"), str) and (folder / path).exists():
        value["path"] = str(folder / path)
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _anchor(child, folder)


def _override(fields: dict[str, Any], override: str) -> None:
    try:
        key, text = override.split("=", 1)
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        *parents, last = key.strip().split(".")
        table: Any = fields
        for part in parents:
            table = table[int(part)] if isinstance(table, list) else table.setdefault(part, {})
        table[int(last) if isinstance(table, list) else last] = value
    except (ValueError, IndexError, TypeError, AttributeError):
        raise HalluspanError(
            f"--set {override}: expected a key of the recipe, as in stages.0.epochs=3"
        ) from None
