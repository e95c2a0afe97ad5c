"""Between one tokenizer's tokens and characters, in both directions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from halluspan.spans import Floats, Ints, Range, to_mask

_SURROGATE = re.compile("[\ud800-\udfff]")
_SPACE = re.compile(r"\s+")


@dataclass(frozen=True)
class Tokens:
    ids: Ints
    # For each character, the index of the token that speaks for it; -1 for white space.
    owner: Ints

    def sizes(self) -> Floats:
        """How many characters each token speaks for. A bare `▁` speaks for none."""
        return self._sum(np.ones(len(self.owner)))

    def mean(self, per_character: Floats) -> Floats:
        """Each token's mean over its characters."""
        return self._sum(per_character) / np.maximum(self.sizes(), 1)

    def _sum(self, per_character: Floats) -> Floats:
        sums = np.bincount(self.owner + 1, weights=per_character, minlength=len(self.ids) + 1)
        return np.asarray(sums[1:], dtype=np.float64)

    def lowest(self, per_character: Ints, default: int) -> Ints:
        lowest = np.full(len(self.ids) + 1, default)
        np.minimum.at(lowest, self.owner + 1, per_character)
        return lowest[1:]

    def per_word(self, per_token: NDArray[np.float32], words: Sequence[Range]) -> NDArray[np.float32]:
        """Each word's mean over its tokens' vectors."""
        vectors = np.zeros((len(words), per_token.shape[1]), np.float32)
        for row, (start, end) in enumerate(words):
            if self.owner[start] >= 0:
                vectors[row] = per_token[self.owner[start] : self.owner[end - 1] + 1].mean(axis=0)
        return vectors

    def spread(self, per_token: Floats) -> Floats:
        """A score for every character, 0 for white space."""
        return np.append(per_token, 0.0)[self.owner]


def tokenize(tokenizer: Tokenizer, text: str) -> Tokens:
    """Tokenize with no special tokens, and give each character that is not white space one token."""
    encoding = tokenizer.encode(_SURROGATE.sub("\ufffd", text), add_special_tokens=False)
    owner = np.full(len(text), -1)
    # Where tokens overlap, as a bare `▁` does with the next one, the later token wins.
    for index, (start, end) in enumerate(encoding.offsets):
        owner[start:end] = index
    if encoding.ids:
        # Accents and joiners that got no token go with the token before them.
        owner = np.maximum.accumulate(np.maximum(owner, 0))
    owner[to_mask((match.span() for match in _SPACE.finditer(text)), len(text))] = -1
    return Tokens(np.array(encoding.ids, dtype=np.int64), owner)
