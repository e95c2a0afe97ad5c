"""The edits that a person would have made to turn one text into another.

A longest common subsequence matches every stray space and "the". Here each separate stretch of kept
text has a price, so the alignment prefers few, long stretches.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import regex
from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from halluspan.errors import HalluspanError
from halluspan.files.sizes import check_size
from halluspan.words import WORD, sentence_ranges

# Flags are named because \X would count back over a whole row of them at each one.
_TOKEN = regex.compile(rf"{WORD.pattern}|\p{{Regional_Indicator}}{{2}}|\X", regex.V1)

# What keeping a token is worth, and what starting a kept stretch costs.
_SPACE, _SIGN, _WORD = 1, 4, 8
_STRETCH = 3
# One token kept between two edits of this many words is there by chance.
_LONG_EDIT = 5
# The most token pairs to tabulate; longer texts are first cut at shared stretches of this many tokens.
_TABLE_CELLS = 4_000_000
_ANCHOR = 16
# Tokens times changed tokens: any two texts of 200,000 characters, and longer ones that are alike.
MAX_WORK = 200_000**2
MAX_CHARS = 5_000_000

# Tokens that both texts share: where they start in the one and in the other, and how many they are.
_Block = tuple[int, int, int]


@dataclass(frozen=True)
class _Tokens:
    text: str
    ids: list[int]
    worth: list[int]
    offsets: list[int]

    @cached_property
    def sentence_edges(self) -> set[int]:
        return {0, len(self.text), *(edge for ends in sentence_ranges(self.text) for edge in ends)}


def diff(original: str, revised: str) -> list[tuple[int, int, str]]:
    """`(start, end, replacement)` for each changed range of `original`, in order."""
    check_size(max(len(original), len(revised)), MAX_CHARS, "characters", "compare the texts part by part")
    vocabulary: dict[str, int] = {}
    old, new = _tokenize(original, vocabulary), _tokenize(revised, vocabulary)
    blocks = _joined(_match(old.ids, new.ids, old.worth), len(old.ids), len(new.ids))
    blocks = _slid(_without_chance_matches(blocks, old, new), old, new)
    return [
        (old.offsets[i + size], old.offsets[next_i], revised[new.offsets[j + size] : new.offsets[next_j]])
        for (i, j, size), (next_i, next_j, _) in pairwise(blocks)
    ]


def _tokenize(text: str, vocabulary: dict[str, int]) -> _Tokens:
    tokens = _TOKEN.findall(text)
    worth = {token: _worth(token) for token in dict.fromkeys(tokens)}
    for token in worth:
        vocabulary.setdefault(token, len(vocabulary))
    return _Tokens(
        text,
        list(map(vocabulary.__getitem__, tokens)),
        list(map(worth.__getitem__, tokens)),
        list(accumulate(map(len, tokens), initial=0)),
    )


def _worth(token: str) -> int:
    return _WORD if WORD.match(token) else _SPACE if token.isspace() and "\n" not in token else _SIGN


def _match(old: list[int], new: list[int], worth: list[int], anchored: bool = False) -> list[_Block]:
    head = Prefix.similarity(old, new)
    tail = Postfix.similarity(old[head:], new[head:])
    last = (len(old) - tail, len(new) - tail, tail)
    old, new, worth = old[head : last[0]], new[head : last[1]], worth[head : last[0]]
    if not old or not new:
        inner = []
    elif len(old) * len(new) <= _TABLE_CELLS:
        inner = _best_blocks(old, new, worth)
    elif anchored:
        inner = _rough_blocks(old, new)
    else:
        inner = list(_between_anchors(old, new, worth))
    return [(0, 0, head), *((i + head, j + head, size) for i, j, size in inner), last]


def _best_blocks(old: list[int], new: list[int], worth: list[int]) -> list[_Block]:
    """The alignment whose kept tokens are worth most after paying for each stretch."""
    # For `old[:i]` and `new[:j]`: the best score, and the best if both last tokens are kept.
    best = np.zeros((len(old) + 1, len(new) + 1), dtype=np.int32)
    kept = np.full_like(best, -_WORD)
    others = np.array(new)
    for i, token in enumerate(old):
        np.copyto(
            kept[i + 1, 1:],
            np.maximum(kept[i, :-1], best[i, :-1] - _STRETCH) + worth[i],
            where=others == token,
        )
        np.maximum.accumulate(np.maximum(best[i], kept[i + 1]), out=best[i + 1])

    blocks = []
    i, j = len(old), len(new)
    while best[i, j]:
        if best[i - 1, j] == best[i, j]:
            i -= 1
        elif best[i, j - 1] == best[i, j]:
            j -= 1
        else:
            size = 1
            while kept[i - size, j - size] >= best[i - size, j - size] - _STRETCH:
                size += 1
            i, j = i - size, j - size
            blocks.append((i, j, size))
    return blocks[::-1]


def _rough_blocks(old: list[int], new: list[int]) -> list[_Block]:
    """Levenshtein's alignment, which rapidfuzz finds in linear memory and, for like texts, linear time."""
    allowed = MAX_WORK // max(len(old), len(new))
    distance = Levenshtein.distance(old, new, score_cutoff=allowed, score_hint=_ANCHOR)
    if distance > allowed:
        raise HalluspanError("the texts are too long and too different; compare them part by part")
    blocks = Levenshtein.editops(old, new, score_hint=distance).as_matching_blocks()
    return [(block.a, block.b, block.size) for block in blocks]


def _between_anchors(old: list[int], new: list[int], worth: list[int]) -> Iterator[_Block]:
    anchors = [block for block in _rough_blocks(old, new) if block[2] >= _ANCHOR]
    left = top = 0
    for right, bottom, length in [*anchors, (len(old), len(new), 0)]:
        for i, j, size in _match(old[left:right], new[top:bottom], worth[left:right], anchored=True):
            yield i + left, j + top, size
        yield right, bottom, length
        left, top = right + length, bottom + length


def _joined(blocks: Sequence[_Block], old_length: int, new_length: int) -> list[_Block]:
    """Blocks with an edit between each two. The outer ones, which may be empty, touch the ends."""
    joined = [(0, 0, 0)]
    for i, j, size in [*(block for block in blocks if block[2]), (old_length, new_length, 0)]:
        last_i, last_j, last_size = joined[-1]
        if (last_i + last_size, last_j + last_size) == (i, j):
            joined[-1] = (last_i, last_j, last_size + size)
        else:
            joined.append((i, j, size))
    return joined


def _without_chance_matches(blocks: list[_Block], old: _Tokens, new: _Tokens) -> list[_Block]:
    if len(blocks) < 3:
        return blocks
    edits = [
        max(old.worth[i + size : next_i].count(_WORD), new.worth[j + size : next_j].count(_WORD))
        for (i, j, size), (next_i, next_j, _) in pairwise(blocks)
    ]
    inner = []
    for (i, j, size), around in zip(blocks[1:-1], pairwise(edits), strict=True):
        visible = size - old.worth[i : i + size].count(_SPACE)
        if visible > 1 or (visible and min(around) < _LONG_EDIT):
            inner.append((i, j, size))
    return [blocks[0], *inner, blocks[-1]]


def _slid(blocks: list[_Block], old: _Tokens, new: _Tokens) -> list[_Block]:
    """From "The cat. The dog." delete "The cat. " rather than "cat. The ", which leaves the same text."""
    slid = blocks[:1]
    for next_i, next_j, next_size in blocks[1:]:
        i, j, size = slid.pop()
        shift = 0
        if j + size == next_j:
            shift = _best_shift(old, i + size, next_i, size, next_size)
        elif i + size == next_i:
            shift = _best_shift(new, j + size, next_j, size, next_size)
        slid += [(i, j, size + shift), (next_i + shift, next_j + shift, next_size - shift)]
    return _joined(slid, len(old.ids), len(new.ids))


def _best_shift(tokens: _Tokens, start: int, end: int, room_before: int, room_after: int) -> int:
    """Where a range can slide to cut most cleanly. Ties go right: of two copies, the later is the repeat."""
    back = forth = 0
    while back < room_before and tokens.ids[start - back - 1] == tokens.ids[end - back - 1]:
        back += 1
    while forth < room_after and tokens.ids[start + forth] == tokens.ids[end + forth]:
        forth += 1
    return max(range(forth, -back - 1, -1), key=lambda by: _cut(tokens, start + by) + _cut(tokens, end + by))


def _cut(tokens: _Tokens, at: int) -> int:
    """How natural a cut before token `at` is: best at a sentence's edge, then beside punctuation."""
    if tokens.offsets[at] in tokens.sentence_edges:
        return 3
    return int(_SIGN in tokens.worth[at - 1 : at + 1])
