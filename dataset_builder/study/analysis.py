"""The figures of a report. They hold no text of any answer, and nothing about any one participant."""

import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from halluspan import __version__
from halluspan.agreement import THRESHOLDS, Votes, kappa
from halluspan.sample import NOTICE
from halluspan.spans import Floats

from ..corpus import ORIGINS
from .comparisons import (
    Comparison,
    Samples,
    UntestableError,
    estimate,
    mann_whitney,
    paired_t,
    welch,
    wilcoxon,
)
from .kinds import describe_edits
from .material import FACTORS, METHODS, Case, Material, Participant, characters

REPORT_FORMAT = 1
PAPER = Path(__file__).with_name("paper.toml")
MEASURES = ("minutes", "deleted", "inserted")
# Every pair of levels is tested, which says little once a column is nearly free text.
MAX_LEVELS = 6
# A factor, a measure, and either a test with its data or the reason that there is none.
Plan = tuple[str, str, tuple[Callable[[Samples], Comparison], Samples] | str]


def analyse(material: Material) -> dict[str, Any]:
    cases, corpus = material.cases, material.corpus
    rewrites = [entry.rewrite for case in cases for entry in case.entries]
    tests, skipped = [], []
    for factor, measure, plan in _plans(material):
        try:
            if isinstance(plan, str):
                raise UntestableError(plan)
            test, samples = plan
            tests.append({"factor": factor, "measure": measure, **asdict(test(samples))})
        except UntestableError as reason:
            skipped.append({"factor": factor, "measure": measure, "reason": str(reason)})
    votes = {method: [case.votes[method] for case in cases if method in case.votes] for method in METHODS}
    return {
        "format": REPORT_FORMAT,
        "halluspan": __version__,
        "notes": list(_notes(material)),
        "answers": len(cases),
        "rewrites": len(rewrites),
        "participants": len(material.participants),
        "corpus": corpus and {"origin": corpus.origin, "sha256": corpus.sha256},
        "methods": {method: _method(votes[method]) for method in METHODS if votes[method]},
        "tests": tests,
        "skipped": skipped,
        "edits": describe_edits(rewrites) if rewrites else None,
        "problems": len(material.problems),
        "paper": tomllib.loads(PAPER.read_text(encoding="utf-8")) if material.beside_paper else None,
    }


def _with_both(material: Material) -> list[Case]:
    return [case for case in material.cases if len(case.votes) == len(METHODS)]


def _notes(material: Material) -> Iterator[str]:
    if material.sample:
        yield f"The span labels are the {NOTICE}'s: these figures say nothing about people."
    if material.corpus:
        yield f"The rewrites come from {ORIGINS[material.corpus.origin]}."
    else:
        yield "There are no rewrites, so only span labelling is described."
    if both := _with_both(material):
        spans, rewrites = (np.mean([case.votes[method].annotators for case in both]) for method in METHODS)
        if spans != rewrites:
            yield (
                f"An answer has on average {spans:.1f} span labellings and {rewrites:.1f} rewrites. "
                "Fewer people are unanimous more easily, so compare the methods by agreement as well."
            )
    if len(loads := {person.answers for person in material.participants if person.factors}) > 1:
        yield (
            f"Participants rewrote from {min(loads)} to {max(loads)} answers each, "
            "which bears on the totals that the tool and background tests compare."
        )


def _method(votes: Sequence[Votes]) -> dict[str, Any]:
    """Table 3's row and the agreement. Answers count equally, and the intervals resample them."""

    def summary(statistic: Callable[..., Any], *samples: Floats) -> dict[str, Any]:
        value, interval = estimate(statistic, *samples, paired=True)
        return {"value": value, "interval": interval if len(samples[0]) > 1 else None}

    def corrected(observed: Floats, marked: Floats, axis: int) -> Floats:
        return kappa(observed.mean(axis), marked.mean(axis))

    counts = {str(percent): np.array([one.count(percent) for one in votes], float) for percent in THRESHOLDS}
    pairs = [(value, one.shares.mean()) for one in votes if (value := one.agreement()) is not None]
    observed, marked = np.array(pairs).reshape(-1, 2).T
    return {
        "answers": len(votes),
        "marked": {percent: summary(np.mean, values) for percent, values in counts.items()},
        "answers_with_agreement": len(pairs),
        "agreement": summary(np.mean, observed) if pairs else None,
        "kappa": summary(corrected, observed, marked) if pairs and 0 < marked.mean() < 1 else None,
    }


def _plans(material: Material) -> Iterator[Plan]:
    yield from _method_plans(_with_both(material))
    for measure in ("deleted", "inserted", "agreement"):
        if not material.corpus or not material.openness:
            yield "openness", measure, "needs --openness" if material.corpus else "needs rewrites"
            continue
        samples: dict[str, list[float]] = {"closed": [], "open": []}
        for index, label in material.openness.items():
            if (value := _per_answer(material.cases[index], measure)) is not None:
                samples[label].append(value)
        yield "openness", measure, (mann_whitney, samples)
    for factor in FACTORS:
        for measure in MEASURES:
            levels = by_level(material.participants, factor, measure)
            if 2 <= len(levels) <= MAX_LEVELS:
                yield from (
                    (factor, measure, (welch, dict(pair))) for pair in combinations(levels.items(), 2)
                )
            elif levels:
                yield factor, measure, f"needs 2 to {MAX_LEVELS} values of {factor}, and found {len(levels)}"
            else:
                columns = f"{factor} and minutes" if measure == "minutes" else factor
                yield (
                    factor,
                    measure,
                    f"needs --participants with {columns}" if material.corpus else "needs rewrites",
                )


def _method_plans(both: Sequence[Case]) -> Iterator[Plan]:
    lacking = "needs answers with both rewrites and span labels"
    for percent in THRESHOLDS:
        counts = {method: [case.votes[method].count(percent) for case in both] for method in METHODS}
        yield "method", f"marked_{percent}", (paired_t, counts) if both else lacking
    pairs = [pair for case in both if None not in (pair := [case.votes[m].agreement() for m in METHODS])]
    agreements = {method: [pair[i] or 0.0 for pair in pairs] for i, method in enumerate(METHODS)}
    yield "method", "agreement", (wilcoxon, agreements) if both else lacking


def _per_answer(case: Case, measure: str) -> float | None:
    if measure == "agreement":
        return case.votes["rewriting"].agreement()
    edits = (
        one.rewrite.deletions if measure == "deleted" else one.rewrite.insertions for one in case.entries
    )
    return float(np.mean([characters(ranges) for ranges in edits]))


def by_level(participants: Sequence[Participant], factor: str, measure: str) -> dict[str, list[float]]:
    """Each participant's value under their tool or background, the levels in order of name."""
    levels: dict[str, list[float]] = {}
    for person in participants:
        if factor in person.factors and measure in person.measures:
            levels.setdefault(person.factors[factor], []).append(person.measures[measure])
    return dict(sorted(levels.items()))
