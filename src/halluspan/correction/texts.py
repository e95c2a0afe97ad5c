"""Texts as words with the detector's own vectors, so that ranking needs no second model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import regex

from halluspan.corruption.language import TABLES, language_of
from halluspan.detection.encoding import Encoded
from halluspan.detection.evidence import Passage, stem
from halluspan.detection.network import Network, Vectors
from halluspan.spans import Ints, Mask
from halluspan.words import UNSPACED, fold, folded_words, word_ranges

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


def read(network: Network, texts: Iterable[str]) -> dict[str, Reading]:
    encoded = {text: network.encoder.encode("", text) for text in dict.fromkeys(texts)}
    found = iter(network.run((w for one in encoded.values() for w in one.windows), "middle_hidden_state"))
    states = {text: [next(found)[window.kept] for window in one.windows] for text, one in encoded.items()}
    # A text with no token, such as an empty question, has no state from which to take the width.
    none = np.zeros(
        (0, max((part.shape[1] for parts in states.values() for part in parts), default=0)), np.float32
    )
    return {text: _per_word(text, encoded[text], np.concatenate([none, *states[text]])) for text in encoded}


def _per_word(text: str, encoded: Encoded, per_token: Vectors) -> Reading:
    words = word_ranges(text)
    owners = encoded.tokens.owner[
        np.array([(start, end - 1) for start, end in words], np.int64).reshape(-1, 2)
    ]
    return Reading(
        encoded.tokens.per_word(per_token, words), owners[:, 0] == np.append(-2, owners[:, 1])[:-1]
    )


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
