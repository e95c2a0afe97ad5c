"""What speaks for putting a phrase of the evidence in the place of some words of the answer."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import regex
from rapidfuzz.distance import Indel, Prefix

from halluspan.correction.texts import Reading, Words, unit
from halluspan.spans import Ints, Mask, Range

Features = dict[str, Any]
# The longest replacement, in words. Two characters of an unspaced script count as one.
MAX_WORDS = 6
_DIGIT, _YEAR = regex.compile(r"\d"), regex.compile(r"(?<!\d)\d{4}(?!\d)")
# The only punctuation that a replacement may span, as in "May 3, 1990" or "3. Mai": no half of a bracket.
_SPANNABLE = regex.compile(r"[,.،、/:–] ?")


class Scene:
    """A sentence of the answer, its question, and every short phrase of the passages that bear on it."""

    def __init__(
        self, sentence: str, question: str, passages: Sequence[str], readings: Mapping[str, Reading]
    ) -> None:
        everything = np.concatenate([readings[text].vectors for text in (sentence, question, *passages)])
        self.answer, self.question, self.evidence = (
            Words(texts, readings, everything.mean(axis=0)) for texts in ([sentence], [question], passages)
        )
        evidence = self.evidence
        self.first, self.stop = np.array(_phrases(evidence)).T
        self.texts = [evidence.phrase(*ends) for ends in zip(self.first, self.stop, strict=True)]
        self.size = self.stop - self.first

        positions = np.arange(len(evidence))
        self.inside: Mask = (positions >= self.first[:, None]) & (positions < self.stop[:, None])
        distance = np.maximum(self.first[:, None] - positions, positions - self.stop[:, None] + 1)
        beside = ~self.inside & (evidence.source == evidence.source[self.first, None])
        self.nearness = beside / np.maximum(distance, 1)
        self.vectors = unit(self.inside.astype(np.float32) @ evidence.vectors)
        self.stops: Ints = self.inside @ evidence.stop[:-1].astype(np.int64) - evidence.stop[self.first]
        self.scripts = np.array([_script(text) for text in self.texts])
        self.shapes = np.array([_DIGIT.sub("0", text) for text in self.texts])
        self.years = np.array([bool(_YEAR.search(text)) for text in self.texts])

    def fitting(self, site: Range) -> Mask:
        """Phrases that could stand at `site` at all: in its script, with no more punctuation than it has."""
        script = _script(self.answer.phrase(*site))
        stops = self.answer.stop[site[0] + 1 : site[1]].sum()
        return np.asarray(np.isin(self.scripts, (script, "")) & (self.stops <= stops))

    def features(self, span: Range, site: Range) -> Features:
        """For each phrase, put at the words `site` of the answer because its words `span` are flagged."""
        same = self.size == site[1] - site[0]
        for place, word in enumerate(self.answer.folded[slice(*site)]):
            alike = np.array([_one_word(word, other) for other in self.evidence.folded])
            same &= alike[np.minimum(self.first + place, self.stop - 1)]
        # A phrase is most like itself, which says nothing about whether the answer was right.
        likeness = {name: value * ~same for name, value in (self._role(site) | self._form(site)).items()}
        context = self._context(span, site)
        confirms = {f"same_{name}": same * context[name] for name in ("passage", "near_answer")}
        return {
            "same": same,
            **confirms,
            **likeness,
            **context,
            **self._edges(site),
            **self._site(span, site),
        }

    def _role(self, site: Range) -> Features:
        answer, evidence, (a, b), i, j = self.answer, self.evidence, site, self.first, self.stop
        alike = np.pad(evidence.vectors @ answer.vectors.T, ((0, 1), (0, 1)))
        role = self.vectors @ unit(answer.vectors[a:b].sum(axis=0))
        to_site = alike[:, a:b].max(axis=1)
        return {
            "role": role,
            "role_lead": role - role.max(),
            "role_ends": np.minimum(alike[i, a], alike[j - 1, b - 1]),
            "role_first": alike[i, a],
            "role_last": alike[j - 1, b - 1],
            "role_worst": np.where(self.inside, to_site[:-1], 1).min(axis=1),
            "role_before": alike[i - 1, a - 1] * ~evidence.edge[i],
            "role_after": alike[j, b] * ~evidence.edge[j],
            "role_left_out_before": to_site[i - 1] * ~evidence.stop[i],
            "role_left_out_after": to_site[j] * ~evidence.stop[j],
        }

    def _form(self, site: Range) -> Features:
        answer, evidence, (a, b), i, j = self.answer, self.evidence, site, self.first, self.stop
        text, numbers = answer.phrase(a, b), answer.number[a:b].sum()
        counted = self.inside @ evidence.number.astype(np.int64)
        # The first word of a sentence has a capital whatever it is.
        telling = ~evidence.edge[i] & (a > 0)
        return {
            "other_kind": (counted > 0) != (numbers > 0),
            "other_numbers": abs(counted - numbers),
            "number": (counted > 0) & (numbers > 0),
            "number_shape": (self.shapes == _DIGIT.sub("0", text)) & (numbers > 0),
            "other_year": self.years != bool(_YEAR.search(text)),
            "name": (self.inside @ evidence.capital) & answer.capital[a:b].any() & telling,
            "other_capital_first": (evidence.capital[i] != answer.capital[a]) & telling,
            "other_capital_last": (evidence.capital[j - 1] != answer.capital[b - 1])
            & (telling | (b - a > 1)),
            "other_content_first": evidence.content[i] != answer.content[a],
            "other_content_last": evidence.content[j - 1] != answer.content[b - 1],
            "as_many_words": self.size == b - a,
            "other_words": abs(np.log(self.size / (b - a))),
            "other_length": abs(np.log(np.array([len(one) for one in self.texts]) / len(text))),
            "ending": np.array([one[-1] == text[-1] for one in self.texts]) & ~evidence.number[j - 1],
            "spelling": [Indel.normalized_similarity(one, text) * (numbers == 0) for one in self.texts],
            "shared_word": (evidence.folded[i] == answer.folded[a])
            | (evidence.folded[j - 1] == answer.folded[b - 1]),
        }

    def _context(self, span: Range, site: Range) -> Features:
        """Whether the words around the phrase are those around the site, or those of the question."""
        answer, evidence, (a, b), i, j = self.answer, self.evidence, site, self.first, self.stop
        rest = np.r_[: min(a, span[0]), max(b, span[1]) : len(answer)]
        said, asked = _among(evidence.stems, answer.stems[rest]), _among(evidence.stems, self.question.stems)
        alike = evidence.vectors @ np.concatenate([answer.vectors[rest], self.question.vectors]).T
        echo = alike.max(axis=1, initial=0)
        ours, theirs = np.append(answer.stems, "^"), np.append(evidence.stems, "$")
        return {
            **self._topic(rest),
            "near_answer": self.nearness @ (said * evidence.weight),
            "near_question": self.nearness @ (asked * evidence.weight),
            "near_echo": (np.sqrt(self.nearness) * echo).max(axis=1),
            "word_before": (theirs[i - 1] == ours[a - 1]) & ~evidence.edge[i],
            "word_after": (theirs[j] == ours[b]) & ~evidence.edge[j],
            "doubles_neighbour": (theirs[i] == ours[a - 1]) | (theirs[j - 1] == ours[b]),
            "echo": self.inside @ echo / self.size,
            "partly_said": self.inside @ (said & evidence.content),
            "nothing_new": ~(self.inside @ (~said & ~asked)),
        }

    def _topic(self, rest: Ints) -> Features:
        """How much of the question, and of the answer's words `rest`, the passages have."""
        evidence = self.evidence
        wanted = dict(zip(self.question.stems, self.question.weight, strict=True))
        wanted.update(zip(self.answer.stems[rest], self.answer.weight[rest], strict=True))
        weights = np.array(list(wanted.values()))
        weights /= max(weights.sum(), 1e-6)
        held = np.array(
            [_among(wanted, evidence.stems[evidence.source == n]) for n in range(len(evidence.texts))]
        )
        # A word that few passages hold says most about which of them is meant.
        fit = held @ (weights / np.maximum(held.sum(axis=0), 1))
        source = evidence.source[self.first]
        return {
            "on_topic": np.log(min(held.any(axis=0) @ weights, 0.4) + 0.03),
            "passage": fit[source] / max(fit.max(), 1e-6),
            "passage_share": np.sqrt(held @ weights)[source],
        }

    def _edges(self, site: Range) -> Features:
        """Whether the phrase is whole: no piece of a name, of a compound or of a token."""
        answer, evidence, (a, b), i, j = self.answer, self.evidence, site, self.first, self.stop
        bonds = self.inside @ evidence.bond[:-1] - evidence.bond[i]
        return {
            "words": np.log(self.size),
            "cohesion": bonds / np.maximum(self.size - 1, 1),
            "bond_before": evidence.bond[i],
            "bond_after": evidence.bond[j],
            "at_punctuation": _count(evidence.stop[i], evidence.stop[j]),
            "cuts_compound": _count(
                evidence.glued[i] != answer.glued[a], evidence.glued[j] != answer.glued[b]
            ),
            "cuts_name": _count(
                evidence.in_name[i] & ~answer.in_name[a], evidence.in_name[j] & ~answer.in_name[b]
            ),
            "cuts_token": _count(evidence.in_token[i], evidence.in_token[j]),
        }

    def _site(self, span: Range, site: Range) -> Features:
        """How far the replaced words stray from the flagged ones, and whether the evidence has them."""
        answer, positions = self.answer, np.arange(len(self.answer))
        flagged, replaced = ((positions >= first) & (positions < stop) for first, stop in (span, site))
        unknown = ~_among(answer.folded, self.evidence.folded) & answer.content
        return {
            "bias": 1,
            "moved": span != site,
            "site_grown": (replaced & ~flagged).sum(),
            "site_grown_unknown": (replaced & ~flagged & unknown).sum(),
            "site_shrunk": (flagged & ~replaced).sum(),
            "site_shrunk_name": (flagged & ~replaced & unknown & (answer.capital | answer.number)).sum(),
            "site_cuts_name": answer.in_name[list(site)].sum(),
            "site_cuts_word": (answer.glued | answer.in_token)[list(site)].sum(),
            "site_known": not (replaced & unknown).any(),
            "site_content": answer.content[replaced].any(),
        }


def _phrases(words: Words) -> list[Range]:
    found = []
    for first in range(len(words)):
        limit = MAX_WORDS * (2 if words.unspaced[first : first + 2].any() else 1)
        for stop in range(first + 1, min(first + limit, len(words)) + 1):
            found.append((first, stop))
            if words.edge[stop] or (words.stop[stop] and not _SPANNABLE.fullmatch(words.between[stop - 1])):
                break
    return found


def _one_word(one: str, other: str) -> bool:
    """Whether two folded words differ only in an ending, which is no correction."""
    shared = Prefix.similarity(one, other)
    return one == other or (one[0].isalpha() and shared >= max(4, len(one) - 3, len(other) - 3))


def _script(text: str) -> str:
    """That of the first letter; empty for a bare number."""
    return next((unicodedata.name(c, "").partition(" ")[0] for c in text if c.isalpha()), "")


def _among(words: Iterable[str], others: Iterable[str]) -> Mask:
    known = set(others)
    return np.array([word in known for word in words], dtype=np.bool_)


def _count(one: Mask, other: Mask) -> Ints:
    return np.add(one, other, dtype=np.int64)
