"""An ONNX graph under construction, in which an array stands for a constant."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[Any]
OPSETS = {"": 17, "com.microsoft": 1}
# onnxruntime's own fused operators.
_FUSED = {"Gelu", "MatMulIntegerToFloat", "MultiHeadAttention"}


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: str | Array | list[int], **attributes: Any) -> str:
        """Add a node, and return the name of its output."""
        return self.several(1, operator, *inputs, **attributes)[0]

    def several(
        self, count: int, operator: str, *inputs: str | Array | list[int], **attributes: Any
    ) -> list[str]:
        outputs = [f"{operator}_{len(self._nodes)}_{n}" for n in range(count)]
        names = [one if isinstance(one, str) else self._constant(np.asarray(one)) for one in inputs]
        domain = "com.microsoft" if operator in _FUSED else ""
        self._nodes.append(helper.make_node(operator, names, outputs, domain=domain, **attributes))
        return outputs

    def _constant(self, value: Array) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name

    def save(self, path: Path, inputs: list[str], outputs: dict[str, str]) -> None:
        """The weights go in a file of their own, which onnxruntime maps instead of reading it."""
        axes = ["batch", "tokens"]
        graph = helper.make_graph(
            [*self._nodes, *(helper.make_node("Identity", [made], [name]) for name, made in outputs.items())],
            "halluspan",
            [helper.make_tensor_value_info(name, TensorProto.INT64, axes) for name in inputs],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, [*axes, None]) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid(*entry) for entry in OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        onnx.save(model, path, save_as_external_data=True, location=f"{path.name}_data")
