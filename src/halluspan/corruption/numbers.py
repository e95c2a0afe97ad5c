"""Numbers and dates in a sentence, and others that could stand in their place."""

import random
from collections.abc import Iterable, Iterator

import regex

from halluspan.words import UNSPACED, word_ranges

from .language import Language
from .sites import Site

# No year is moved past this one, where it would be wrong on sight.
LATEST_YEAR = 2024
MAX_DIGITS = 15
_NEAR = 16
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"
# Part of a code, a range, a time or a score: "A4", "COVID-19", "1995-1999", "10:30".
_JOINED_LEFT = regex.compile(rf"(?:{_LETTER}[-.]?|\d ?[-–—:/~至到] ?|年[至到])$", regex.V1)
_JOINED_RIGHT = regex.compile(r" ?[-–—:/~至到] ?\d|年[至到]")
_SUFFIX = regex.compile(rf"[-:'’]?{_LETTER}|年代| के दशक", regex.V1)


def number_sites(sentence: str, language: Language) -> Iterator[Site]:
    for start, end in word_ranges(sentence):
        text, before, after = (
            sentence[start:end],
            sentence[max(0, start - _NEAR) : start],
            sentence[end:][:_NEAR],
        )
        if not text[0].isdecimal() or len(text) > MAX_DIGITS:
            continue
        if _JOINED_LEFT.search(before) or _JOINED_RIGHT.match(after):
            continue
        value, suffixed = _value(text), _SUFFIX.match(after)
        if text.isdecimal() and len(text) == 4 and 1000 <= value <= LATEST_YEAR + 20:
            yield Site(start, end, text, "era" if suffixed else "year")
        elif after.startswith("月"):
            yield Site(start, end, text, "month")
        elif suffixed:
            continue
        elif 1 <= value <= 31 and (before.endswith("月") or language.months.search(f"{before} {after}")):
            yield Site(start, end, text, "day")
        # Leaving 0 or 1 would break the agreement of the noun that follows.
        elif value > 1:
            yield Site(start, end, text, "share" if after.lstrip().startswith(("%", "٪")) else "number")


def other_number(site: Site, rng: random.Random) -> str:
    """A number of the same kind, digits and separators. It may equal the site's: callers check."""
    value = _value(site.text)
    if site.kind in ("year", "era"):
        # Steps of 20 keep a decade round, and keep the suffix that a year takes in Basque.
        step = rng.randint(1, 12) if site.kind == "year" else rng.choice((20, 40))
        later = value + step <= LATEST_YEAR and rng.random() < 0.5
        return in_digits_of(site.text, str(value + step if later else value - step))
    if site.kind in ("day", "month"):
        return in_digits_of(site.text, str(rng.randint(2, 28) if site.kind == "day" else rng.randint(1, 12)))
    width = len(str(value))
    # A round number stays round.
    unit = 10 ** (width - len(str(value).rstrip("0"))) if width > 2 else 1
    low, high = max(2, value // 2, 10 ** (width - 1)), min(value * 2 + 2, 10**width - 1)
    other = rng.randint(-(-low // unit), high // unit) * unit
    digits = iter(in_digits_of(site.text, str(other).zfill(sum(map(str.isdecimal, site.text)))))
    return "".join(next(digits) if character.isdecimal() else character for character in site.text)


def is_other_number(site: Site, text: str) -> bool:
    """Whether `text` looks like the site's number, yet is too far from it to be its rounding."""
    value, other = _value(site.text), _value(text)
    if site.kind in ("day", "month"):
        return other != value
    if regex.sub(r"\d", "0", text) != regex.sub(r"\d", "0", site.text):
        return False
    if site.kind in ("year", "era"):
        return 0 < abs(other - value) <= 60
    if site.kind == "share" and int(regex.split(r"\D", text)[0]) > 100:
        return False
    return 1.2 <= max(value, other) / min(value, other) <= 3


def keeps_order(site: Site, text: str, others: Iterable[Site]) -> bool:
    """Whether a sentence's numbers stay in their order, so that "from 280 to 425" never runs backwards."""
    values = (_value(other.text) for other in others if other.kind == site.kind and other is not site)
    return all((value - _value(site.text)) * (value - _value(text)) > 0 for value in values)


def in_digits_of(model: str, number: str) -> str:
    """`number`, written in the script of the first digit in `model`."""
    zero = next((ord(character) - int(character) for character in model if character.isdecimal()), ord("0"))
    return "".join(chr(zero + int(digit)) for digit in number)


def _value(text: str) -> int:
    """The digits as one whole number, whatever separates them."""
    return int("".join(filter(str.isdecimal, text)))
