"""Evidence of any length, cut into passages and ranked with BM25 for each sentence of an answer."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import chain
from typing import Any

import numpy as np
import regex

from halluspan.spans import Floats
from halluspan.words import fold, folded_words, sentence_ranges, word_ranges

ABSENT, STEM, WORD, BIGRAM, TRIGRAM = range(5)
# A sentence is compared with this many passages, so more evidence does not mean more chance matches.
PASSAGES_PER_SENTENCE = 24
MAX_PASSAGE_WORDS = 120
# A word is "in place" if a passage that holds it fits the rest of its sentence this well, against the best.
IN_PLACE = 0.7
# In choosing a span's passage, a word counts half when this many words further from the span.
HALVING_WORDS = 3
# The weights of the span's own words, which may be wrong, and of the question's.
OWN_WEIGHT, QUESTION_WEIGHT = 0.4, 0.1

_CITATION = regex.compile(r"\[\d{1,3}\]")
_ARABIC_PREFIX = regex.compile(r"^(?:[وفبک]?ال|لل|[وبل])(?=...)")


@lru_cache(maxsize=1 << 16)
def _root(word: str) -> str:
    return _ARABIC_PREFIX.sub("", word)


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """The start of a folded word, which survives most inflection. Numbers stay whole."""
    return word if word[0].isdecimal() else _root(word)[:5]


def _ngrams(stems: Sequence[str], size: int) -> list[str]:
    return list(map(" ".join, zip(*[stems[i:] for i in range(size)], strict=False)))


@lru_cache(maxsize=1 << 16)
def _prefixes(word: str) -> tuple[str, ...]:
    return () if word[0].isdecimal() else tuple(_root(word)[:size] for size in (4, 5, 6))


@dataclass(frozen=True)
class Passage:
    text: str
    words: list[str]

    @cached_property
    def stems(self) -> list[str]:
        return list(map(stem, self.words))

    @cached_property
    def prefixes(self) -> set[str]:
        return set(chain.from_iterable(map(_prefixes, self.words)))

    @cached_property
    def phrases(self) -> set[str]:
        return {*_ngrams(self.stems, 2), *_ngrams(self.stems, 3)}


def split_passages(texts: Iterable[str]) -> list[Passage]:
    """Distinct sentences, sorted, so that neither the order nor the splitting of evidence matters."""
    found = {}
    for raw in texts:
        # "[3]" would otherwise vouch for the number 3.
        text = _CITATION.sub("", raw)
        for start, end in sentence_ranges(text):
            sentence = text[start:end]
            ranges = word_ranges(sentence)
            cuts = [0, *(s for s, _ in ranges[MAX_PASSAGE_WORDS::MAX_PASSAGE_WORDS]), len(sentence)]
            for part, first in enumerate(range(0, len(ranges), MAX_PASSAGE_WORDS)):
                words = [fold(sentence[s:e]) for s, e in ranges[first : first + MAX_PASSAGE_WORDS]]
                found[sentence[cuts[part] : cuts[part + 1]].strip()] = words
    return [Passage(text, found[text]) for text in sorted(found)]


@dataclass(frozen=True)
class Match:
    """How the evidence has each word of a sentence, and the passages that bear on it, best first."""

    levels: list[int]
    in_place: list[bool]
    passages: list[Passage]
    # Some that share no word with it or its question.
    others: list[Passage]
    # Each passage's BM25 score for each word, and for the question.
    word_scores: Floats
    question_scores: Floats

    def passage_for(self, first: int, stop: int) -> Passage | None:
        """The passage that best fits what stands around `words[first:stop]`, near words counting most."""
        if not self.passages:
            return None
        places = np.arange(len(self.levels))
        distance = np.maximum(first - places, places - stop + 1)
        closeness = np.where(distance > 0, 0.5 ** (distance / HALVING_WORDS), OWN_WEIGHT)
        return self.passages[
            int((closeness @ self.word_scores + QUESTION_WEIGHT * self.question_scores).argmax())
        ]


@cache
def _bm25() -> Any:
    """Imported late, since a check without evidence need not wait for it."""
    import bm25s

    # It sets its own level to DEBUG, which would put a line for every answer in a program's log.
    logging.getLogger("bm25s").setLevel(logging.NOTSET)
    return bm25s.BM25


class Evidence:
    def __init__(self, texts: Iterable[str]) -> None:
        self.passages = split_passages(texts)
        self._index = _bm25()()
        if self.passages:
            self._index.index([passage.stems for passage in self.passages], show_progress=False)

    def _scores(self, terms: Collection[str]) -> Floats:
        """A row for each term, read straight from the index's sparse columns."""
        table, columns = np.zeros((len(terms), len(self.passages))), self._index.scores
        for row, term in enumerate(terms):
            if (column := self._index.vocab_dict.get(term)) is not None:
                held = slice(columns["indptr"][column], columns["indptr"][column + 1])
                table[row, columns["indices"][held]] = columns["data"][held]
        return table

    def match(self, words: Sequence[str], question: str = "") -> Match:
        """Compare a sentence's folded words with the passages that best fit it and its question."""
        stems = [stem(word) for word in words]
        asked = [stem(word) for word in folded_words(question)][:MAX_PASSAGE_WORDS]
        terms = {term: row for row, term in enumerate(dict.fromkeys([*stems, *asked]))}
        scores = self._scores(terms)
        total = scores.sum(axis=0)
        best = np.argsort(-total, kind="stable")[:PASSAGES_PER_SENTENCE]
        passages = [self.passages[i] for i in best]

        # A word's own weight is left out, or a wrong value would fetch the passage that excuses it.
        scores = scores[:, best]
        rest = total[best] - scores
        placed = ((scores > 0) & (rest >= IN_PLACE * rest.max(axis=1, keepdims=True))).any(axis=1)
        rows, related = [terms[term] for term in stems], np.count_nonzero(total[best])
        return Match(
            _levels(words, stems, passages),
            placed[rows].tolist(),
            passages[:related],
            passages[related:],
            scores[rows, :related],
            scores[[terms[term] for term in asked], :related].sum(axis=0),
        )


def share_held(words: Sequence[str], passages: Sequence[Passage]) -> float:
    """The share of these folded words that the passages have, at least as stems."""
    levels = _levels(words, [stem(word) for word in words], passages)
    return sum(level != ABSENT for level in levels) / max(len(words), 1)


def _levels(words: Sequence[str], stems: Sequence[str], passages: Sequence[Passage]) -> list[int]:
    known = set[str]().union(*(passage.words for passage in passages))
    prefixes = set[str]().union(*(passage.prefixes for passage in passages))
    phrases = set[str]().union(*(passage.phrases for passage in passages))

    def level(word: str) -> int:
        if word in known:
            return WORD
        root = _root(word)
        return STEM if root[: min(max(len(root) - 2, 4), 6)] in prefixes else ABSENT

    levels = [level(word) for word in words]
    for size, reward in ((2, BIGRAM), (3, TRIGRAM)):
        for first, phrase in enumerate(_ngrams(stems, size)):
            if phrase in phrases:
                for i in range(first, first + size):
                    # Only the very word is promoted: "Austria" must not pass for "Australia".
                    levels[i] = reward if levels[i] >= WORD else levels[i]
    return levels
