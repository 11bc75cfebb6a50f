"""All three products of a linear layer in int8, on fp32 weights that are rounded anew at each step.

The input and the weights are each rounded once, with a scale a row, and serve both passes. A scale that
would fall inside a sum of the backward pass is moved onto the gradient before that is rounded.
"""

import weakref
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bertcls.training.fast import rounding
from bertcls.training.fast.kernels import matrix
from bertcls.training.fast.patching import forwards_replaced
from bertcls.training.fast.products import Product

FEWEST_TOKENS = 48
"""Below this, rounding the weights costs more than the product saves."""


class Rounded(NamedTuple):
    """An input (tokens, features), as `integers * scales[:, None] * spread`."""

    integers: np.ndarray
    scales: np.ndarray
    spread: np.ndarray
    moved: np.ndarray
    """The part of `spread` that goes to the weights: all of it, but none for the outliers."""
    outliers: np.ndarray
    rest: np.ndarray
    """(tokens, outliers): what `integers * scales[:, None] * moved` lacks of the input."""


def _tensor(rescaled: np.ndarray, *shape: int) -> Tensor:
    return torch.from_numpy(rescaled.view(np.float32).reshape(shape))


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None, rounded: Rounded, product: Product
    ) -> Tensor:
        weights, scales, exact = rounding.round_weights(matrix(weight), rounded.moved, rounded.outliers, product.levels)
        sums = product(rounded.integers, weights.T)
        offsets = np.zeros_like(scales) if bias is None else bias.numpy(force=True)
        rounding.rescale_and_add(sums, rounded.scales, scales, offsets, rounded.rest, exact)

        context.save_for_backward(torch.from_numpy(rounded.integers), torch.from_numpy(weights))
        context.product, context.scales = product, (rounded.scales, rounded.spread, scales, rounded.moved)
        return _tensor(sums, *inputs.shape[:-1], -1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weights = (saved.numpy() for saved in context.saved_tensors)
        product, (input_scales, spread, weight_scales, moved) = context.product, context.scales
        by_rows, row_scales, by_columns, column_scales, column_sums = rounding.round_gradient(
            matrix(gradient), input_scales, weight_scales, product.levels
        )
        of_inputs = of_weight = None
        if context.needs_input_grad[0]:
            sums = product(by_rows, weights)
            rounding.rescale(sums, row_scales, 1 / moved)
            of_inputs = _tensor(sums, *gradient.shape[:-1], -1)
        if context.needs_input_grad[1]:
            sums = product(by_columns.T, inputs, left_is_narrow=True)
            rounding.rescale(sums, column_scales, spread)
            of_weight = _tensor(sums, *weights.shape)
        return of_inputs, of_weight, torch.from_numpy(column_sums) if context.needs_input_grad[2] else None, None, None


class _Linears:
    """Remembers its last input, which query, key and value have in common."""

    def __init__(self, product: Product) -> None:
        self.product = product
        self.last: tuple[weakref.ref[Tensor], int, Rounded] | None = None

    def forward(self, module: nn.Linear, inputs: Tensor) -> Tensor:
        if inputs.numel() < FEWEST_TOKENS * module.in_features:
            return nn.Linear.forward(module, inputs)
        if self.last is None or self.last[0]() is not inputs or self.last[1] != inputs._version:
            self.last = weakref.ref(inputs), inputs._version, Rounded(*rounding.round_input(matrix(inputs)))
        return _Linear.apply(inputs, module.weight, module.bias, self.last[2], self.product)


def applied(layers: nn.Module, product: Product) -> AbstractContextManager[None]:
    """For fp32 layers on a CPU."""
    linears = _Linears(product)
    modules = (each for each in layers.modules() if type(each) is nn.Linear and each.in_features > rounding.OUTLIERS)
    return forwards_replaced({module: partial(linears.forward, module) for module in modules})
