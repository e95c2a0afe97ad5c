"""Fit the second reading: a linear head on the words' vectors from an encoder that stays as it is."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from tqdm.auto import tqdm

from halluspan.detection.decoding import sigmoid
from halluspan.detection.encoding import Encoder
from halluspan.detection.network import Vectors
from halluspan.detection.opening import open_reader
from halluspan.detection.reading import word_states
from halluspan.detection.settings import Reader
from halluspan.errors import HalluspanError
from halluspan.records import Record
from halluspan.spans import Floats, Ints, to_mask, to_probs

from .data import Part
from .recipe import Reading
from .views import show

PENALTY = 0.01


@dataclass(frozen=True)
class Words:
    """A row for each word of some answers."""

    vectors: Vectors
    targets: Floats
    answers: Ints


def fit_reader(reading: Reading, parts: Sequence[Part], encoder: Encoder, seed: int) -> Reader:
    """`encoder` is the detector's, which finds the passages."""
    rng, records = random.Random(seed), []
    for part in parts:
        views = rng.choices(list(part.source.views), list(part.source.views.values()), k=len(part.records))
        records += [show(one, view, part.records, rng) for one, view in zip(part.records, views, strict=True)]
    return Reader(
        reading.model,
        reading.revision,
        fit_head(read_words(reading, records, encoder)),
        reading.sure,
        reading.allowance,
        layers=reading.layers,
        sure_share=reading.sure_share,
    )


def read_words(reading: Reading, records: Sequence[Record], encoder: Encoder) -> Words:
    network = open_reader(reading.model, reading.revision, reading.layers)
    asked = (
        (one.question, one.answer, encoder.encode(one.question, one.answer, one.evidence))
        for one in tqdm(records, "second reading", leave=False, unit="answer", disable=None)
    )
    vectors, targets, answers = [], [], []
    for part, words, states in word_states(network, asked):
        record = records[part.owner]
        length = len(record.answer)
        blend = (to_mask(record.hard_labels, length) + to_probs(record.soft_labels, length)) / 2
        vectors.append(states)
        targets += [blend[start:end].mean() for start, end in words]
        answers += [part.owner] * len(words)
    if not vectors:
        raise HalluspanError('the reader needs rows with evidence, and a model with marks = "evidence"')
    return Words(np.concatenate(vectors), np.array(targets), np.array(answers))


def fit_head(words: Words) -> tuple[float, ...]:
    """Logistic regression in which each answer counts once."""
    centre, spread = words.vectors.mean(axis=0), words.vectors.std(axis=0) + 1e-6
    table = np.pad((words.vectors - centre) / spread, ((0, 0), (0, 1)), constant_values=1)
    share = 1 / np.bincount(words.answers)[words.answers]
    share /= share.sum()
    penalty = np.append(np.full(len(centre), PENALTY), 0)

    def loss(line: Floats) -> tuple[float, Floats]:
        odds = (table @ line.astype(np.float32)).astype(np.float64)
        value = share @ (np.logaddexp(0, odds) - words.targets * odds) + penalty @ line**2 / 2
        return float(value), (share * (sigmoid(odds) - words.targets)).astype(
            np.float32
        ) @ table + penalty * line

    *scaled, bias = minimize(
        loss, np.zeros(len(penalty)), jac=True, method="L-BFGS-B", options={"ftol": 1e-7}
    ).x
    weights = np.array(scaled) / spread
    return tuple(np.append(weights, bias - weights @ centre).round(5).tolist())
