"""Mu-SHROOM's official scores, per answer, per language and overall, with bootstrap intervals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from halluspan.records import Record
from halluspan.spans import Floats, Range, SoftLabel, to_mask, to_probs

METRICS = ("iou", "cor")
RESAMPLES = 1000
Labels = tuple[Sequence[Range], Sequence[SoftLabel]]


def iou(gold: Iterable[Sequence[int]], predicted: Iterable[Sequence[int]], length: int) -> float:
    """Intersection over union of the marked characters; 1 when neither side marks any."""
    a, b = to_mask(gold, length), to_mask(predicted, length)
    union = np.count_nonzero(a | b)
    return float(np.count_nonzero(a & b) / union) if union else 1.0


def cor(gold: Iterable[SoftLabel], predicted: Iterable[SoftLabel], length: int) -> float:
    """Spearman correlation over characters. If a side is constant: 1 when both are, else 0."""
    a, b = _centred_ranks(to_probs(gold, length)), _centred_ranks(to_probs(predicted, length))
    if a is None or b is None:
        return float(a is None and b is None)
    return float(a @ b / np.sqrt((a @ a) * (b @ b)))


def _centred_ranks(values: Floats) -> Floats | None:
    ordered = np.sort(values)
    if not len(values) or round(ordered.item(0), 8) == round(ordered.item(-1), 8):
        return None
    # Twice the mid-rank of each value, less twice the mean rank.
    ranks = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") - len(values)
    return ranks.astype(np.float64)


@dataclass(frozen=True)
class Scores:
    """For each language, one row of (IoU, Cor) per answer."""

    languages: dict[str, Floats]

    def summary(self) -> dict[str, Any]:
        """Means with 95 % intervals. Answers are resampled within languages, which count equally."""
        rng = np.random.default_rng(0)
        draws = {lang: _resampled_means(values, rng) for lang, values in self.languages.items()}
        means = {lang: values.mean(axis=0) for lang, values in self.languages.items()}
        counts = {lang: len(values) for lang, values in self.languages.items()}
        overall = (np.mean(list(part.values()), axis=0) for part in (means, draws))
        return {
            "mean": _entry(next(overall), next(overall), sum(counts.values())),
            "languages": {lang: _entry(means[lang], draws[lang], counts[lang]) for lang in means},
        }

    def __sub__(self, other: "Scores") -> "Scores":
        """Differences on the same answers, whose `summary` is the paired bootstrap."""
        return Scores({lang: values - other.languages[lang] for lang, values in self.languages.items()})


def score(gold: Iterable[Record], predicted: Iterable[Labels]) -> Scores:
    """Score (hard, soft) labels against the records in the same order."""
    rows: dict[str, list[tuple[float, float]]] = {}
    for record, (hard, soft) in zip(gold, predicted, strict=True):
        length = len(record.answer)
        pair = iou(record.hard_labels, hard, length), cor(record.soft_labels, soft, length)
        rows.setdefault(record.lang or "all", []).append(pair)
    return Scores({lang: np.array(rows[lang]) for lang in sorted(rows)})


def _resampled_means(values: Floats, rng: np.random.Generator) -> Floats:
    count = len(values)
    # In blocks, so that memory does not grow with resamples times answers.
    block = max(1, min(RESAMPLES, 2_000_000 // count))
    picks = (
        rng.integers(count, size=(min(block, RESAMPLES - done), count)) for done in range(0, RESAMPLES, block)
    )
    return np.concatenate([np.stack([column[p].mean(axis=1) for column in values.T], axis=1) for p in picks])


def _entry(means: Floats, draws: Floats, answers: int) -> dict[str, Any]:
    intervals = np.quantile(draws, [0.025, 0.975], axis=0).T.tolist()
    return {
        **dict(zip(METRICS, means.tolist(), strict=True)),
        **{f"{name}_interval": interval for name, interval in zip(METRICS, intervals, strict=True)},
        "answers": answers,
    }
