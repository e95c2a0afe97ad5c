"""Mu-SHROOM's files, UCSC's evidence and the sample, as rows of the `mushroom` configs."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from halluspan.errors import HalluspanError
from halluspan.files.tables import Row, read_rows
from halluspan.records import COLUMNS, fold_of, read_labelled, read_list, read_record
from halluspan.sample import NOTICE, read_sample
from halluspan.spans import hard_from_soft, to_soft_labels, vote

from .parquet import ANNOTATIONS, RANGES, SOFT_LABELS, Config, Shard

MUSHROOM = "mu-shroom"
# One answer, under the columns of `SCHEMA`.
Item = dict[str, Any]
Splits = dict[str, list[Item]]

# Upstream's folder for each split. Validation comes first, since unlabelled rows borrow from it.
FOLDERS = {"validation": "val", "test": "test_labeled", "train_unlabeled": "train"}
EVIDENCE_SOURCE = "UCSC (search-backed LLM, from the question alone)"
SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "lang": pa.string(),
        "model_input": pa.string(),
        "model_output_text": pa.string(),
        "model_id": pa.string(),
        "soft_labels": SOFT_LABELS,
        "hard_labels": RANGES,
        "annotations": ANNOTATIONS,
        "model_output_tokens": pa.list_(pa.string()),
        "model_output_logits": pa.list_(pa.float64()),
        "logits_aligned": pa.bool_(),
        "wikipedia_url": pa.string(),
        "evidence": pa.string(),
        "evidence_source": pa.string(),
        "fold": pa.int64(),
    }
)


def read_mushroom(files: Sequence[Path], contexts: Sequence[Path]) -> Splits:
    evidence = {path.name.removesuffix(".context.txt"): path.read_bytes().decode() for path in contexts}
    splits: Splits = {}
    for split, folder in FOLDERS.items():
        rows = (
            row for path in files if path.parent.parent.name == folder for row in read_rows(path, COLUMNS)
        )
        if split == "train_unlabeled":
            splits[split] = list(_unlabelled(rows, splits["validation"]))
        else:
            splits[split] = [_labelled(row, evidence) for row in rows]
    if not any(splits.values()):
        raise HalluspanError("Mu-SHROOM's files hold no rows")
    return splits


def labelled_items(splits: Splits) -> list[Item]:
    return [*splits["validation"], *splits["test"]]


def _common(row: Row) -> dict[str, Any]:
    record = read_record(row)
    tokens, logits = (read_list(row, f"model_output_{name}") or [] for name in ("tokens", "logits"))
    return {
        "id": record.id,
        "lang": record.lang,
        "model_input": record.question,
        "model_output_text": record.answer,
        "model_id": row.text("model_id"),
        "model_output_tokens": tokens,
        "model_output_logits": logits,
        # Where the two differ in length, nothing says which entry is the extra one, so both stay whole.
        "logits_aligned": len(tokens) == len(logits),
        "fold": fold_of(record.question),
    }


def _labelled(row: Row, evidence: Mapping[str, str]) -> dict[str, Any]:
    record = read_labelled(row)
    length = len(record.answer)
    annotations = [
        {"annotator_id": name, "labels": [[s, min(e, length)] for s, e in ranges if s < min(e, length)]}
        for name, ranges in (row.get("annotations") or {}).items()
    ]
    return {
        **_common(row),
        "soft_labels": record.soft_labels,
        "hard_labels": record.hard_labels,
        "annotations": annotations,
        "wikipedia_url": row.text("wikipedia_url"),
        "evidence": evidence.get(record.id),
        "evidence_source": EVIDENCE_SOURCE if record.id in evidence else None,
    }


def _unlabelled(rows: Iterator[Row], validation: Sequence[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    """These rows answer validation questions, so they take those questions' pages and evidence."""
    asked = {(row["lang"], row["model_input"].strip()): row for row in validation}
    counts: dict[str, int] = {}
    for row in map(_common, rows):
        lang = row["lang"]
        counts[lang] = counts.get(lang, 0) + 1
        twin = asked.get((lang, row["model_input"].strip()), {})
        borrowed = {name: twin.get(name) for name in ("wikipedia_url", "evidence", "evidence_source")}
        yield {**row, **borrowed, "id": f"train-{lang}-{counts[lang]}"}


def sample_splits() -> Splits:
    splits: Splits = {"validation": [], "test": []}
    for item in read_sample():
        soft = to_soft_labels(vote(item.markings, len(item.answer)))
        markings = enumerate(item.markings, 1)
        splits[item.split].append(
            {
                "id": item.id,
                "lang": item.lang,
                "model_input": item.question,
                "model_output_text": item.answer,
                "model_id": NOTICE,
                "soft_labels": soft,
                "hard_labels": hard_from_soft(soft, len(item.answer)),
                "annotations": [
                    {"annotator_id": f"{NOTICE} {n}", "labels": ranges} for n, ranges in markings
                ],
                "evidence": item.evidence,
                "evidence_source": NOTICE,
                "fold": fold_of(item.question),
            }
        )
    return splits


def mushroom_configs(splits: Splits) -> list[Config]:
    """`mushroom`, then one config per language over the same files."""
    languages = sorted({row["lang"] for rows in splits.values() for row in rows})
    shards = {
        lang: [
            Shard(f"mushroom/{lang}", split, pa.Table.from_pylist(chosen, SCHEMA))
            for split, rows in splits.items()
            if (chosen := [row for row in rows if row["lang"] == lang])
        ]
        for lang in languages
    }
    return [
        Config("mushroom", [shard for lang in languages for shard in shards[lang]]),
        *(Config(f"mushroom_{lang}", shards[lang]) for lang in languages),
    ]
