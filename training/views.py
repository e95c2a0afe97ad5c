"""The ways in which one answer can be shown to a model, in training and in evaluation."""

import random
from collections.abc import Sequence
from dataclasses import replace

from halluspan.records import Record

from .recipe import View

UNRELATED_TEXTS = 3
SNIPPETS, SNIPPET_CHARS = 2, 120
# Views that differ each time they are drawn.
RANDOM_VIEWS = ("noisy", "off_topic", "snippets")


def show(record: Record, view: View, others: Sequence[Record], rng: random.Random) -> Record:
    """`others` supply the unrelated evidence."""
    if view in ("noisy", "off_topic"):
        unrelated = [
            o for o in rng.choices(others, k=200) if o.lang == record.lang and o.evidence != record.evidence
        ]
        noise = tuple(
            text for other in unrelated[: rng.randint(1, UNRELATED_TEXTS)] for text in other.evidence
        )
        return replace(record, evidence=noise + record.evidence if view == "noisy" else noise)
    if view == "snippets":
        # As a search engine shows them: cut anywhere, and not always holding the answer.
        text = " ".join(record.evidence)
        starts = [rng.randrange(max(1, len(text) - SNIPPET_CHARS)) for _ in range(SNIPPETS if text else 0)]
        return replace(record, evidence=tuple(f"… {text[s : s + SNIPPET_CHARS]} …" for s in starts))
    if view == "evidence":
        return record
    return replace(record, question=record.question if view == "question" else "", evidence=())
