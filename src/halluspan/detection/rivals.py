"""Whether the evidence offers another number or name for a word's place, which suggests a wrong value."""

from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np

from halluspan.detection.evidence import Passage, stem
from halluspan.words import WORD, fold

PASSAGES = 8
# How much better than the word itself a rival must fit.
MARGIN = 1.15
# A shared word counts this much anywhere in its sentence, and more when near. Each pair is (floor, decay).
IN_ANSWER, IN_PASSAGE = (0.3, 0.7), (0.3, 0.85)
NAME = -1


def _kinds(words: Sequence[str]) -> list[int]:
    """For a number its length up to four, so that years rival years; NAME inside a sentence; else 0."""
    return [
        min(len(fold(word)), 4) if word[0].isdecimal() else NAME * (place > 0 and word[0].isupper())
        for place, word in enumerate(words)
    ]


@lru_cache(maxsize=256)
def _read(text: str) -> tuple[list[str], list[int]]:
    words = WORD.findall(text)
    return [stem(fold(word)) for word in words], _kinds(words)


def rivalled(
    words: Sequence[str], passages: Sequence[Passage], asked: Collection[str], said: Collection[str]
) -> list[bool]:
    """For each word of a sentence, as written: does a like word of the evidence fit its context better?

    `asked` holds the question's stems, and `said` also the whole answer's. None of those is a rival.
    """
    stems, kinds = [stem(fold(word)) for word in words], np.array(_kinds(words))
    read = [_read(passage.text) for passage in passages[:PASSAGES]]
    their_stems = [one for part, _ in read for one in part]
    their_kinds = np.array([kind for _, part in read for kind in part])
    found = np.zeros(len(words), dtype=np.bool_)
    if not kinds.any() or not their_kinds.any():
        return list(found.tolist())
    ours, source = np.flatnonzero(kinds), np.repeat(np.arange(len(read)), [len(part) for part, _ in read])
    same = np.array(stems)[:, None] == np.array(their_stems)
    theirs = np.flatnonzero((their_kinds != 0) | same[ours].any(axis=0))

    # What each word of the evidence says for each of our words, by how near to it the answer has that word.
    floor, decay = IN_ANSWER
    near = floor + (1 - floor) * decay ** np.abs(ours[:, None] - np.arange(len(words)))
    weights = np.array([(row[:, None] * same).max(axis=0) for row in near])
    weights = np.maximum(weights, [floor * (one in asked) for one in their_stems])
    weights *= ~same[ours] * np.array([min(len(one), 4) / 4 for one in their_stems])
    floor, decay = IN_PASSAGE
    reach = floor + decay ** np.abs(np.arange(len(source))[:, None] - theirs)
    fit = weights @ (reach * (source[:, None] == source[theirs]))

    unsaid = np.array([their_stems[place] not in said for place in theirs])
    rival = (fit * ((kinds[ours, None] == their_kinds[theirs]) & unsaid)).max(axis=1)
    found[ours] = rival > MARGIN * (fit * same[ours][:, theirs]).max(axis=1)
    return list(found.tolist())
