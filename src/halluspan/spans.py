"""Labels over characters. A span is a half-open range of code points in the text as given."""

from collections.abc import Iterable, Sequence
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

Range = tuple[int, int]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


class SoftLabel(TypedDict):
    start: int
    end: int
    prob: float


def to_mask(ranges: Iterable[Sequence[int]], length: int) -> Mask:
    """True at every character that a range covers."""
    mask = np.zeros(length, dtype=np.bool_)
    for start, end in ranges:
        mask[start:end] = True
    return mask


def _changes(values: Mask | Floats) -> list[int]:
    """Where a value differs from the one before it, with zeros beyond both ends."""
    padded = np.zeros(len(values) + 2, values.dtype)
    padded[1:-1] = values
    return list((padded[1:] != padded[:-1]).nonzero()[0].tolist())


def to_ranges(mask: Mask) -> list[Range]:
    """The runs of True: `[0, 1, 1, 0, 1]` gives `[(1, 3), (4, 5)]`."""
    edges = _changes(mask)
    return list(zip(edges[::2], edges[1::2], strict=True))


def to_probs(labels: Iterable[SoftLabel], length: int) -> Floats:
    """Each character's probability, 0 where unlabelled. Where labels overlap, the later one counts."""
    probs = np.zeros(length)
    for label in labels:
        probs[label["start"] : label["end"]] = label["prob"]
    return probs


def to_soft_labels(probs: Floats) -> list[SoftLabel]:
    """One label for each run of equal, non-zero probability."""
    edges = _changes(probs)
    return [
        {"start": start, "end": end, "prob": prob}
        for start, end, prob in zip(edges, edges[1:], probs[edges[:-1]].tolist(), strict=False)
        if prob
    ]


def vote(annotations: Sequence[Iterable[Sequence[int]]], length: int) -> Floats:
    """The share of annotators who marked each character."""
    return np.asarray(np.mean([to_mask(ranges, length) for ranges in annotations], axis=0))


def hard_from_soft(labels: Iterable[SoftLabel], length: int) -> list[Range]:
    """Mu-SHROOM's rule: above 0.5, touching spans joined."""
    return to_ranges(to_mask(((s["start"], s["end"]) for s in labels if s["prob"] > 0.5), length))


def soft_from_hard(ranges: Iterable[Sequence[int]]) -> list[SoftLabel]:
    return [{"start": start, "end": end, "prob": 1.0} for start, end in ranges]


def unbracket(marked: str) -> tuple[str, list[Range]]:
    """Read text whose spans stand in ⟦ ⟧: `"in ⟦1990⟧"` gives `("in 1990", [(3, 7)])`."""
    text, *pieces = marked.split("⟦")
    ranges = []
    for piece in pieces:
        inside, _, after = piece.partition("⟧")
        ranges.append((len(text), len(text) + len(inside)))
        text += inside + after
    return text, ranges
