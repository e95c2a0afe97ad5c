"""The ways to make a statement wrong. Each returns None where it has no safe change to offer."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass
from string import Formatter

import regex

from halluspan.words import fold, folded_words

from .facts import Facts, Statement
from .numbers import LATEST_YEAR, in_digits_of, is_other_number, keeps_order, other_number
from .sites import Site

DATES = ("year", "era", "month", "day", "month name")
NUMBERS = ("number", "share")
# Not places: a town's country, named further on, would leave "it lies in ..." true.
MOVABLE = ("year", "number", "person")
SAME_EVIDENCE_SHARE = 0.3
TRIES = 12
_CONNECTIVE = regex.compile(r"[\p{P}\s]*")


@dataclass(frozen=True)
class Edit:
    """Put `lead + text` in place of `start:end`. Only `text` is marked."""

    start: int
    end: int
    text: str
    lead: str = ""


def kind_of(site: Site) -> str:
    return "date" if site.kind in DATES else "number" if site.kind in NUMBERS else "name"


class Editor:
    """Proposes wrong versions of one record's statements."""

    def __init__(self, facts: Facts, rng: random.Random) -> None:
        self.language, self.pools, self.rng = facts.language, facts.pools, rng
        self.asked = set(folded_words(facts.record.question))
        self.known = Counter(word for text in facts.record.evidence for word in folded_words(text))
        self.movable: dict[tuple[str, str], list[tuple[str, Statement]]] = defaultdict(list)
        for statement in facts.statements:
            for site in statement.sites:
                if site.kind in MOVABLE:
                    self.movable[site.kind, site.form].append((site.text, statement))

    def edit(self, statement: Statement, kind: str) -> Edit | None:
        if kind == "negation":
            return self._negate(statement.text)
        if kind == "clause":
            return self._add_clause(statement)
        sites = [site for site in statement.sites if kind_of(site) == kind]
        # What the question already says is seldom what an answer gets wrong.
        sites.sort(key=lambda site: (self.asked.issuperset(folded_words(site.text)), self.rng.random()))
        for site in sites:
            moved = self._from_evidence(site, statement) if self.rng.random() < SAME_EVIDENCE_SHARE else None
            if text := moved or self._from_elsewhere(site, statement):
                return Edit(site.start, site.end, text)
        return None

    def _from_elsewhere(self, site: Site, statement: Statement) -> str | None:
        """A stand-in that the evidence does not mention."""
        for _ in range(TRIES):
            if site.text[0].isdecimal():
                text = other_number(site, self.rng)
            else:
                text = self.rng.choice(
                    self.language.rivals.get(site.text) or self.pools[site.kind, site.form]
                )
            if self._is_new(text) and _fits(site, text, statement):
                return text
        return None

    def _from_evidence(self, site: Site, statement: Statement) -> str | None:
        """A right name or number in the wrong role, which looking words up in the evidence cannot find."""
        others = self.movable[site.kind, site.form]
        here = self._content(statement.text)
        for text, home in self.rng.sample(others, min(TRIES, len(others))):
            there = self._content(home.text)
            # A text that is said twice, or in a like sentence, may well be true here too.
            alike = len(here & there) > 0.3 * min(len(here), len(there))
            once = any(self.known[word] == 1 for word in folded_words(text))
            if once and not alike and home is not statement and _fits(site, text, statement):
                return text
        return None

    def _negate(self, sentence: str) -> Edit | None:
        """Deny the first verb that the table knows, or affirm it if it is denied."""
        verb = self.language.verbs.search(sentence)
        # "Some are" and "some are not" can both be true.
        if verb is None or self.language.hedges.search(sentence) or self.language.bounds.search(sentence):
            return None
        rest = f"{sentence[: verb.start()]} {sentence[verb.end() :]}"
        if self.language.negatives.search(rest):
            return None
        return Edit(*verb.span(), self.language.opposites[verb[0]])

    def _add_clause(self, statement: Statement) -> Edit | None:
        if not self.language.clauses:
            return None
        years = [int(site.text) for site in statement.sites if site.kind == "year"]
        first = min(max([1950, *years]), LATEST_YEAR - 10)
        people = next((names for (kind, _), names in self.pools.items() if kind == "person"), [""])
        for _ in range(TRIES):
            template = self.rng.choice(self.language.clauses)
            slots = {
                "year": in_digits_of(statement.text, str(self.rng.randint(first, LATEST_YEAR))),
                "number": in_digits_of(statement.text, str(self.rng.randint(11, 60))),
                "person": self.rng.choice(people),
            }
            if all(self._is_new(slots[name]) for _, name, _, _ in Formatter().parse(template) if name):
                clause = template.format(**slots)
                text = _CONNECTIVE.sub("", clause, count=1)
                stop = len(statement.text) - 1
                return Edit(stop, stop, text, lead=clause.removesuffix(text))
        return None

    def _is_new(self, text: str) -> bool:
        return any(word not in self.known and word not in self.asked for word in folded_words(text))

    def _content(self, text: str) -> set[str]:
        return set(folded_words(text)) - self.language.function_words - self.asked


def _fits(site: Site, text: str, statement: Statement) -> bool:
    """Whether `text` is plausible in the site's place, and means something else."""
    if site.text[0].isdecimal():
        return is_other_number(site, text) and keeps_order(site, text, statement.sites)
    if site.kind in ("term", "month name"):
        return text != site.text
    # Names with a word or a stem in common may name the same thing.
    shared = set(folded_words(text)) & set(folded_words(site.text))
    return not shared and fold(text)[:4] != fold(site.text)[:4] and 0.4 <= len(text) / len(site.text) <= 2.5
