"""The configs `rewrites`, `aligned` and `factcheck_rewrites`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from halluspan.agreement import THRESHOLDS, Votes
from halluspan.files.tables import Row, read_rows
from halluspan.records import fold_of
from halluspan.rewriting.corpus import FIELDS, Entry
from halluspan.rewriting.rewrite import Rewrite
from halluspan.spans import to_mask, to_soft_labels

from .matching import Answer, Joined, span_votes
from .parquet import ANNOTATIONS, RANGES, SOFT_LABELS, Config, Shard

IDENTIFIERS = ("qid", "uid")
# Shorter notes of Factcheck-Bench's annotators only say that there is none: "NA", "No evidence."
NOTE_CHARS = 15
_TEXTS = pa.list_(pa.string())
REWRITE_COLUMNS = {
    **dict.fromkeys((*FIELDS, "id", "lang"), pa.string()),
    "deletions": RANGES,
    "insertions": RANGES,
    "mushroom_deletions": RANGES,
    "tokens": _TEXTS,
    "token_labels": pa.list_(pa.int64()),
    "evidence": pa.string(),
    "fold": pa.int64(),
}
# Each is there twice: with `rewrite_` in front, and bare for Mu-SHROOM's span labelling.
_VOTE_COLUMNS = {
    "soft_labels": SOFT_LABELS,
    "token_probs": pa.list_(pa.float64()),
    **{f"hard_labels_{percent}": RANGES for percent in THRESHOLDS},
    "agreement": pa.float64(),
    "annotators": pa.int64(),
    "annotations": ANNOTATIONS,
}
ALIGNED_SCHEMA = pa.schema(
    {
        **dict.fromkeys(("id", "lang", "model_input", "model_output_text"), pa.string()),
        "tokens": _TEXTS,
        **{prefix + name: kind for name, kind in _VOTE_COLUMNS.items() for prefix in ("rewrite_", "")},
        "revised_texts": _TEXTS,
        "evidence": pa.string(),
        "fold": pa.int64(),
    }
)


def rewriting_configs(joined: Joined) -> list[Config]:
    """`rewrites` keeps entries that match no labelled answer; `aligned` has nothing to put beside them."""
    rows = [
        _rewrite_row(
            placed.entry, placed.item or {}, mushroom_deletions=placed.deletions if placed.item else None
        )
        for placed in joined.placed
    ]
    configs = [_config("rewrites", _rewrite_table(rows))]
    if aligned := [_aligned_row(answer, answer.item) for answer in joined.answers if answer.item]:
        configs.append(_config("aligned", pa.Table.from_pylist(aligned, ALIGNED_SCHEMA)))
    return configs


def factcheck_config(paths: Sequence[Path]) -> Config:
    rows = []
    for number, row in enumerate((row for path in paths for row in read_rows(path, ())), 1):
        edit = Rewrite.from_texts(row.require("response"), row.require("revised_response"))
        about = {"id": f"factcheck-{number}", "lang": "en", "evidence": _factcheck_evidence(row)}
        # The benchmark publishes one revision of each answer, and does not say whose it is.
        rows.append(_rewrite_row(Entry(number, 1, row.require("prompt"), edit), about))
    return _config("factcheck_rewrites", _rewrite_table(rows))


def _factcheck_evidence(row: Row) -> str | None:
    def texts(sentence: Mapping[str, Any]) -> Iterator[str]:
        yield from (note for note in sentence["human_evidence"] if len(note.strip()) >= NOTE_CHARS)
        for passages, stances in zip(
            sentence["auto_evidence"], sentence["stance_claim_autoEvid"], strict=False
        ):
            yield from (
                text for text, stance in zip(passages, stances, strict=False) if stance != "irrelevant"
            )

    sentences = (row.get("sentences") or {}).values()
    return "\n\n".join(dict.fromkeys(text.strip() for one in sentences for text in texts(one))) or None


def _config(name: str, table: pa.Table) -> Config:
    return Config(name, [Shard(name, "test", table)])


def _rewrite_row(entry: Entry, about: Mapping[str, Any], **more: object) -> dict[str, Any]:
    edit = entry.rewrite
    return {
        **entry.to_fields(),
        **{name: about.get(name) for name in ("id", "lang", "evidence")},
        "deletions": edit.deletions,
        "insertions": edit.insertions,
        "tokens": list(edit.original),
        "token_labels": to_mask(edit.deletions, len(edit.original)).astype("int64"),
        "fold": fold_of(entry.question),
        **more,
    }


def _rewrite_table(rows: Sequence[dict[str, Any]]) -> pa.Table:
    """Identifiers stay numbers, as in the paper, unless some are text."""
    columns = dict(REWRITE_COLUMNS)
    for name in IDENTIFIERS:
        if all(isinstance(row[name], int) and abs(row[name]) < 1 << 63 for row in rows):
            columns[name] = pa.int64()
        else:
            rows = [{**row, name: str(row[name])} for row in rows]
    return pa.Table.from_pylist(rows, pa.schema(columns))


def _aligned_row(answer: Answer, item: Mapping[str, Any]) -> dict[str, Any]:
    rewritten = answer.rewrite_votes()
    annotations = [{"annotator_id": str(one.entry.uid), "labels": one.deletions} for one in answer.rewrites]
    return {
        **item,
        **_vote_columns(span_votes(item), ""),
        **_vote_columns(rewritten, "rewrite_"),
        "tokens": list(answer.text),
        "rewrite_soft_labels": to_soft_labels(rewritten.shares),
        "rewrite_annotations": annotations,
        "revised_texts": [one.entry.rewrite.revised for one in answer.rewrites],
    }


def _vote_columns(votes: Votes, prefix: str) -> dict[str, Any]:
    return {
        f"{prefix}token_probs": votes.shares,
        **{f"{prefix}hard_labels_{percent}": votes.spans(percent) for percent in THRESHOLDS},
        f"{prefix}agreement": votes.agreement(),
        f"{prefix}annotators": votes.annotators,
    }
