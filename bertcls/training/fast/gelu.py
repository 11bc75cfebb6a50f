"""GELU and its slope from polynomials. They are off by far less than the int8 products beside them."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from numba import float32, prange
from numpy.polynomial import Chebyshev, Polynomial
from torch import Tensor, nn
from transformers.activations import GELUActivation

from bertcls.training.fast.kernels import kernel, matrix
from bertcls.training.fast.patching import forwards_replaced

REACH = 4.5
"""Past this, GELU is 0 or x to within 2e-5."""
DEGREE = 19


def _gate(x: float) -> float:
    return (1 + math.erf(x / math.sqrt(2))) / 2


def _slope(x: float) -> float:
    return _gate(x) + x * math.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def _fitted(curve: Callable[[float], float]) -> tuple[np.float32, ...]:
    """Both curves are 1/2 plus an odd function. These are its odd powers' coefficients, highest first."""
    nodes = np.cos(np.linspace(0, np.pi, DEGREE + 1))  # With both ends, so that the flat tails are right.
    series = Chebyshev.fit(nodes, [curve(REACH * node) - 0.5 for node in nodes], DEGREE)
    return tuple(series.convert(kind=Polynomial).coef[::-2].astype(np.float32))


GATE, SLOPE = _fitted(_gate), _fitted(_slope)


@kernel
def _times_curve(factors: np.ndarray, values: np.ndarray, curve: tuple[np.float32, ...], out: np.ndarray) -> None:
    """`factors * (1/2 + t * curve(t * t))`, where `t` is `values / REACH`, held between -1 and 1."""
    for i in prange(len(values)):
        factor, source, target = factors[i], values[i], out[i]
        for j in range(len(source)):
            t = min(max(source[j] * float32(1 / REACH), float32(-1)), float32(1))
            total = float32(0)
            for power in range(len(curve)):
                total = total * (t * t) + curve[power]
            target[j] = factor[j] * (float32(0.5) + t * total)


def _times(factors: Tensor, values: Tensor, curve: tuple[np.float32, ...]) -> Tensor:
    out = torch.empty(values.shape)
    _times_curve(matrix(factors), matrix(values), curve, matrix(out))
    return out


class _Gelu(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        values = values.contiguous()
        context.save_for_backward(values)
        return _times(values, values, GATE)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return _times(gradient, context.saved_tensors[0], SLOPE)


def applied(encoder: nn.Module) -> AbstractContextManager[None]:
    return forwards_replaced({module: _Gelu.apply for module in encoder.modules() if type(module) is GELUActivation})
