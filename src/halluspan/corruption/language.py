"""What the rules know of a language. `languages/en.toml` explains each key of a table."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import regex

from halluspan.words import UNSPACED, folded_words

TABLES = {path.stem: path for path in Path(__file__).with_name("languages").glob("*.toml")}

_SPACED = rf"[\w--[{UNSPACED}]]"
# A phrase neither starts nor ends inside a word, unless its script has no spaces.
_START = rf"(?:(?=[{UNSPACED}])|(?<!{_SPACED}|\w['’-]))"
_END = rf"(?:(?<=[{UNSPACED}])|(?!{_SPACED}|['’-]\w))"


@dataclass(frozen=True)
class Language:
    code: str
    function_words: frozenset[str]
    articles: frozenset[str]
    place_cues: frozenset[str]
    inflects: bool
    names: dict[str, regex.Pattern[str]]
    openers: regex.Pattern[str]
    asides: regex.Pattern[str]
    hedges: regex.Pattern[str]
    bounds: regex.Pattern[str]
    negatives: regex.Pattern[str]
    verbs: regex.Pattern[str]
    opposites: dict[str, str]
    months: regex.Pattern[str]
    terms: regex.Pattern[str]
    rivals: dict[str, list[str]]
    clauses: list[str]


def language_of(tag: str) -> Language:
    """The table for a tag such as `de` or `zh-Hans`; a language without one gets an empty table."""
    return _load(regex.split("[-_]", tag.lower())[0])


def strays_into_english(text: str, lang: str) -> bool:
    """Whether a text that should be in `lang` reads as English. Only a language with a table can tell."""
    language, english, words = language_of(lang), language_of("en"), folded_words(text)
    if language is english or language.code not in TABLES:
        return False
    own, foreign = (len(known.function_words.intersection(words)) for known in (language, english))
    return foreign > own


@cache
def _load(code: str) -> Language:
    table: dict[str, Any] = tomllib.loads(TABLES[code].read_text("utf-8")) if code in TABLES else {}

    def words(key: str) -> frozenset[str]:
        return frozenset(folded_words(table.get(key, "")))

    def phrases(key: str) -> regex.Pattern[str]:
        return _any_of(_split(table.get(key, "")), regex.IGNORECASE)

    months, terms = ([_split(group) for group in table.get(key, [])] for key in ("months", "terms"))
    negated = dict(pair.split(" > ") for pair in _split(table.get("negations", "")))
    opposites = {negative: plain for plain, negative in negated.items()} | negated
    return Language(
        code=code,
        function_words=words("function_words") | words("articles") | words("place_cues"),
        articles=words("articles"),
        place_cues=words("place_cues"),
        inflects=table.get("inflects", False),
        names={kind: regex.compile(pattern, regex.V1) for kind, pattern in table.get("names", {}).items()},
        openers=phrases("openers"),
        asides=phrases("asides"),
        hedges=phrases("hedges"),
        bounds=phrases("bounds"),
        negatives=phrases("negatives"),
        verbs=_any_of(opposites),
        opposites=opposites,
        months=_any_of(word for group in months for word in group),
        terms=_any_of(word for group in terms for word in group),
        rivals={word: group for group in [*months, *terms] for word in group},
        clauses=table.get("clauses", []),
    )


def _split(listed: str) -> list[str]:
    return [" ".join(phrase.split()) for phrase in listed.split(",") if phrase.strip()]


def _any_of(phrases: Iterable[str], flags: int = 0) -> regex.Pattern[str]:
    choices = "|".join(map(regex.escape, sorted(phrases, key=len, reverse=True))) or "(?!)"
    return regex.compile(f"{_START}(?:{choices}){_END}", regex.V1 | flags)
