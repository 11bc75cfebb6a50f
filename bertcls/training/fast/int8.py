"""All three products of a linear layer in int8, on fp32 weights that are rounded anew at each step.

The input and the weights are each rounded once, with a scale a row, and serve both passes. A scale that
would fall inside a sum of the backward pass is moved onto the gradient before that is rounded.
"""

import weakref
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bertcls.training.fast import kernels
from bertcls.training.fast.patching import forwards_replaced

OUTLIERS = 8
FEWEST_TOKENS = 48
"""Below this, rounding the weights costs more than the product saves."""


_nan_is_silent = np.errstate(all="ignore")  # The Trainer sees it in the loss.


@dataclass
class Rounded:
    """An input (tokens, features), as `integers * scales[:, None] * spread`."""

    integers: Tensor
    scales: np.ndarray
    spread: np.ndarray
    outliers: np.ndarray
    """The features that the forward pass takes from `exact` instead."""
    exact: Tensor
    """(tokens, outliers), in fp32."""


def _maxima_and_sums(values: np.ndarray, row_factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shape = kernels.STRIPES, values.shape[1]
    maxima, sums = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    kernels.survey_columns(values, row_factors, maxima, sums)
    return maxima.max(axis=0).view(np.float32) + kernels.TINY, sums.sum(axis=0)


def _by_rows(values: np.ndarray, column_factors: np.ndarray) -> tuple[Tensor, np.ndarray]:
    integers, scales = torch.empty(values.shape, dtype=torch.int8), np.empty(len(values), np.float32)
    kernels.quantize_rows(values, column_factors, integers.numpy(), scales)
    return integers, scales


@_nan_is_silent
def _round_input(inputs: Tensor) -> Rounded:
    """A few of an encoder's features are up to a hundred times the rest, and would use up the 8 bits.

    The largest stay in fp32. Of the others' excess, half moves to the weights. In BERT-base, the two steps
    cut the error of the last hidden state from 12% to 4%. Dropout changes it by 40%.
    """
    values = kernels.matrix(inputs)
    largest, _ = _maxima_and_sums(values, np.ones(len(values), np.float32))
    outliers = np.sort(np.argpartition(largest, -OUTLIERS)[-OUTLIERS:])
    largest[outliers] = kernels.TINY
    spread = np.sqrt(np.maximum(largest / largest.mean(), 1))
    factors = 1 / spread
    factors[outliers] = 0
    integers, scales = _by_rows(values, factors)
    # The weights' gradient can do with rounded outliers, each under a scale of its own.
    exact = values.take(outliers, axis=1)
    relative = exact / scales[:, None]
    spread[outliers] = np.abs(relative).max(axis=0) / 127 + kernels.TINY
    integers.numpy()[:, outliers] = np.rint(relative / spread[outliers])
    return Rounded(integers, scales, spread, outliers, torch.from_numpy(exact))


def _product(left: Tensor, right: Tensor, rows: np.ndarray, columns: np.ndarray, bias: Tensor | None = None) -> Tensor:
    sums = torch._int_mm(left, right)
    kernels.rescale(sums.numpy(), rows, columns, np.zeros_like(columns) if bias is None else bias.detach().numpy())
    return sums.view(torch.float32)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None, rounded: Rounded) -> Tensor:
        factors, outliers = rounded.spread.copy(), rounded.outliers
        factors[outliers] = 1
        weights, weight_scales = _by_rows(kernels.matrix(weight), factors)
        set_aside = weights.numpy()[:, outliers]
        weights.numpy()[:, outliers] = 0
        output = _product(rounded.integers, weights.T, rounded.scales, weight_scales, bias)
        output.addmm_(rounded.exact, torch.from_numpy(kernels.matrix(weight).take(outliers, axis=1)).T)
        weights.numpy()[:, outliers] = set_aside

        context.save_for_backward(rounded.integers, weights)
        context.scales = rounded.scales, rounded.spread, weight_scales, factors
        return output.view(*inputs.shape[:-1], -1).detach()

    @staticmethod
    @_nan_is_silent
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weights = context.saved_tensors
        input_scales, spread, weight_scales, factors = context.scales
        values = kernels.matrix(gradient)
        largest, sums = _maxima_and_sums(values, input_scales)
        of_inputs = of_weight = None
        if context.needs_input_grad[0]:
            integers, scales = _by_rows(values, weight_scales)
            of_inputs = _product(integers, weights, scales, 1 / factors).view(*gradient.shape[:-1], -1)
        if context.needs_input_grad[1]:
            scales = largest / 126  # One below the int8 limit leaves room to round up.
            integers = torch.empty(values.shape, dtype=torch.int8)
            kernels.quantize_dithered(values, input_scales, 1 / scales, integers.numpy())
            of_weight = _product(integers.T, inputs, scales, spread)
        return of_inputs, of_weight, torch.from_numpy(sums) if context.needs_input_grad[2] else None, None


class _Products:
    """Remembers its last input, which query, key and value have in common."""

    def __init__(self) -> None:
        self.last: tuple[weakref.ref[Tensor], int, Rounded] | None = None

    def linear(self, module: nn.Linear, inputs: Tensor) -> Tensor:
        if inputs.numel() < FEWEST_TOKENS * module.in_features:
            return nn.Linear.forward(module, inputs)
        if self.last is None or self.last[0]() is not inputs or self.last[1] != inputs._version:
            self.last = weakref.ref(inputs), inputs._version, _round_input(inputs)
        return _Linear.apply(inputs, module.weight, module.bias, self.last[2])


def applied(layers: nn.Module) -> AbstractContextManager[None]:
    """For fp32 layers on a CPU with VNNI. Without it, torch's int8 product is slower than fp32."""
    products = _Products()
    linears = (module for module in layers.modules() if type(module) is nn.Linear)
    return forwards_replaced({module: partial(products.linear, module) for module in linears})
