"""Token types that tell the encoder how each word relates to the question and the evidence.

They cost no extra tokens and keep the stock architecture. Type 0 is "nothing known", which is what
the stock pipeline sends. Saved models depend on this numbering: changing it changes the model format.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from halluspan.detection.evidence import ABSENT, MAX_PASSAGE_WORDS, TRIGRAM, Evidence, Match, stem
from halluspan.detection.rivals import rivalled
from halluspan.spans import Floats, Ints, Range
from halluspan.words import fold, folded_words, sentence_ranges, word_ranges

PLAIN, ASKED, FIRST_MATCH = 0, 1, 2
# A token that covers several words takes the lowest type, so types rise with support.
# With evidence, an answer word has one type for each: level, unrivalled, in place, in the question.
MATCH_FACTS = (TRIGRAM + 1, 2, 2, 2)
QUESTION_ABSENT = FIRST_MATCH + math.prod(MATCH_FACTS)
QUESTION_FOUND = QUESTION_ABSENT + 1
NO_WORD = QUESTION_FOUND + 1
TYPES = NO_WORD + 1


@dataclass(frozen=True)
class Marks:
    """A type for each character, and what the evidence holds for each sentence of the answer."""

    question: Ints
    answer: Ints
    # The type of special tokens and punctuation, which tells the model whether there is evidence.
    other: int
    matches: list[tuple[Range, Match]]


def mark(question: str, answer: str, evidence: Evidence | None) -> Marks:
    asked = {stem(word) for word in folded_words(question)}
    ranges = word_ranges(answer)
    words = [fold(answer[start:end]) for start, end in ranges]
    in_question = [stem(word) in asked for word in words]
    if evidence is None:
        plain = np.full(len(question), NO_WORD)
        return Marks(plain, _paint(len(answer), ranges, [int(flag) for flag in in_question]), PLAIN, [])

    starts = [start for start, _ in ranges]
    said = asked | set(map(stem, words))
    types: list[int] = []
    matches = []
    for _, sentence_end in sentence_ranges(answer):
        stop = bisect_left(starts, sentence_end)
        for first in range(len(types), stop, MAX_PASSAGE_WORDS):
            last = min(first + MAX_PASSAGE_WORDS, stop)
            match = evidence.match(words[first:last], question)
            matches.append(((starts[first], ranges[last - 1][1]), match))
            written = [answer[start:end] for start, end in ranges[first:last]]
            unrivalled = [not flag for flag in rivalled(written, match.passages, asked, said)]
            facts = (match.levels, unrivalled, match.in_place, in_question[first:last])
            types += (FIRST_MATCH + np.ravel_multi_index(np.array(facts), MATCH_FACTS)).tolist()

    # Whether the evidence has the question's words tells the model whether it is on topic.
    levels = evidence.match(folded_words(question)[:MAX_PASSAGE_WORDS]).levels
    found = [QUESTION_ABSENT if level == ABSENT else QUESTION_FOUND for level in levels]
    question_types = _paint(len(question), word_ranges(question)[:MAX_PASSAGE_WORDS], found)
    return Marks(question_types, _paint(len(answer), ranges, types), NO_WORD, matches)


def _paint(length: int, ranges: list[Range], types: list[int]) -> Ints:
    painted = np.full(length, NO_WORD)
    for (start, end), value in zip(ranges, types, strict=True):
        painted[start:end] = value
    return painted


def type_features() -> Floats:
    """For each type, the yes/no facts it stands for. Training learns a vector per fact, not per type."""
    rows = []
    for kind in range(TYPES):
        matched = FIRST_MATCH <= kind < QUESTION_ABSENT
        level, unrivalled, in_place, asked = np.unravel_index((kind - FIRST_MATCH) * matched, MATCH_FACTS)
        rows.append(
            [
                kind == ASKED or asked,
                in_place,
                matched and not unrivalled and not asked,
                matched and not unrivalled and not asked and not in_place and level != ABSENT,
                matched and level == ABSENT and not asked,
                *(matched and level == exact for exact in range(TRIGRAM + 1)),
                *(kind == exact for exact in (QUESTION_ABSENT, QUESTION_FOUND, NO_WORD)),
            ]
        )
    return np.array(rows, dtype=np.float64)
