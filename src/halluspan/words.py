"""Words and sentences in any script, as ranges in the text as given."""

import unicodedata
from functools import lru_cache

import regex

from halluspan.spans import Range

# Scripts written without spaces: each character counts as a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[\p{{L}}--[{UNSPACED}]]"
_NUMBER = r"\d{1,3}(?:[ \u00a0\u202f]\d{3}){1,5}(?!\d)|\d+(?:[.,٫٬]\d+)*"
WORD = regex.compile(
    rf"{_NUMBER}|[\p{{L}}&&[{UNSPACED}]]\p{{M}}*|{_LETTER}[{_LETTER}\p{{M}}\u200c\u200d]*", regex.V1
)

# A full stop after an initial, a short title or a one- or two-digit ordinal ("3. Mai") ends nothing.
_BOUNDARY = regex.compile(
    r"\n|[。！？]+[”」』）]*|[!?؟।][\"”»)]{0,3}(?=\s)"
    r"|(?<!\b(?:\p{L}|\p{Lu}\p{Ll}|\d{1,2}))\.[\"”»)]{0,3}(?=\s++[^\s\p{Ll}])"
)
_IGNORED = regex.compile(r"[\u0300-\u036f\u064b-\u065f\u0670\u0640\u093c\u200c\u200d]")
_SAME_LETTER = str.maketrans("يىكةँ", "ییکهं")
_THOUSANDS = regex.compile(r"\D(?=\d{3}(?!\d))")


def word_ranges(text: str) -> list[Range]:
    """Numbers, words of spaced scripts, and single characters of unspaced ones."""
    return [match.span() for match in WORD.finditer(text)]


def sentence_ranges(text: str) -> list[Range]:
    """Sentences and lines, without the white space around them."""
    ranges = []
    start = 0
    for end in [*(match.end() for match in _BOUNDARY.finditer(text)), len(text)]:
        piece = text[start:end]
        if stripped := piece.strip():
            left = start + len(piece) - len(piece.lstrip())
            ranges.append((left, left + len(stripped)))
        start = end
    return ranges


@lru_cache(maxsize=1 << 16)
def fold(word: str) -> str:
    """What spellings of one word share: no case, accents, digit script or thousands separators."""
    if word[0].isdecimal():
        return "".join(str(int(c)) if c.isdecimal() else "." for c in _THOUSANDS.sub("", word))
    return _IGNORED.sub("", unicodedata.normalize("NFKD", word).casefold()).translate(_SAME_LETTER) or word


def folded_words(text: str) -> list[str]:
    return [fold(word) for word in WORD.findall(text)]
