"""A graph whose linear layers multiply in int8, prepared on a sample of the texts that it will read.

Plain rounding loses most of an encoder's signal, since a few features are a hundred times the rest. So part of each
large feature's size moves into the weights, and the bias takes back what rounding them adds on average.
"""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from bertcls.engine.graph import Graph, Value
from bertcls.engine.session import Session

MOVED_POWER = 0.55
EIGHT_BITS, SEVEN_BITS = 127, 63
"""The largest rounded weight. A CPU without VNNI adds pairs of products in 16 bits, where only the latter fits."""


class Features(NamedTuple):
    """Of a layer's input, each (features,)."""

    largest: np.ndarray
    mean: np.ndarray


class Int8Graph(Graph):
    def __init__(self, weights: Mapping[str, np.ndarray], seen: Mapping[str, Features], levels: int) -> None:
        super().__init__(weights)
        self.seen, self.levels = seen, levels

    def linears(self, rows: Value, *names: str) -> list[Value]:
        """In the form that ONNX Runtime fuses into one operator."""
        op, (largest, mean) = self.op, self.seen[names[0]]
        moved = np.maximum(largest / max(np.median(largest), 1e-3 * largest.max(), 1e-30), 1) ** MOVED_POWER
        weight, bias = (
            np.concatenate([self.weights[f"{name}.{part}"] for name in names]) for part in ("weight", "bias")
        )
        bias += weight @ mean
        weight *= moved
        scales = np.maximum(weight.max(axis=1), -weight.min(axis=1)) / self.levels + 1e-30
        np.rint(np.divide(weight, scales[:, None], out=weight), out=weight)
        bias -= weight @ (mean / moved) * scales

        integers, step, zero = self.ops("DynamicQuantizeLinear", 3, op("Mul", rows, 1 / moved))
        sums = op("MatMulInteger", integers, weight.astype(np.int8).T, zero)
        result = op("Add", op("Mul", self.cast(sums, np.float32), op("Mul", step, scales)), bias)
        return self.ops("Split", len(names), result, axis=1, num_outputs=len(names)) if names[1:] else [result]


@cache
def levels_here() -> int:
    """Tries the largest operands, since a sum that saturates raises no error."""
    graph, size = Graph({}), 64
    sums = graph.op("MatMulInteger", graph.input("rows", np.uint8, size, size), np.full((size, size), 127, np.int8))
    graph.output("sums", graph.cast(sums, np.float32), size, size)
    (found,) = Session(graph, threads=1).run({"rows": np.full((size, size), 255, np.uint8)})
    return EIGHT_BITS if (found == size * 255 * 127).all() else SEVEN_BITS
