"""What a runtime offers: a model's outputs for windows of tokens."""

from collections.abc import Iterable
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from halluspan.detection.encoding import Encoder, Window

Vectors = NDArray[np.float32]
Output = Literal["logits", "middle_hidden_state", "last_hidden_state"]


class Network(Protocol):
    encoder: Encoder
    precision: str

    def run(self, windows: Iterable[Window], output: Output) -> list[Vectors]:
        """For each window, a row per position."""

    def weights(self) -> tuple[Any, Any]:
        """The transformers model and tokenizer that it stands for."""


def middle_layers(layers: int) -> list[int]:
    """Halfway up an encoder, words that play the same role lie close; the top serves its own task."""
    return [round(layers / 2), round(layers * 2 / 3)]
