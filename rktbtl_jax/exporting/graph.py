"""Writing an ONNX graph as ordinary calls."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import GraphProto, ValueInfoProto, helper, numpy_helper

Tensor = str  # its name in the graph
_BATCH = "n"


class Graph:
    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []

    def input(self, name: str, dtype: Any, shape: Sequence[int], meaning: str) -> Tensor:
        """Declare an input of the graph. `shape` is that of one row."""
        self._inputs.append(_declared(name, dtype, shape, meaning))
        return name

    def output(
        self, name: str, tensor: Tensor, dtype: Any, shape: Sequence[int], meaning: str
    ) -> None:
        self._nodes.append(helper.make_node("Identity", [tensor], [name]))
        self._outputs.append(_declared(name, dtype, shape, meaning))

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> Tensor:
        """Add an operator to the graph, and return its result.

        Inputs that are not tensors become constants: float32, or int64 for whole numbers.
        """
        names = [each if isinstance(each, Tensor) else self._constant(each) for each in inputs]
        result = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def dense(self, x: Tensor, layer: Mapping[str, Any]) -> Tensor:
        x = self("MatMul", x, layer["kernel"])
        return self("Add", x, layer["bias"]) if "bias" in layer else x

    def columns(self, x: Tensor, start: int, end: int) -> Tensor:
        return self("Slice", x, [start], [end], [1])

    def finished(self, name: str) -> GraphProto:
        return helper.make_graph(self._nodes, name, self._inputs, self._outputs, self._constants)

    def _constant(self, value: Any) -> Tensor:
        array, name = np.asarray(value), f"constant_{len(self._constants)}"
        array = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        self._constants.append(numpy_helper.from_array(array, name))
        return name


def _declared(name: str, dtype: Any, shape: Sequence[int], meaning: str) -> ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, kind, [_BATCH, *shape], meaning)
