"""The dataset card, from `build.json` and the Parquet files themselves."""

import json
import tomllib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from huggingface_hub import DatasetCard
from yaml import YAMLError

from halluspan.errors import HalluspanError
from halluspan.files.tables import open_text
from halluspan.layout import CARD
from halluspan.reporting import table

from .manifest import licences
from .rendering import TAGS, render

DESCRIPTIONS = tomllib.loads(Path(__file__).with_name("dataset.toml").read_text(encoding="utf-8"))
HUB_LICENCES = ("apache-2.0", "cc-by-4.0", "cc-by-sa-4.0", "mit")
SIZES = {1_000: "n<1K", 10_000: "1K<n<10K", 100_000: "10K<n<100K", 1_000_000: "100K<n<1M"}
# An example should be a sentence or so.
EXAMPLE_CHARS = 80


def dataset_card(folder: Path, build: Mapping[str, Any], parts: Collection[str]) -> str:
    """Add to the metadata that `build` wrote, whose `configs` are what `load_dataset` reads."""
    try:
        with open_text(folder / CARD) as card:
            data = DatasetCard(card.read()).data
        paths = {
            config["config_name"]: [path for split in config["data_files"] for path in split["path"]]
            for config in data["configs"]
            if not config["config_name"].startswith("mushroom_")
        }
    except (FileNotFoundError, KeyError, TypeError, ValueError, YAMLError):
        raise HalluspanError(
            f"{folder / CARD} has no readable `configs`; `halluspan build` writes them"
        ) from None
    tables = {name: pq.read_table([folder / path for path in files]) for name, files in paths.items()}
    rows = sum(map(len, tables.values()))
    data["license"] = sorted({_hub_licence(source["licence"]) for source in licences(build)})
    data["multilinguality"] = "multilingual" if len(build["languages"]) > 1 else "monolingual"
    data["size_categories"] = [size for limit, size in SIZES.items() if rows < limit][:1]
    data["task_categories"] = ["token-classification", "text-generation"]
    data["tags"] = TAGS
    if build["sample"]:
        data["annotations_creators"] = data["language_creators"] = ["machine-generated"]

    answers = tables["mushroom"].drop_columns(["model_output_tokens", "model_output_logits"]).to_pylist()
    labelled = [row for row in answers if row["hard_labels"] is not None]
    splits = list(build["configs"]["mushroom"]["splits"])
    return render(
        "dataset",
        data,
        title=data["pretty_name"],
        build=build,
        parts=parts,
        configs=table([["config", "a row is", "rows"], *_configs(build, tables)]),
        languages=table([["language", *splits], *_languages(build, splits)]),
        columns={name: _columns(name, one.schema) for name, one in tables.items()},
        split="test" if "test" in splits else splits[0],
        parquet=paths["mushroom"][0],
        example=_example(labelled, "model_output_text", "hard_labels", ("model_input", "soft_labels")),
        rewrite=_example(
            tables["rewrites"].to_pylist() if "rewrites" in tables else [],
            "original_answer",
            "deletions",
            ("modified_answer", "insertions"),
        ),
        wrong_share=sum(bool(row["hard_labels"]) for row in labelled) / max(len(labelled), 1),
        unaligned=sum(row["logits_aligned"] is False for row in answers),
        rewrite_languages=build["configs"].get("aligned", {}).get("languages", []),
    )


def _hub_licence(text: str) -> str:
    """The Hub takes only its own identifiers. The card's text gives each licence in full."""
    first = text.lower().replace(";", ",").partition(",")[0]
    return first if first in HUB_LICENCES else "unknown"


def _configs(build: Mapping[str, Any], names: Collection[str]) -> Iterator[list[str]]:
    for name in names:
        sizes = ", ".join(f"{count:,} `{split}`" for split, count in build["configs"][name]["splits"].items())
        yield [f"`{name}`", DESCRIPTIONS["configs"].get(name, ""), sizes]


def _languages(build: Mapping[str, Any], splits: list[str]) -> Iterator[list[object]]:
    for name, config in build["configs"].items():
        if name.startswith("mushroom_"):
            yield [f"`{name}`", *(config["splits"].get(split, "") for split in splits)]


def _columns(config: str, schema: pa.Schema) -> str:
    def meaning(name: str) -> str:
        if config == "aligned" and name.startswith("rewrite_"):
            return f"As `{name.removeprefix('rewrite_')}`, from the rewrites' deletions."
        return str(DESCRIPTIONS["columns"].get(name, ""))

    rows = [[f"`{field.name}`", _type(field.type), meaning(field.name)] for field in schema]
    return table([["column", "type", "meaning"], *rows])


def _type(kind: pa.DataType) -> str:
    if pa.types.is_list(kind):
        return f"list of {_type(kind.value_type)}"
    return "{" + ", ".join(field.name for field in kind) + "}" if pa.types.is_struct(kind) else str(kind)


def _example(
    rows: list[dict[str, Any]], text: str, spans: str, more: tuple[str, ...]
) -> dict[str, str] | None:
    """A short row with a span, in English if there is one. As JSON, its text cannot end a code block."""
    marked = [row for row in rows if row[spans]]
    if not marked:
        return None
    row = min(marked, key=lambda row: (row["lang"] != "en", abs(len(row[text]) - EXAMPLE_CHARS)))
    fields = (f' "{key}": {json.dumps(row[key], ensure_ascii=False)}' for key in ("id", text, spans, *more))
    covered = json.dumps([row[text][start:end] for start, end in row[spans]], ensure_ascii=False)
    return {"row": "{\n" + ",\n".join(fields) + "\n}", "covered": covered}
