"""Texts as words with the detector's own vectors, so that ranking needs no second model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import regex
import torch
from numpy.typing import NDArray
from transformers import PreTrainedModel

from halluspan.corruption.language import TABLES, language_of
from halluspan.detection.encoding import Encoded, Encoder
from halluspan.detection.evidence import Passage, stem
from halluspan.spans import Ints, Mask
from halluspan.words import UNSPACED, fold, folded_words, word_ranges

Vectors = NDArray[np.float32]
# Halfway up an encoder, words that play the same role lie close; the top serves the detector's own task.
DEPTHS = (1 / 2, 2 / 3)
WINDOWS_PER_BATCH = 4

_UNSPACED = regex.compile(f"[{UNSPACED}]")
# What may stand between the words of one phrase: "Saint-Malo", "d'or", "A. R. Rahman".
_WITHIN_PHRASE = regex.compile(r"[\p{Zs}\-'’·・&]*")


@cache
def function_words() -> frozenset[str]:
    """Those of every language at once, because an answer does not come with its language."""
    return frozenset[str]().union(*(language_of(code).function_words for code in TABLES))


def size(text: str) -> float:
    """A text's length in words. Two characters of an unspaced script count as one."""
    return len(word_ranges(text)) - len(_UNSPACED.findall(text)) / 2


def weight(word: str) -> float:
    """How much it says, from 0 to 1, that two texts share a folded word. Long words are rare."""
    if word in function_words():
        return 0.0
    return 0.4 if _UNSPACED.match(word) else (min(len(word), 6) / 6) ** 2


def coverage(text: str, passages: Iterable[Passage]) -> float:
    """The share of a text's words, by weight, that the passages hold. It is 1 for a text with none."""
    known = {root for passage in passages for root in passage.stems}
    weights = {stem(word): weight(word) for word in folded_words(text)}
    total = sum(weights.values())
    return sum(value for root, value in weights.items() if root in known) / total if total else 1.0


@dataclass(frozen=True)
class Reading:
    """For each word of a text: its vector, and whether it shares a token with the word before."""

    vectors: Vectors
    fused: Mask


@torch.inference_mode()
def read(model: PreTrainedModel, encoder: Encoder, texts: Iterable[str]) -> dict[str, Reading]:
    encoded = {text: encoder.encode("", text) for text in dict.fromkeys(texts)}
    windows = [(text, window) for text, one in encoded.items() for window in one.windows]
    windows.sort(key=lambda pair: len(pair[1].ids))
    per_token = {
        text: np.zeros((len(one.tokens.ids), model.config.hidden_size), np.float32)
        for text, one in encoded.items()
    }
    for first in range(0, len(windows), WINDOWS_PER_BATCH):
        batch = windows[first : first + WINDOWS_PER_BATCH]
        inputs = encoder.pad([window for _, window in batch], len(batch[-1][1].ids))
        tensors = {name: torch.from_numpy(value).to(model.device) for name, value in inputs.items()}
        layers = model(**tensors, output_hidden_states=True).hidden_states
        states = torch.stack([layers[round(depth * (len(layers) - 1))] for depth in DEPTHS]).float().mean(0)
        for (text, window), state in zip(batch, states.cpu().numpy(), strict=True):
            per_token[text][window.covers] = state[window.kept]
    return {text: _per_word(text, encoded[text], per_token[text]) for text in encoded}


def _per_word(text: str, encoded: Encoded, per_token: Vectors) -> Reading:
    ends = np.array([(start, end - 1) for start, end in word_ranges(text)], dtype=np.int64)
    owners = encoded.tokens.owner[ends.reshape(-1, 2)]
    vectors = np.zeros((len(owners), per_token.shape[1]), np.float32)
    for row, (first, last) in enumerate(owners):
        if first >= 0:
            vectors[row] = per_token[first : last + 1].mean(axis=0)
    return Reading(vectors, owners[:, 0] == np.append(-2, owners[:, 1])[:-1])


def unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6))


class Words:
    """The words of some texts, in a row. A "gap" array has an entry before each word, and one at the end."""

    def __init__(self, texts: Sequence[str], readings: Mapping[str, Reading], centre: Vectors) -> None:
        self.texts, self.text = texts, "\n".join(texts)
        self.ranges = word_ranges(self.text)
        self.raw = [self.text[start:end] for start, end in self.ranges]
        self.folded = np.array([fold(word) for word in self.raw], dtype=object)
        self.stems = np.array([stem(word) for word in self.folded], dtype=object)
        # Taking away what all words share makes cosines comparable between backbones.
        self.vectors = unit(np.concatenate([readings[text].vectors for text in texts]) - centre)
        self.source: Ints = np.repeat(np.arange(len(texts)), [len(readings[text].fused) for text in texts])

        self.number = _flags(word[0].isdecimal() for word in self.raw)
        self.capital = _flags(word[0].isupper() for word in self.raw)
        self.unspaced = _flags(_UNSPACED.match(word) for word in self.raw)
        self.content = _flags(word not in function_words() for word in self.folded)
        self.weight = np.array([weight(word) for word in self.folded])

        self.between = [self.text[end:start] for (_, end), (start, _) in pairwise(self.ranges)]
        initial = [len(word) == 1 and word.isupper() for word in self.raw]
        phrase = _flags(
            _WITHIN_PHRASE.fullmatch(gap.removeprefix(".") if short else gap)
            for gap, short in zip(self.between, initial, strict=False)
        )
        name = self.capital & self.content
        tight = _flags(not any(map(str.isspace, gap)) for gap in self.between)
        self.edge = _gaps(np.diff(self.source) != 0, True)
        self.stop = _gaps(~phrase, True)
        self.glued = _gaps(phrase & tight & ~self.unspaced[1:] & ~self.unspaced[:-1], False)
        self.in_name = _gaps(phrase & name[1:] & name[:-1], False)
        self.in_token = _gaps(np.concatenate([readings[text].fused for text in texts])[1:], False)
        # How closely the two words around a gap belong together.
        self.bond = np.pad((self.vectors[1:] * self.vectors[:-1]).sum(axis=1) * phrase, 1)

    def __len__(self) -> int:
        return len(self.ranges)

    def extent(self, first: int, stop: int) -> tuple[int, int]:
        return self.ranges[first][0], self.ranges[stop - 1][1]

    def phrase(self, first: int, stop: int) -> str:
        return self.text[slice(*self.extent(first, stop))]


def _flags(values: Iterable[object]) -> Mask:
    return np.array([bool(value) for value in values], dtype=np.bool_)


def _gaps(inner: Mask, ends: bool) -> Mask:
    return np.pad(inner, 1, constant_values=ends)
