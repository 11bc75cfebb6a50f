"""Writing an ONNX graph one operator at a time."""

from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from bertcls.engine.weights import place_of

OPSET, IR_VERSION = 20, 9
Value = str
"""The name of a tensor in the graph."""


class Graph:
    """In fp32. `weights` holds a saved model's tensors by name."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.weights = weights
        self.constants: dict[Value, np.ndarray] = {}
        self.linear_inputs: dict[str, Value] = {}
        """What each call of `linears` read, by the first of its names."""
        self._proto = helper.make_graph([], "bertcls", [], [])

    def input(self, name: str, dtype: type, *shape: int | str) -> Value:
        self._proto.input.append(helper.make_tensor_value_info(name, _element(dtype), shape))
        return name

    def output(self, name: str, value: Value, *shape: int | str) -> None:
        self._proto.node.append(helper.make_node("Identity", [value], [name]))
        self._proto.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))

    def op(self, kind: str, *inputs: Value | Any, **attributes: Any) -> Value:
        """An input that is no `Value` becomes a constant."""
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def ops(self, kind: str, count: int, *inputs: Value | Any, **attributes: Any) -> list[Value]:
        """For an operator with `count` outputs."""
        results = [f"{kind}_{len(self._proto.node)}_{index}" for index in range(count)]
        self._proto.node.append(helper.make_node(kind, list(map(self.value, inputs)), results, **attributes))
        return results

    def value(self, given: Value | Any) -> Value:
        if isinstance(given, str):
            return given
        array, name = np.asanyarray(given), f"constant_{len(self.constants)}"
        self.constants[name] = np.asanyarray(array, np.float32 if array.dtype.kind == "f" else None, order="C")
        return name

    def cast(self, value: Value, dtype: type) -> Value:
        return self.op("Cast", value, to=_element(dtype))

    def dense(self, rows: Value, name: str) -> Value:
        """The linear layer `name` on (rows, features), always in fp32."""
        return self.op("Gemm", rows, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"], transB=1)

    def linears(self, rows: Value, *names: str) -> list[Value]:
        """Layers that read the same input. A subclass may round their products."""
        self.linear_inputs[names[0]] = rows
        return [self.dense(rows, name) for name in names]

    def model(self, apart: Container[Value] = ()) -> ModelProto:
        """The constants named in `apart` are only declared: by their place in a file, or else to be handed over."""
        model = helper.make_model(self._proto, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
        for name, array in self.constants.items():
            tensor = model.graph.initializer.add()
            if name in apart:
                tensor.name, tensor.data_type, tensor.data_location = name, _element(array.dtype), TensorProto.EXTERNAL
                tensor.dims.extend(array.shape)
                file, offset = place_of(array) or (Path("memory"), 0)
                for key, value in {"location": file.name, "offset": offset, "length": array.nbytes}.items():
                    tensor.external_data.add(key=key, value=str(value))
            else:
                tensor.CopyFrom(numpy_helper.from_array(array, name))
        return model


def _element(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
