"""The second reading: an encoder tuned for entailment reads part of an answer behind its best passages.

Token types say only whether the evidence has a word. This sees "fell" for "rose", a right value in the
wrong role, and a faithful paraphrase, at several times the cost.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import numpy as np

from halluspan.detection.encoding import Encoded, Encoder
from halluspan.detection.evidence import Match, Passage, share_held
from halluspan.detection.network import Network, Vectors
from halluspan.detection.settings import Reader, Settings
from halluspan.detection.tokens import tokenize
from halluspan.spans import Floats, Range
from halluspan.words import folded_words, word_ranges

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
    # The share of its words that the evidence has, but not in the passages that there was room for.
    unshown: float


def word_states(
    network: Network, answers: Iterable[tuple[str, str, Encoded]]
) -> Iterator[tuple[Part, list[Range], Vectors]]:
    """From (question, answer, its first encoding): each part, its words in the answer, and their vectors."""
    parts = (part for n, answer in enumerate(answers) for part in _parts(network.encoder, n, *answer))
    while some := list(islice(parts, PARTS_AT_ONCE)):
        found = iter(network.run((one for part in some for one in part.encoded.windows), "last_hidden_state"))
        for part in some:
            states = [next(found)[window.kept] for window in part.encoded.windows]
            if states and (words := word_ranges(part.text)):
                vectors = part.encoded.tokens.per_word(np.concatenate(states), words)
                yield part, [(part.offset + start, part.offset + end) for start, end in words], vectors


def second_logits(
    network: Network, reader: Reader, answers: Sequence[tuple[str, str, Encoded]]
) -> list[Floats | None]:
    """For each answer, each character's log-odds, NaN outside words; None for an answer with no word."""
    found: dict[int, Floats] = {}
    weights, bias = np.array(reader.head[:-1]), reader.head[-1]
    for part, words, vectors in word_states(network, answers):
        if part.owner not in found:
            found[part.owner] = np.full(len(answers[part.owner][1]), np.nan)
        # A summary of a long text looks unsupported to a reader that saw a few of its sentences.
        logits = (vectors * weights).sum(axis=1) + bias - reader.allowance * part.unshown
        for (start, end), logit in zip(words, logits, strict=True):
            found[part.owner][start:end] = logit
    return [found.get(number) for number in range(len(answers))]


def _parts(encoder: Encoder, owner: int, question: str, answer: str, first: Encoded) -> Iterator[Part]:
    groups: list[tuple[int, list[Match]]] = []
    for (start, _), match in first.matches:
        if not groups or sum(len(one.levels) for one in (*groups[-1][1], match)) > PART_WORDS:
            groups.append((start, []))
        groups[-1][1].append(match)
    for (start, matches), (end, _) in zip(groups, [*groups[1:], (len(answer), [])], strict=False):
        text, shown = answer[start:end], _passages(encoder, matches)
        # Without its question, an answer like "In 1932." claims nothing.
        lead = " ".join([*(passage.text for passage in shown), question[-QUESTION_CHARS:]])
        words, related = folded_words(text), [passage for match in matches for passage in match.passages]
        unshown = share_held(words, [*shown, *related]) - share_held(words, shown)
        yield Part(owner, start, text, encoder.encode(lead, text), unshown)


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
