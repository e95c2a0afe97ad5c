"""Fit the ranking's weights to right/wrong pairs: `python -m halluspan.correction.fit PAIRS.jsonl...`

Only a detector's word vectors are used, never its spans, so the weights serve other detectors too.
"""

import random
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from halluspan.correction.features import Scene
from halluspan.correction.ranking import WEIGHTS, Options, options, words_of
from halluspan.correction.texts import Reading, read
from halluspan.detection.detector import Detector
from halluspan.detection.evidence import split_passages
from halluspan.errors import HalluspanError
from halluspan.files.atomic import write_json
from halluspan.files.tables import read_rows
from halluspan.records import text_key
from halluspan.spans import Floats, Range, unbracket
from halluspan.words import word_ranges

COLUMNS = ("lang", "question", "evidence", "right", "wrong")
PENALTY = 12.0


@dataclass(frozen=True)
class Case:
    """`span` is flagged in `answer`, which should come back as `right`."""

    lang: str
    question: str
    passages: list[str]
    answer: str
    span: Range
    right: str


@dataclass(frozen=True)
class Example:
    options: Options
    # The rows that give the right answer, and whether "none of them" is right too.
    wanted: list[int]
    none: bool
    weight: float


def read_cases(paths: Iterable[Path]) -> Iterator[Case]:
    """The pairs that differ only in the one span that `wrong` has in ⟦ ⟧."""
    for row in (row for path in paths for row in read_rows(path, COLUMNS)):
        lang, question, evidence, right, marked = map(row.require, COLUMNS)
        wrong, spans = unbracket(marked)
        if (
            len(spans) == 1
            and right.startswith(wrong[: spans[0][0]])
            and right.endswith(wrong[spans[0][1] :])
        ):
            passages = [passage.text for passage in split_passages([evidence])]
            yield Case(lang, question, passages, wrong, spans[0], right)


def variants(case: Case, others: Sequence[Case], rng: random.Random) -> Iterator[tuple[Case, float]]:
    """The case, and the ways in which real use differs from it, each with a guess at how often."""
    start, end = case.span
    mended = (start, len(case.right) - len(case.answer) + end)
    words = word_ranges(case.answer)
    yield case, 1.0
    starts = [s for s, _ in words if s < start][-1:] + [s for s, _ in words if start < s < end][:1]
    ends = [e for _, e in words if e > end][:1] + [e for _, e in words if start < e < end][-1:]
    if moved := [*((s, end) for s in starts), *((start, e) for e in ends)]:
        yield replace(case, span=rng.choice(moved)), 0.3
    yield replace(case, answer=case.right, span=mended), 0.1
    yield replace(case, answer=case.right, span=rng.choice(word_ranges(case.right))), 0.15
    yield replace(case, passages=[p for p in case.passages if case.right[slice(*mended)] not in p]), 0.1
    yield replace(case, passages=rng.choice([o for o in others if o.lang == case.lang]).passages), 0.1


def example(case: Case, weight: float, readings: Mapping[str, Reading]) -> Example | None:
    if not case.passages:
        return None
    scene = Scene(case.answer, case.question, case.passages, readings)
    if (span := words_of(scene.answer, *case.span)) is None:
        return None
    found, goal = options(scene, span), text_key(case.right)
    edits = map(found.edit, range(len(found.sites)))
    wanted = [
        row
        for row, edit in enumerate(edits)
        if edit.replacement[1:] in case.right
        and text_key(case.answer[: edit.start] + edit.replacement + case.answer[edit.end :]) == goal
    ]
    return Example(found, wanted, not wanted or case.answer == case.right, weight) if found.sites else None


def fit(examples: Sequence[Example]) -> dict[str, float]:
    """Maximise the likelihood of the right outcomes, with an L2 penalty on standardised features."""
    names = examples[0].options.names
    tables = [np.vstack([one.options.features, np.zeros(len(names))], dtype=np.float32) for one in examples]
    sizes = np.array([len(table) for table in tables])
    starts, table = np.cumsum(sizes) - sizes, np.concatenate(tables)
    spread = np.maximum(table.std(axis=0, dtype=np.float64), 0.1)
    table /= spread.astype(np.float32)
    wanted = np.zeros(len(table), dtype=np.bool_)
    for one, start, size in zip(examples, starts, sizes, strict=True):
        wanted[[start + row for row in one.wanted]], wanted[start + size - 1] = True, one.none
    share = np.array([one.weight for one in examples])

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = (table @ weights.astype(np.float32)).astype(np.float64)
        odds = np.exp(np.maximum(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes), -60))
        total, good = np.add.reduceat(odds, starts), np.add.reduceat(odds * wanted, starts)
        error = odds * (np.repeat(share / total, sizes) - wanted * np.repeat(share / good, sizes))
        value = share @ np.log(total / good) + PENALTY * weights @ weights / 2
        return float(value), error.astype(np.float32) @ table + PENALTY * weights

    fitted = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", options={"ftol": 1e-5}).x
    return dict(zip(names, (fitted / spread).round(3).tolist(), strict=True))


def main(argv: Sequence[str] | None = None) -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, nargs="+", help=f"rows of {', '.join(COLUMNS)}")
    parser.add_argument("--model", default="base")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    args = parser.parse_args(argv)
    if not (cases := list(read_cases(args.pairs))):
        raise HalluspanError("no pair differs in exactly one span")
    detector, rng = Detector.from_pretrained(args.model), random.Random(0)
    texts = (text for case in cases for text in (case.question, case.answer, case.right, *case.passages))
    readings = read(detector.network, texts)
    examples = (example(*variant, readings) for case in cases for variant in variants(case, cases, rng))
    weights = fit(list(filter(None, examples)))
    write_json(args.out, {"format": 1, "model": args.model, "pairs": len(cases), "weights": weights})


if __name__ == "__main__":
    main()
