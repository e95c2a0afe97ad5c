"""Flagged text that can go without harm to the rest: a later sentence, a bracket, or an added clause."""

from collections.abc import Iterator

import regex

from halluspan.correction.texts import size
from halluspan.corruption.language import TABLES, language_of
from halluspan.spans import Mask, Range
from halluspan.words import sentence_ranges, word_ranges

# The share of a piece's words that must be flagged.
FLAGGED = 0.7
# What is left of a sentence, and a clause that goes, have at least this many words.
MIN_WORDS = 4

# Words that hang a clause on a sentence that is complete without it. Model-written, like the tables.
_CONNECTIVES = """and but which who whose where although while whereas including making
und aber wobei obwohl während och men vilket medan där ja mutta joka jossa mikä vaikka ale přičemž který která které kde
y pero aunque donde mientras però on mentre et mais qui où dont tandis ma dove sebbene eta baina
ولكن لكن مما حيث وقد وهو وهي كما و اما ولی और लेकिन जबकि जिससे जिसे"""
_CLAUSE = regex.compile(
    rf"(?:[,،;] (?:{'|'.join(_CONNECTIVES.split())}) |，(?:并|而且|此外|另外|同时|其中|加上|还|也|这))"
    r"(?P<body>[^,，،;()（）]+?)(?=[.!。！।]?$)"
)
_RELATIVE = regex.compile(r", (?:which|who|whose) (?P<body>[^,;()]+),(?= (?!and |but |or )\p{Ll})")
_BRACKET = regex.compile(r" ?[(（](?P<body>[^()（）]+)[)）]")
_STATEMENT = regex.compile(r'\p{L}[^"“”«»]*[.!。！।]')


def removable(answer: str, flagged: Mask) -> Iterator[Range]:
    """Ranges that do not overlap, each with the punctuation and space that would be left over."""
    sentences = sentence_ranges(answer)
    gone: list[Range] = []
    # Backwards, because a sentence that the next one leans on can go only if that one does.
    needed = False
    for number, (start, end) in reversed(list(enumerate(sentences))):
        text, marks = answer[start:end], flagged[start:end]
        before = sentences[number - 1][1] if number else 0
        # The first sentence is the answer itself, and one after a colon is what was announced.
        free = number > 0 and not needed and answer[before - 1] not in ":："
        if free and _STATEMENT.fullmatch(text) and size(text) >= MIN_WORDS and _share(text, marks) >= FLAGGED:
            gone.append(_with_space(answer, before, (start, end)))
            continue
        needed = any(language_of(code).openers.match(text) for code in TABLES)
        gone += [(start + left, start + right) for left, right in _pieces(text, marks)] if marks.any() else []
    done = 0
    for start, end in sorted(gone):
        if end > done:
            yield max(start, done), end
            done = end


def _with_space(answer: str, before: int, sentence: Range) -> Range:
    """A sentence that opens a paragraph takes the space after it, so that the line break stays."""
    start, end = sentence
    opens = "\n" in answer[before:start] and answer[end : end + 1] == " "
    return (start, end + 1) if opens else (before, end)


def _pieces(text: str, marks: Mask) -> Iterator[Range]:
    for pattern in (_BRACKET, _RELATIVE, _CLAUSE):
        for match in pattern.finditer(text):
            body, (start, end) = match["body"], match.span()
            inside, words = marks[slice(*match.span("body"))], word_ranges(body)
            if _share(body, inside) < FLAGGED or not inside[words[-1][1] - 1]:
                continue
            # A run of capitals after ", and" is the end of a list.
            lower = sum(not body[left].isupper() for left, _ in words)
            is_clause = size(body) >= MIN_WORDS - 1 and 2 * lower > len(words)
            if size(text[:start] + text[end:]) >= MIN_WORDS and (pattern is _BRACKET or is_clause):
                yield start, end


def _share(text: str, marks: Mask) -> float:
    words = word_ranges(text)
    return sum(bool(marks[start:end].any()) for start, end in words) / max(len(words), 1)
