"""Flagged text that can go without harm to the rest: a later sentence, a bracket, or an added clause."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
import regex

from halluspan.correction.texts import size
from halluspan.corruption.language import TABLES, language_of
from halluspan.spans import Mask, Range, to_ranges
from halluspan.words import sentence_ranges, word_ranges

# The share of a piece's words that must be flagged.
FLAGGED = 0.7
# What is left of a sentence, and a clause that goes, have at least this many words.
MIN_WORDS = 4

# Words that hang a clause on a sentence that is complete without it. Model-written, like the tables.
_CONNECTIVES = """and but which who whose where although while whereas including making
und aber wobei obwohl während och men vilket medan där
ja mutta joka jossa mikä vaikka ale přičemž který která které kde
y pero aunque donde mientras però on mentre et mais qui où dont tandis ma dove sebbene eta baina
ولكن لكن مما حيث وقد وهو وهي كما و اما ولی और लेकिन जबकि जिससे जिसे"""
# Words that add a circumstance after a comma. A main clause does not start with them.
_CIRCUMSTANCES = """after because with without thanks despite plus so weil nachdem da mit ohne sowie was
efter eftersom med utan trots koska sillä kun joten protože po s což takže včetně
tras porque con sin gracias incluido cuando amb sense després perquè gràcies quan avec sans après car parce
grâce lorsque ce dopo perché poiché senza grazie che quando
بعد مع بسبب لأن که چون زیرا با जो क्योंकि जिसमें तथा"""
# These start an addition with no comma too. There they must be flagged themselves, or they may join a list.
_UNPUNCTUATED = "and after because und och efter eftersom et y i e ja eta और و"
_TAIL = r"(?P<body>[^,，،;()（）]+?)(?=[.!。！।]?$)"
_BARE_CLAUSE = regex.compile(rf"(?<![,،;]) (?=(?:{'|'.join(_UNPUNCTUATED.split())}) ){_TAIL}")
_CLAUSE = regex.compile(
    rf"(?:[,،;] (?:{'|'.join(f'{_CONNECTIVES} {_CIRCUMSTANCES}'.split())}) |، و|，(?![他她它])){_TAIL}"
)
_RELATIVE = regex.compile(r", (?:which|who|whose) (?P<body>[^,;()]+),(?= (?!and |but |or )\p{Ll})")
_BRACKET = regex.compile(r" ?[(（](?P<body>[^()（）]+)[)）]")
_STATEMENT = regex.compile(r'\p{L}[^"“”«»]*[.!。！।]')


def removable(answer: str, flagged: Mask) -> Iterator[Range]:
    """Ranges that do not overlap, each with the punctuation and space that would be left over."""
    sentences = sentence_ranges(answer)
    free = _free(answer, flagged, sentences)
    for first, stop in to_ranges(free):
        before, start, end = sentences[first - 1][1], sentences[first][0], sentences[stop - 1][1]
        # Text that opens a paragraph takes the space after it, so that the line break stays.
        opens = "\n" in answer[before:start] and answer[end : end + 1] == " "
        yield (start, end + 1) if opens else (before, end)
    for start, end in compress(sentences, ~free):
        done = 0
        for left, right in sorted(_pieces(answer[start:end], flagged[start:end])):
            if left >= done:
                yield start + left, start + right
                done = right


def _free(answer: str, flagged: Mask, sentences: Sequence[Range]) -> Mask:
    """The sentences that can go whole. The first cannot: it is the answer itself."""
    free = np.zeros(len(sentences), dtype=np.bool_)
    # Backwards, because a sentence that the next one leans on ("It ...") can go only if that one does.
    needed = False
    for number in range(len(sentences) - 1, 0, -1):
        place = slice(*sentences[number])
        text, announced = answer[place], answer[sentences[number - 1][1] - 1] in ":："
        if not needed and not announced and _STATEMENT.fullmatch(text) and size(text) >= MIN_WORDS:
            free[number] = _share(text, flagged[place]) >= FLAGGED
        needed = not free[number] and any(language_of(code).openers.match(text) for code in TABLES)
    return free


def _pieces(text: str, marks: Mask) -> Iterator[Range]:
    whole = size(text)
    for pattern in (_BRACKET, _RELATIVE, _CLAUSE, _BARE_CLAUSE):
        for match in pattern.finditer(text, overlapped=pattern is _BARE_CLAUSE):
            body, (start, end) = match["body"], match.span()
            inside, words = marks[slice(*match.span("body"))], word_ranges(body)
            if _share(body, inside) < FLAGGED or not inside[words[-1][1] - 1]:
                continue
            if pattern is _BARE_CLAUSE and not (inside[0] and size(body) >= MIN_WORDS):
                continue
            # A run of capitals after ", and" is the end of a list.
            lower = sum(not body[left].isupper() for left, _ in words)
            is_clause = size(body) >= MIN_WORDS - 1 and 2 * lower > len(words)
            # Other short brackets are mostly glosses, which evidence lacks although they are right.
            is_figure = pattern is _BRACKET and any(map(str.isdecimal, body))
            # A Chinese comma may also follow a mere opening ("According to the museum,"), which is short.
            least = max(MIN_WORDS, size(body) * (match[0][0] == "，"))
            if whole - size(match[0]) >= least and (is_figure or is_clause):
                yield start, end


def _share(text: str, marks: Mask) -> float:
    words = word_ranges(text)
    return sum(bool(marks[start:end].any()) for start, end in words) / max(len(words), 1)
