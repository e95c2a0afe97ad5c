"""Write a BERT, RoBERTa or DeBERTa-v3 encoder as a graph of fused 8-bit operators.

It is written out, not traced, so that smoothing can be folded into the weights and attention is one operator.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnx import TensorProto
from transformers import PreTrainedModel

from halluspan.detection.network import middle_layers
from halluspan.int8.graph import Array, Graph
from halluspan.int8.quantize import Affine, Smoothing, floats, look_up, observe


def write_graph(model: PreTrainedModel, inputs: Sequence[Mapping[str, Array]], path: Path) -> None:
    """`inputs` are examples, from which the sizes of activations are learnt."""
    body: Any = model.base_model
    config, layers, graph = model.config, list(body.encoder.layer), Graph()
    seen = observe(model, inputs)
    relative = _RelativePositions(graph, model) if config.model_type == "deberta-v2" else None
    projections = [
        [getattr(one.attention.self, name + "_proj" * bool(relative)) for name in ("query", "key", "value")]
        for one in layers
    ]
    entering = [seen[three[0]].smoothing(Affine.of(*three)) for three in projections]
    entering.append(Smoothing.none(config.hidden_size))

    def add_and_norm(x: str, block: Any, inner: Smoothing, skip: str, old: Smoothing, new: Smoothing) -> str:
        """Smoothing is folded into the layer norms, so only the skip connection has to undo it."""
        dense = Affine.of(block.dense).after(inner)
        added = Affine(dense.weight, dense.bias + old.centre).int8(graph, x)
        # onnxruntime would fuse an Add with the norm, into an operator that is several times slower.
        both = graph("Sum", added, graph("Mul", skip, old.scale))
        return graph("LayerNormalization", both, *_norm(block, new), epsilon=config.layer_norm_eps)

    x = _embedded(graph, model, "token_type_ids" in inputs[0])
    x = graph("LayerNormalization", x, *_norm(body.embeddings, entering[0]), epsilon=config.layer_norm_eps)
    mask = graph("Cast", "attention_mask", to=TensorProto.INT32)
    levels = [x]
    for number, (layer, three) in enumerate(zip(layers, projections, strict=True)):
        first, after = entering[number : number + 2]
        mixed = seen[layer.attention.output.dense].smoothing(Affine.of(layer.attention.output.dense))
        # Attention averages the values, so smoothing them smooths its result.
        both, value = Affine.of(*three[:2]), Affine.of(three[2])
        joint = Affine(
            np.hstack([both.weight, value.weight / mixed.scale]),
            np.hstack([both.bias, (value.bias - mixed.centre) / mixed.scale]),
        )
        q, k, v = graph.several(3, "Split", joint.after(first).int8(graph, x), axis=2)
        bias = relative.bias(q, k, *three[:2]) if relative else ""
        scale = (config.hidden_size // config.num_attention_heads * (3 if relative else 1)) ** -0.5
        heads = config.num_attention_heads
        attended = graph("MultiHeadAttention", q, k, v, "", mask, bias, num_heads=heads, scale=scale)

        widen = Affine.of(layer.intermediate.dense)
        middle = seen[layer.intermediate.dense].smoothing(widen)
        x = add_and_norm(attended, layer.attention.output, mixed, x, first, middle)
        wide = seen[layer.output.dense].smoothing(Affine.of(layer.output.dense), centred=False)
        active = graph("Gelu", widen.after(middle).int8(graph, x))
        x = add_and_norm(graph("Mul", active, 1 / wide.scale), layer.output, wide, x, middle, after)
        levels.append(x)

    outputs = {"last_hidden_state": x}
    if (classifier := getattr(model, "classifier", None)) is not None:
        head = Affine.of(classifier)
        plain = (
            graph("Add", graph("Mul", levels[n], entering[n].scale), entering[n].centre)
            for n in middle_layers(len(layers))
        )
        logits = graph("Add", graph("MatMul", x, head.weight), head.bias)
        outputs = {"logits": logits, "middle_hidden_state": graph("Mean", *plain)}
    graph.save(path, list(inputs[0]), outputs)


def _norm(block: Any, smoothing: Smoothing) -> tuple[Array, Array]:
    norm = block.LayerNorm
    return floats(norm.weight) / smoothing.scale, (floats(norm.bias) - smoothing.centre) / smoothing.scale


def _length(graph: Graph) -> str:
    return graph("Shape", "input_ids", start=1)


def _embedded(graph: Graph, model: PreTrainedModel, typed: bool) -> str:
    tables: Any = model.base_model.embeddings
    x = look_up(graph, tables.word_embeddings, "input_ids")
    if tables.position_embeddings is not None:
        # RoBERTa counts positions from after its padding token's id.
        first = tables.position_embeddings.padding_idx
        places = floats(tables.position_embeddings.weight)[0 if first is None else first + 1 :]
        x = graph("Add", x, graph("Slice", places, [0], _length(graph)))
    if tables.token_type_embeddings is not None:
        types = floats(tables.token_type_embeddings.weight)
        x = graph("Add", x, graph("Gather", types, "token_type_ids") if typed else types[0])
    return x


class _RelativePositions:
    """DeBERTa's scores between each token's content and its distance to another token."""

    def __init__(self, graph: Graph, model: PreTrainedModel) -> None:
        encoder: Any = model.base_model.encoder
        self.graph, self.heads = graph, model.config.num_attention_heads
        self.table = encoder.get_rel_embedding()
        span = len(self.table) // 2
        buckets = encoder.get_rel_pos(torch.zeros(1, span, 1))[0].numpy()
        # A text of n tokens needs only the 2n middle rows of the table.
        n = _length(graph)
        self.rows = graph("Sub", [span], n), graph("Add", [span], n)
        square = graph("Concat", n, n, axis=0)
        shape = graph("Concat", graph("Shape", "input_ids", end=1), [self.heads], square, axis=0)
        self.picks = [
            graph("Expand", graph("Add", graph("Slice", one, [0, 0], square), n), shape)
            for one in (buckets, -buckets)
        ]

    def bias(self, q: str, k: str, query: torch.nn.Linear, key: torch.nn.Linear) -> str:
        graph, scores = self.graph, []
        for content, layer, picks in zip((q, k), (key, query), self.picks, strict=True):
            places = floats(layer(self.table)).T.reshape(self.heads, -1, len(self.table))
            places = places / np.float32(np.sqrt(3 * places.shape[1]))
            by_head = graph("Transpose", graph("Reshape", content, [0, 0, self.heads, -1]), perm=[0, 2, 1, 3])
            products = graph("MatMul", by_head, graph("Slice", places, *self.rows, [2]))
            scores.append(graph("GatherElements", products, picks, axis=3))
        return graph("Add", scores[0], graph("Transpose", scores[1], perm=[0, 1, 3, 2]))
