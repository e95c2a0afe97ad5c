"""The paper's four tests, two-sided, each with an effect size and 95 % intervals.

Every difference is the first group's less the second's.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from halluspan.metrics import RESAMPLES
from halluspan.spans import Floats

Samples = Mapping[str, Sequence[float]]
Interval = tuple[float, float]


class UntestableError(Exception):
    """The data cannot carry this test; the message says why."""


@dataclass(frozen=True)
class Group:
    name: str
    n: int
    mean: float
    sd: float


@dataclass(frozen=True)
class Comparison:
    test: str
    groups: list[Group]
    symbol: str
    statistic: float
    p: float
    difference: float
    difference_interval: Interval
    effect_name: str
    effect: float
    effect_interval: Interval


def welch_from_groups(a: Group, b: Group) -> Comparison:
    """Welch's t needs no more than a paper prints: sizes, means and standard deviations."""
    if not (a.sd or b.sd):
        raise UntestableError("the values do not vary")
    result = stats.ttest_ind_from_stats(a.mean, a.sd, a.n, b.mean, b.sd, b.n, equal_var=False)
    va, vb = a.sd**2 / a.n, b.sd**2 / b.n
    freedom = (va + vb) ** 2 / (va**2 / (a.n - 1) + vb**2 / (b.n - 1))
    difference, total = a.mean - b.mean, a.n + b.n
    interval = _around(difference, stats.t.ppf(0.975, freedom) * math.sqrt(va + vb))
    pooled = math.sqrt(((a.n - 1) * a.sd**2 + (b.n - 1) * b.sd**2) / (total - 2))
    g = difference / pooled * (1 - 3 / (4 * total - 9))
    effect = "Hedges' g", g, _normal(g, total / (a.n * b.n) + g**2 / (2 * total))
    t, p = _outcome(result)
    return Comparison("Welch's t-test", [a, b], "t", t, p, difference, interval, *effect)


def welch(samples: Samples) -> Comparison:
    return welch_from_groups(*_groups(samples))


def paired_t(samples: Samples) -> Comparison:
    groups, differences = _groups(samples), _differences(samples)
    if not np.ptp(differences):
        raise UntestableError("the difference is the same for every answer")
    result = stats.ttest_1samp(differences, 0)
    mean, n = float(differences.mean()), len(differences)
    d = mean / float(differences.std(ddof=1))
    low, high = map(float, result.confidence_interval())
    effect = "Cohen's dz", d, _normal(d, 1 / n + d**2 / (2 * n))
    t, p = _outcome(result)
    return Comparison("Paired t-test", groups, "t", t, p, mean, (low, high), *effect)


def wilcoxon(samples: Samples) -> Comparison:
    groups, differences = _groups(samples), _differences(samples)
    if not differences.any():
        raise UntestableError("no answer differs")

    def rank_biserial(d: Floats, axis: int = -1) -> Any:
        # Zeros rank lowest and are dropped, as in the test.
        ranks = (stats.rankdata(abs(d), axis=axis) - (d == 0).sum(axis, keepdims=True)) * (d != 0)
        return (ranks * np.sign(d)).sum(axis) / np.maximum(ranks.sum(axis), 1)

    result = stats.wilcoxon(differences)
    shift, effect = estimate(np.mean, differences), estimate(rank_biserial, differences)
    return Comparison(
        "Wilcoxon signed-rank", groups, "W", *_outcome(result), *shift, "rank-biserial r", *effect
    )


def mann_whitney(samples: Samples) -> Comparison:
    groups = _groups(samples)
    a, b = (np.round(values, 8) for values in samples.values())
    if not np.ptp(np.concatenate([a, b])):
        raise UntestableError("the values do not vary")

    def difference(x: Floats, y: Floats, axis: int = -1) -> Any:
        return x.mean(axis) - y.mean(axis)

    def rank_biserial(x: Floats, y: Floats, axis: int = -1) -> Any:
        u = stats.mannwhitneyu(x, y, axis=axis, method="asymptotic").statistic
        return 2 * u / (len(a) * len(b)) - 1

    result = stats.mannwhitneyu(a, b)
    shift, effect = estimate(difference, a, b), estimate(rank_biserial, a, b)
    return Comparison("Mann-Whitney", groups, "U", *_outcome(result), *shift, "rank-biserial r", *effect)


def estimate(statistic: Callable[..., Any], *samples: Floats, paired: bool = False) -> tuple[float, Interval]:
    """A statistic and its percentile bootstrap interval, over the resamples in which it is defined."""
    rng = np.random.default_rng(0)
    draws = []
    # In blocks, so that memory does not grow with resamples times answers.
    for block in np.array_split(np.arange(RESAMPLES), 10):
        picks = [rng.integers(len(sample), size=(len(block), len(sample))) for sample in samples]
        resampled = (
            sample[picks[0] if paired else pick] for sample, pick in zip(samples, picks, strict=True)
        )
        draws.append(statistic(*resampled, axis=-1))
    low, high = np.nanquantile(np.concatenate(draws), [0.025, 0.975]).tolist()
    return float(statistic(*samples, axis=-1)), (low, high)


def _groups(samples: Samples) -> list[Group]:
    if small := [name for name, values in samples.items() if len(values) < 2]:
        raise UntestableError(f"fewer than two values for {small[0]}")
    return [Group(name, len(v), float(np.mean(v)), float(np.std(v, ddof=1))) for name, v in samples.items()]


def _differences(samples: Samples) -> Floats:
    """Rounded, since Mu-SHROOM's shares have ten places, and their error must not break a tie."""
    a, b = (np.array(values, dtype=np.float64) for values in samples.values())
    return np.round(a - b, 8)


def _outcome(result: Any) -> tuple[float, float]:
    return float(result.statistic), float(result.pvalue)


def _around(centre: float, margin: float) -> Interval:
    return float(centre - margin), float(centre + margin)


def _normal(centre: float, variance: float) -> Interval:
    return _around(centre, stats.norm.ppf(0.975) * math.sqrt(variance))
