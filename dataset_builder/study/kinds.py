"""What kind of text each edit removes or adds, judged by rules on its form."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import regex

from halluspan.rewriting.rewrite import Rewrite
from halluspan.spans import Range
from halluspan.words import fold, sentence_ranges, word_ranges

# An edit is of the first kind that fits.
KINDS = ("punctuation", "repetition", "clause", "number", "name", "other")
CLAUSE_WORDS = 4
# An edit repeats if it is this long, and half of its runs of `_RUN` words came earlier in the text.
REPETITION_WORDS, _RUN = 8, 4
# Each needs a space after it, unless it is full-width, so that 1,000 and 12:30 stay whole.
_PAUSE = regex.compile(r"[,;:،؛](?=\s)|[，；：]")
_NUMERALS = "〇零一二两三四五六七八九十百千万亿"
_NUMBER = regex.compile(rf"\d|^\W*第?[{_NUMERALS}]+[年月日个位次届名种]?\W*$")
# Chinese has no capitals, but marks titles and transcribed names.
_MARKED_NAME = regex.compile(r"《[^《》]+》|\p{Han}{1,4}[·•‧]\p{Han}{1,4}")


def classify(text: str, spans: Sequence[Range]) -> list[str]:
    """The kind of each span. A word counts as edited if any of its characters is."""
    if not spans:
        return []
    words = word_ranges(text)
    starts, ends = [start for start, _ in words], [end for _, end in words]
    openings = {bisect_left(starts, start) for start, _ in sentence_ranges(text)}
    cuts = sorted({*openings, *(bisect_left(starts, m.end()) for m in _PAUSE.finditer(text)), len(words)})
    folded = [fold(text[start:end]) for start, end in words]
    first: dict[tuple[str, ...], int] = {}
    repeats = [first.setdefault(tuple(folded[i : i + _RUN]), i) < i for i in range(len(words) - _RUN + 1)]
    named = {
        i
        for m in _MARKED_NAME.finditer(text)
        for i in range(bisect_left(starts, m.start()), bisect_left(starts, m.end()))
    }

    def kind(start: int, end: int) -> str:
        low, high = bisect_right(ends, start), bisect_left(starts, end)
        if low >= high:
            return "punctuation"
        runs = repeats[low : high - _RUN + 1]
        if high - low >= REPETITION_WORDS and 2 * sum(runs) >= len(runs):
            return "repetition"
        inside = cuts[bisect_left(cuts, low) : bisect_right(cuts, high)]
        if len(inside) > 1 and inside[-1] - inside[0] >= CLAUSE_WORDS:
            return "clause"
        if _NUMBER.search(text[start:end]):
            return "number"
        if any(i in named or (text[starts[i]].isupper() and i not in openings) for i in range(low, high)):
            return "name"
        return "other"

    return [kind(start, end) for start, end in spans]


def tally(texts: Iterable[tuple[str, Sequence[Range]]]) -> dict[str, dict[str, int]]:
    edits, characters = Counter[str](), Counter[str]()
    for text, spans in texts:
        for kind, (start, end) in zip(classify(text, spans), spans, strict=True):
            edits[kind] += 1
            characters[kind] += end - start
    return {kind: {"edits": edits[kind], "characters": characters[kind]} for kind in KINDS}


def by_insertion_alone(rewrite: Rewrite) -> bool:
    """Whether words were added and none removed: a correction that labels made from deletions cannot show."""
    changed = {kind for kind, text in rewrite.segments() if word_ranges(text)}
    return "inserted" in changed and "deleted" not in changed


def operations(rewrite: Rewrite) -> Counter[str]:
    """Count edits as replacements, deletions and insertions. Edits with only white space between are one."""
    found = Counter[str]()
    pending: set[str] = set()
    for kind, text in [*rewrite.segments(), ("kept", ".")]:
        if not text.strip():
            continue
        if kind != "kept":
            pending.add(kind)
        elif pending:
            found["replaced" if len(pending) > 1 else pending.pop()] += 1
            pending.clear()
    return found


def describe_edits(rewrites: Sequence[Rewrite]) -> dict[str, Any]:
    total = sum(map(operations, rewrites), Counter[str]())
    return {
        "deleted": tally((one.original, one.deletions) for one in rewrites),
        "inserted": tally((one.revised, one.insertions) for one in rewrites),
        "operations": {name: total[name] for name in ("replaced", "deleted", "inserted")},
        "unchanged": sum(one.original == one.revised for one in rewrites),
        "by_insertion_alone": sum(map(by_insertion_alone, rewrites)),
    }
