"""Choose between the ways of replacing a span, and leaving it alone, with a log-linear model."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from halluspan.correction.features import Scene
from halluspan.correction.result import Edit
from halluspan.correction.texts import Words
from halluspan.records import text_key
from halluspan.spans import Floats, Ints, Range
from halluspan.words import folded_words, word_ranges

WEIGHTS = Path(__file__).with_name("weights.json")
# Options past the best few hold next to no probability.
SHORTLIST = 50


@dataclass(frozen=True)
class Options:
    """Row k puts the scene's phrase `phrases[k]` in the place of the answer's words `sites[k]`."""

    scene: Scene
    names: list[str]
    features: Floats
    sites: list[Range]
    phrases: Ints

    def edit(self, row: int) -> Edit:
        """With offsets in the scene's sentence."""
        answer, evidence, phrase = self.scene.answer, self.scene.evidence, self.phrases[row]
        (a, b), first, text = self.sites[row], self.scene.first[phrase], self.scene.texts[phrase]
        # A capital that only starts a sentence does not travel with its word.
        if a == 0 and answer.capital[a]:
            text = text[0].upper() + text[1:]
        elif evidence.edge[first] and answer.raw[a].islower() and text[1:].islower():
            text = text[0].lower() + text[1:]
        return Edit(*answer.extent(a, b), answer.phrase(a, b), text, evidence.texts[evidence.source[first]])


def words_of(words: Words, start: int, end: int) -> Range | None:
    """The words that a range of characters touches."""
    touched = [n for n, (left, right) in enumerate(words.ranges) if left < end and start < right]
    return (touched[0], touched[-1] + 1) if touched else None


def options(scene: Scene, span: Range) -> Options:
    tables, sites, phrases = [], [], []
    for site in _sites(scene.answer, span):
        features, fitting = scene.features(span, site), np.flatnonzero(scene.fitting(site))
        table = np.stack(np.broadcast_arrays(*features.values()), axis=1, dtype=np.float64)
        tables.append(table[fitting])
        sites += [site] * len(fitting)
        phrases.append(fitting)
    return Options(scene, list(features), np.concatenate(tables), sites, np.concatenate(phrases))


def _sites(words: Words, span: Range) -> Iterator[Range]:
    """A span's ends are often a word out, or lie inside a name."""
    a, b = span
    bound = words.in_name | words.glued | words.in_token
    whole_start = next(n for n in range(a, -1, -1) if not bound[n])
    whole_end = next(n for n in range(b, len(bound)) if not bound[n])
    reach = 2 if words.unspaced[a:b].any() else 1
    starts, ends = (
        {*range(a - reach, a + reach + 1), whole_start},
        {*range(b - reach, b + reach + 1), whole_end},
    )
    for start, end in product(sorted(starts), sorted(ends)):
        if start < 0 or end > len(words) or max(start, a) >= min(end, b):
            continue
        crosses = words.stop[start + 1 : a + 1].any() or words.stop[b:end].any()
        if not crosses and (start == a or end == b or (start, end) == (whole_start, whole_end)):
            yield start, end


@cache
def shipped_weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS.read_bytes())["weights"])


def ranked(found: Options, weights: Mapping[str, float]) -> Iterator[tuple[Edit, float]]:
    """The changes that beat leaving the text alone, each with its probability if those before it are wrong.

    Options that give the same text count as one.
    """
    scores = found.features @ np.array([weights[name] for name in found.names])
    # "None of them" has the score 0.
    probs = np.exp(scores - np.logaddexp.reduce(scores, initial=0))
    sentence = found.scene.answer.text
    totals, edits = Counter[str](), dict[str, Edit]()
    for row in np.argsort(-probs, kind="stable")[:SHORTLIST]:
        edit = found.edit(row)
        revised = sentence[: edit.start] + edit.replacement + sentence[edit.end :]
        unchanged = found.features[row, found.names.index("same")]
        totals[sentence if unchanged else revised] += probs[row]
        edits.setdefault(revised, edit)
    left = 1.0
    for revised, prob in totals.most_common():
        if revised == sentence or _says_nothing_new(edits[revised], sentence):
            return
        yield _trimmed(edits[revised]), float(prob / max(left, prob, 1e-12))
        left -= prob


def _says_nothing_new(edit: Edit, sentence: str) -> bool:
    """Whether it only reorders its words, or repeats the sentence's: "between Paraguay and Paraguay"."""
    reordered = sorted(folded_words(edit.text)) == sorted(folded_words(edit.replacement))
    return reordered or any(
        holds(part, edit.replacement) for part in (sentence[: edit.start], sentence[edit.end :])
    )


def holds(text: str, phrase: str) -> bool:
    return f" {text_key(phrase)} " in f" {text_key(text)} "


def _trimmed(edit: Edit) -> Edit:
    """Without the whole words that it would write back at either end."""
    old, new = edit.text, edit.replacement
    starts = {s for s, _ in word_ranges(old)} & {s for s, _ in word_ranges(new)}
    left = max((n for n in starts if old[:n] == new[:n]), default=0)
    old, new = old[left:], new[left:]
    tails = {len(old) - e for _, e in word_ranges(old)} & {len(new) - e for _, e in word_ranges(new)}
    right = max((n for n in tails if n and old[-n:] == new[-n:]), default=0)
    old, new = old[: len(old) - right], new[: len(new) - right]
    return Edit(edit.start + left, edit.end - right, old, new, edit.passage)
