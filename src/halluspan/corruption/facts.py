"""An index of the statements in many records, and of the names that they can lend each other."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from halluspan.records import Record
from halluspan.words import folded_words

from .language import Language, language_of
from .names import common_words, name_sites
from .numbers import number_sites
from .sentences import candidate_sentences
from .sites import Site

_DIGIT = regex.compile(r"\d")
# How many characters from a month its day or year stands, and from a number a word like "at least".
_DATE_REACH, _BOUND_REACH = 6, 16

Pools = dict[tuple[str, str], list[str]]


@dataclass(frozen=True)
class Statement:
    text: str
    sites: list[Site]


@dataclass(frozen=True)
class Facts:
    """One record's statements, best first, with the `pools` of names, by kind and form, of its language."""

    record: Record
    language: Language
    statements: list[Statement]
    pools: Pools


def index_facts(records: Sequence[Record]) -> list[Facts]:
    languages = [language_of(record.lang) for record in records]
    texts: dict[str, list[str]] = defaultdict(list)
    for record, language in zip(records, languages, strict=True):
        texts[language.code] += record.evidence
    common = {code: common_words(found, language_of(code)) for code, found in texts.items()}

    pools: dict[str, Pools] = {code: {} for code in texts}
    facts = []
    for record, language in zip(records, languages, strict=True):
        statements = [
            Statement(sentence, _sites(sentence, language, common[language.code]))
            for sentence in candidate_sentences(record, language)
        ]
        # Each name once a record, or a record's subject would crowd out every other name.
        for kind, form, text in dict.fromkeys(
            (s.kind, s.form, s.text) for st in statements for s in st.sites
        ):
            pools[language.code].setdefault((kind, form), []).append(text)
        facts.append(Facts(record, language, statements, pools[language.code]))
    return facts


def _sites(sentence: str, language: Language, common: set[str]) -> list[Site]:
    """The places where a swap makes the sentence say something else."""
    # "Not in 1990" stays true with almost any year.
    if language.negatives.search(sentence):
        return []
    months = [
        Site(*match.span(), match[0], "month name")
        for match in language.months.finditer(sentence)
        if _DIGIT.search(sentence, max(0, match.start() - _DATE_REACH), match.end() + _DATE_REACH)
    ]
    terms = [Site(*match.span(), match[0], "term") for match in language.terms.finditer(sentence)]
    # "More than 100" also makes "more than 50" true.
    bounds = [
        Site(m.start() - 6, m.end() + _BOUND_REACH, m[0], "") for m in language.bounds.finditer(sentence)
    ]
    unbounded = [
        site
        for site in [*number_sites(sentence, language), *months, *terms]
        if not any(map(site.overlaps, bounds))
    ]
    sites: list[Site] = []
    for site in [*unbounded, *name_sites(sentence, language, common)]:
        if folded_words(site.text) and sentence.count(site.text) == 1 and not any(map(site.overlaps, sites)):
            sites.append(site)
    return sites
