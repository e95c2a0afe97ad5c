"""Matrices in 8 bits that keep an encoder's accuracy.

A few of an encoder's channels are far larger than the rest, and would leave the others almost no levels.
So each channel of a matrix's input is centred and scaled, and the matrix undoes that (SmoothQuant).
Some tokens are far larger too, so each token is rounded on its own scale, whatever else is in its batch.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from onnx import TensorProto
from torch import nn

from halluspan.int8.graph import Array, Graph

# How much of the channels' unevenness moves from the input into the matrix.
STRENGTH = 0.4
LEVELS = 127
ROWS_PER_BLOCK = 8192


@dataclass(frozen=True)
class Affine:
    """`x @ weight + bias`."""

    weight: Array
    bias: Array

    @classmethod
    def of(cls, *layers: nn.Linear) -> "Affine":
        """Layers that share an input, side by side."""
        weights, biases = zip(*((floats(one.weight), floats(one.bias)) for one in layers), strict=True)
        return cls(np.concatenate(weights).T, np.concatenate(biases))

    def after(self, smoothing: "Smoothing") -> "Affine":
        """The same map, of a smoothed input."""
        return Affine(self.weight * smoothing.scale[:, None], self.bias + smoothing.centre @ self.weight)

    def int8(self, graph: Graph, x: str) -> str:
        # Without VNNI, x86 adds neighbouring products in 16 bits. With each pair's sum in range too, that
        # cannot overflow, and every processor gives the same product.
        pairs = np.add.reduceat(self.weight, np.arange(0, len(self.weight), 2))
        levels, steps = _rounded(self.weight, np.abs(np.vstack([self.weight, pairs])).max(axis=0))
        step, zero = np.array(1 / LEVELS, np.float32), np.array(LEVELS + 1, np.uint8)
        largest = graph("Add", graph("ReduceMax", graph("Abs", x), axes=[2]), np.array(1e-12, np.float32))
        rounded = graph("QuantizeLinear", graph("Div", x, largest), step, zero)
        product = graph("MatMulIntegerToFloat", rounded, levels, step, steps, zero)
        return graph("Add", graph("Mul", product, largest), self.bias)


@dataclass(frozen=True)
class Smoothing:
    """A smoothed `x` is `(x - centre) / scale`."""

    centre: Array
    scale: Array

    @classmethod
    def none(cls, width: int) -> "Smoothing":
        return cls(np.zeros(width, np.float32), np.ones(width, np.float32))


@dataclass(frozen=True)
class Moments:
    """Each channel's mean and mean square, in what a layer was given."""

    mean: Array
    square: Array

    def smoothing(self, matrix: Affine, centred: bool = True) -> Smoothing:
        centre = self.mean * centred
        spread = np.sqrt(np.maximum(self.square - centre**2, 0))
        # A channel that was quiet in the few texts seen may not always be.
        spread = np.maximum(spread, np.median(spread) + 1e-6)
        size = np.sqrt(np.mean(matrix.weight**2, axis=1)) + 1e-6
        return Smoothing(centre, spread**STRENGTH / size ** (1 - STRENGTH))


@torch.inference_mode()
def observe(model: nn.Module, inputs: Iterable[Mapping[str, Array]]) -> dict[nn.Module, Moments]:
    """Run the model, and note what each linear layer is given."""
    sums: dict[nn.Module, Array | int] = defaultdict(int)

    def note(layer: nn.Module, given: tuple[torch.Tensor, ...]) -> None:
        x = given[0].flatten(0, -2)
        # DeBERTa also passes its table of positions through these layers; that product stays exact.
        if x.shape[0] == batch["input_ids"].size:
            sums[layer] = sums[layer] + floats(torch.stack([(x**power).sum(0) for power in range(3)]))

    hooks = [one.register_forward_pre_hook(note) for one in model.modules() if isinstance(one, nn.Linear)]
    for batch in inputs:
        model(**{name: torch.from_numpy(value) for name, value in batch.items()})
    for hook in hooks:
        hook.remove()
    return {layer: Moments(*np.asarray(total)[1:] / np.asarray(total)[0]) for layer, total in sums.items()}


def look_up(graph: Graph, table: nn.Embedding, ids: str) -> str:
    """Rows of an embedding table that is stored in 8 bits."""
    rows = map(floats, table.weight.detach().split(ROWS_PER_BLOCK))
    blocks = [_rounded(block, np.abs(block).max(axis=1, keepdims=True)) for block in rows]
    levels, steps = (graph("Gather", np.concatenate(part), ids) for part in zip(*blocks, strict=True))
    return graph("Mul", graph("Cast", levels, to=TensorProto.FLOAT), steps)


def floats(tensor: torch.Tensor) -> Array:
    return tensor.detach().float().numpy()


def _rounded(matrix: Array, largest: Array) -> tuple[Array, Array]:
    steps = np.maximum(largest, 1e-12) / LEVELS
    return np.rint(matrix / steps).astype(np.int8), steps
