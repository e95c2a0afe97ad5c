"""The one encoding: (question, answer, evidence) to windows, and token scores back to characters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from tokenizers import Tokenizer

from halluspan.detection.evidence import Evidence, Match
from halluspan.detection.marks import NO_WORD, PLAIN, mark
from halluspan.detection.settings import SEPARATOR, Settings
from halluspan.detection.tokens import Tokens, tokenize
from halluspan.spans import Ints, Range


@dataclass(frozen=True)
class Window:
    """One input of the model. Its positions `kept` speak for the answer's tokens `covers`."""

    ids: Ints
    types: Ints
    kept: slice
    covers: slice


@dataclass(frozen=True)
class Encoded:
    tokens: Tokens
    windows: list[Window]
    # Whether evidence was given and the model reads it.
    grounded: bool
    matches: list[tuple[Range, Match]]


class Encoder:
    def __init__(self, tokenizer: Tokenizer, settings: Settings, pad_id: int, unknown_id: int) -> None:
        self.tokenizer, self.settings, self.pad_id = tokenizer, settings, pad_id
        self._release()
        self._unknown_id = unknown_id
        self._special_ids = [i for i, token in tokenizer.get_added_tokens_decoder().items() if token.special]
        self._alone = self._frame("a")
        self._paired = self._frame("a", "b")
        if settings.layout == "separator":
            self._paired = (
                self._alone[0],
                tokenizer.encode(SEPARATOR, add_special_tokens=False).ids,
                self._alone[2],
            )
        # Many answers often share one long document.
        self._evidence = lru_cache(maxsize=4)(Evidence)

    def _release(self) -> None:
        """A call through transformers' wrapper leaves its truncation and padding on in this tokenizer."""
        if self.tokenizer.truncation or self.tokenizer.padding:
            self.tokenizer.no_truncation()
            self.tokenizer.no_padding()

    def _frame(self, first: str, second: str | None = None) -> tuple[list[int], list[int], list[int]]:
        """The special tokens that this tokenizer puts before, between and after texts."""
        probe = self.tokenizer.encode(first, second)
        inside = [i for i, segment in enumerate(probe.sequence_ids) if segment is not None]
        between = [probe.ids[i] for i in range(inside[0], inside[-1]) if i not in inside]
        return probe.ids[: inside[0]], between, probe.ids[inside[-1] + 1 :]

    def _ids(self, tokens: Tokens) -> Ints:
        """A literal `</s>` or `<pad>` in a user's text must not act as one."""
        return np.where(np.isin(tokens.ids, self._special_ids), self._unknown_id, tokens.ids)

    def encode(self, question: str, answer: str, evidence: Iterable[str] = ()) -> Encoded:
        """Cover the whole answer with overlapping windows, each led by the question."""
        self._release()
        if self.settings.layout == "answer" or not question.strip():
            question = ""
        asked, tokens = tokenize(self.tokenizer, question), tokenize(self.tokenizer, answer)
        index = self._evidence(tuple(evidence)) if evidence and self.settings.marks == "evidence" else None
        grounded = index is not None and bool(index.passages)
        marks = mark(question, answer, index if grounded else None)

        def types(part: Tokens, per_character: Ints) -> Ints:
            lowest = part.lowest(per_character, NO_WORD)
            return np.where(lowest == NO_WORD, marks.other, lowest)

        before, between, after = self._paired if question else self._alone
        # Every window repeats the question, so a very long one gives its end, where the asking usually is.
        tail = slice(
            -(self.settings.max_length * (3 if self.settings.layout == "passages" else 1) // 4), None
        )
        head_ids = _join(before, self._ids(asked)[tail], between)
        head_types = _join(
            [marks.other] * len(before), types(asked, marks.question)[tail], [marks.other] * len(between)
        )
        ids, answer_types = self._ids(tokens), types(tokens, marks.answer)
        offset = len(head_ids)
        windows = []
        for seen, covers in _slide(len(ids), self.settings.max_length - offset - len(after)):
            kept = slice(offset + covers.start - seen.start, offset + covers.stop - seen.start)
            window_types = _join(head_types, answer_types[seen], [marks.other] * len(after))
            windows.append(Window(_join(head_ids, ids[seen], after), window_types, kept, covers))
        return Encoded(tokens, windows, grounded, marks.matches)

    def pad(self, windows: Sequence[Window], length: int) -> dict[str, Ints]:
        """A batch under the names that transformers' models take."""
        ids = np.full((len(windows), length), self.pad_id)
        mask, types = np.zeros_like(ids), np.full_like(ids, PLAIN)
        for row, window in enumerate(windows):
            size = len(window.ids)
            ids[row, :size], mask[row, :size], types[row, :size] = window.ids, 1, window.types
        batch = {"input_ids": ids, "attention_mask": mask}
        return batch if self.settings.marks == "none" else {**batch, "token_type_ids": types}


def _join(*parts: Sequence[int] | Ints) -> Ints:
    return np.concatenate([np.asarray(part, dtype=np.int64) for part in parts])


def _slide(count: int, room: int) -> list[tuple[slice, slice]]:
    """Which tokens each window sees, and which it speaks for: those nearer its middle than another's."""
    if count <= room:
        return [(slice(0, count), slice(0, count))] if count else []
    steps = -(-(count - room) // max(1, room * 3 // 4))
    starts = [(count - room) * step // steps for step in range(steps + 1)]
    cuts = [0, *((a + room + b) // 2 for a, b in pairwise(starts)), count]
    return [(slice(start, start + room), slice(cuts[i], cuts[i + 1])) for i, start in enumerate(starts)]
