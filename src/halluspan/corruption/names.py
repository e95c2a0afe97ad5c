"""Names in a sentence, typed by their capitals, quotation marks and neighbouring words."""

import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import regex

from halluspan.words import WORD, fold, folded_words

from .language import TABLES, Language
from .sites import Site

_CAPITAL = r"\p{Lu}[\p{L}\p{M}]*+(?:[-'’]\p{L}++)*+"
_PARTICLE = r"(?:van|von|de|del|della|da|di|du|der|la|of|the) "
# Whole runs, initials included, so that no piece of a longer name is taken for a name.
_RUN = regex.compile(rf"(?<![\w'’-])(?:\p{{Lu}}\. |{_CAPITAL} (?:{_PARTICLE}){{0,2}})*{_CAPITAL}")
_PLAIN = regex.compile(r"\p{Lu}[\p{Ll}\p{M}]{2,}(?: (?:van |von )?\p{Lu}[\p{Ll}\p{M}]{2,})?")
_QUOTED = regex.compile(r'《([^《》]+)》|[“„]([^“„”]+)[”“]|« ?([^«»]+?) ?»|"([^"]+)"|”([^”]+)”')
_TITLE = regex.compile(r"[\p{Lu}\p{Lo}][^,，.。]{1,40}")
_GIVEN_NAMES = frozenset(
    folded_words(tomllib.loads(Path(__file__).with_name("given_names.toml").read_text("utf-8"))["names"])
)
_LAST_WORD = regex.compile(r"(?r)(\w+) $")


def common_words(texts: Iterable[str], language: Language) -> set[str]:
    """Words that a capital does not make a name: they also occur in lower case, or after an article."""
    common = set(language.function_words)
    for text in texts:
        for before, word in pairwise(WORD.findall(text)):
            if word.islower() or fold(before) in language.articles:
                common.add(fold(word))
    return common - {"van", "von"}


def name_sites(sentence: str, language: Language, common: set[str]) -> Iterator[Site]:
    for match in _QUOTED.finditer(sentence):
        start, end = match.span(match.lastindex or 0)
        title = sentence[start:end]
        # One word in ordinary quotation marks is more often a term or a gloss.
        if _TITLE.fullmatch(title) and (" " in title or match[0].startswith("《")):
            yield Site(start, end, title, "title", _script(title))
    for kind, pattern in language.names.items():
        for match in pattern.finditer(sentence):
            if not language.function_words.intersection(map(fold, match[0].split())):
                yield Site(*match.span(), match[0], kind, _script(match[0]))
    for match in _RUN.finditer(sentence):
        name = match[0]
        if not _PLAIN.fullmatch(name) or common.intersection(folded_words(name)) or name in language.rivals:
            continue
        last = _LAST_WORD.search(sentence, 0, match.start())
        if kind := _kind(name, fold(last[1]) if last else "", language):
            ending = name[-2:] if language.inflects else ""
            yield Site(*match.span(), name, kind, _script(name) + ending)


def _kind(name: str, before: str, language: Language) -> str:
    """The type of a capitalised name that follows the word `before`; empty when there is no telling."""
    if before in language.place_cues:
        return "" if " " in name else "place"
    if " " in name and fold(name.split()[0]) in _GIVEN_NAMES:
        return "person"
    if language.code in TABLES:
        return ""
    # Without a table, names of one shape after the same word are taken to be of a kind.
    return "two words" if " " in name else before and f"after {before}"


def _script(text: str) -> str:
    return unicodedata.name(text[0], "").partition(" ")[0]
