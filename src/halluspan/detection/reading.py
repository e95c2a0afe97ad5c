"""The second reading: an encoder tuned for entailment reads part of an answer behind its best passages.

Token types say only whether the evidence has a word. This sees "fell" for "rose", a right value in the
wrong role, and a faithful paraphrase, at several times the cost.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import numpy as np

from halluspan.detection.encoding import Encoded, Encoder
from halluspan.detection.evidence import Match, Passage
from halluspan.detection.network import Network, Vectors
from halluspan.detection.settings import Settings
from halluspan.detection.tokens import tokenize
from halluspan.spans import Floats, Range
from halluspan.words import word_ranges

READER_SETTINGS = Settings(layout="passages", max_length=256)
# Sentences are read together up to this many words, behind this many tokens of evidence.
PART_WORDS, PASSAGE_TOKENS = 48, 112
QUESTION_CHARS = 160
PARTS_AT_ONCE = 64


@dataclass(frozen=True)
class Part:
    """Some sentences of answer number `owner`, from `offset` on, encoded behind their passages."""

    owner: int
    offset: int
    text: str
    encoded: Encoded


def word_states(
    reader: Network, answers: Iterable[tuple[str, str, Encoded]]
) -> Iterator[tuple[int, list[Range], Vectors]]:
    """From (question, answer, its first encoding): an answer's number, some of its words, their vectors."""
    parts = (part for n, answer in enumerate(answers) for part in _parts(reader.encoder, n, *answer))
    while some := list(islice(parts, PARTS_AT_ONCE)):
        found = iter(reader.run((one for part in some for one in part.encoded.windows), "last_hidden_state"))
        for part in some:
            states = [next(found)[window.kept] for window in part.encoded.windows]
            if states and (words := word_ranges(part.text)):
                vectors = part.encoded.tokens.per_word(np.concatenate(states), words)
                yield part.owner, [(part.offset + start, part.offset + end) for start, end in words], vectors


def second_logits(
    reader: Network, head: Sequence[float], answers: Sequence[tuple[str, str, Encoded]]
) -> list[Floats | None]:
    """For each answer, each character's log-odds, NaN outside words; None for an answer with no word."""
    found: dict[int, Floats] = {}
    weights = np.array(head[:-1])
    for number, words, vectors in word_states(reader, answers):
        if number not in found:
            found[number] = np.full(len(answers[number][1]), np.nan)
        for (start, end), logit in zip(words, (vectors * weights).sum(axis=1) + head[-1], strict=True):
            found[number][start:end] = logit
    return [found.get(number) for number in range(len(answers))]


def _parts(encoder: Encoder, owner: int, question: str, answer: str, first: Encoded) -> Iterator[Part]:
    groups: list[tuple[int, list[Match]]] = []
    for (start, _), match in first.matches:
        if not groups or sum(len(one.levels) for one in (*groups[-1][1], match)) > PART_WORDS:
            groups.append((start, []))
        groups[-1][1].append(match)
    for (start, matches), (end, _) in zip(groups, [*groups[1:], (len(answer), [])], strict=False):
        # Without its question, an answer like "In 1932." claims nothing.
        lead = " ".join(
            [*(passage.text for passage in _passages(encoder, matches)), question[-QUESTION_CHARS:]]
        )
        yield Part(owner, start, answer[start:end], encoder.encode(lead, answer[start:end]))


def _passages(encoder: Encoder, matches: Sequence[Match]) -> list[Passage]:
    """Each sentence's best passage, then its next best, while they fit."""
    ranked = chain(*zip_longest(*(match.passages for match in matches)), matches[0].others)
    chosen: list[Passage] = []
    room = PASSAGE_TOKENS
    for passage in {one.text: one for one in ranked if one}.values():
        room -= len(tokenize(encoder.tokenizer, passage.text).ids)
        if chosen and room < 0:
            break
        chosen.append(passage)
    return chosen
