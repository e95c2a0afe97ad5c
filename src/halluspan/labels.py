"""Labels over characters as labels over any tokenizer's tokens."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypedDict

from tokenizers import Tokenizer

from halluspan.detection.tokens import tokenize
from halluspan.errors import HalluspanError
from halluspan.files.tables import Row
from halluspan.records import read_labels
from halluspan.spans import Range, to_mask, to_probs

# The label that transformers' losses skip.
IGNORED = -100


class TokenLabels(TypedDict):
    """One entry per token, under the names that `Trainer` and its collators read."""

    input_ids: list[int]
    attention_mask: list[int]
    offset_mapping: list[Range]
    # 1 if any of the token's characters is marked, else 0.
    labels: list[int]
    # The mean probability of the token's characters.
    probs: list[float]


def token_labels(tokenizer: Any, text: str, spans_or_soft_labels: Iterable[Any]) -> TokenLabels:
    """Tokenize all of `text`, special tokens included, and label each token.

    `tokenizer` is from transformers or tokenizers. The labels are `(start, end)` pairs, or
    `{"start", "end", "prob"}` of which those above 0.5 count as marked. For `"In 1990."` and
    `[(3, 7)]`, the tokens `<s> ▁In ▁1990 . </s>` get the labels `[-100, 0, 1, 0, -100]`.
    """
    given = list(spans_or_soft_labels)
    column = "soft_labels" if any(isinstance(s, Mapping) and "prob" in s for s in given) else "hard_labels"
    hard, soft = read_labels(Row("token_labels", {column: given}), len(text))
    marked, probs = to_mask(hard, len(text)).astype(float), to_probs(soft, len(text))

    # A lone surrogate, which no tokenizer takes, becomes one other character, so offsets hold.
    text = text.encode(errors="replace").decode()
    with _whole(tokenizer) as backend:
        tokens, encoding = tokenize(backend, text), backend.encode(text)
    labels, means = [IGNORED] * len(encoding), [0.0] * len(encoding)
    positions = [i for i, segment in enumerate(encoding.sequence_ids) if segment is not None]
    offsets = encoding.offsets
    per_token = zip(positions, tokens.sizes(), tokens.mean(marked), tokens.mean(probs), strict=True)
    for position, size, share, mean in per_token:
        start, end = offsets[position]
        if size:
            labels[position], means[position] = int(share > 0), float(mean)
        elif start < end:
            # White space, or one of several tokens that split a character's bytes.
            labels[position], means[position] = int(marked[start:end].any()), float(probs[start:end].mean())
    return {
        "input_ids": encoding.ids,
        "attention_mask": encoding.attention_mask,
        "offset_mapping": offsets,
        "labels": labels,
        "probs": means,
    }


@contextmanager
def _whole(tokenizer: Any) -> Iterator[Tokenizer]:
    """The tokenizer's engine, for a moment without the truncation and padding that its last call left on."""
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if not isinstance(backend, Tokenizer):
        name = type(tokenizer).__name__
        raise HalluspanError(f"{name} gives no character offsets; pass a tokenizer whose `is_fast` is true")
    truncation, padding = backend.truncation, backend.padding
    backend.no_truncation()
    backend.no_padding()
    try:
        yield backend
    finally:
        if truncation:
            backend.enable_truncation(**truncation)
        if padding:
            backend.enable_padding(**padding)
