"""AdamW with fewer passes over memory. Its steps and its saved state are those of torch's own."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numba import float32, prange
from torch import Tensor, nn
from transformers import PreTrainedModel

from bertcls.training.fast.kernels import kernel, matrix

NOT_IN_BATCH, NEVER_SEEN = -1, -2


@kernel
def _update_table(
    table: np.ndarray, means: np.ndarray, squares: np.ndarray, gradient: np.ndarray, slots: np.ndarray, rates: Any
) -> None:
    """`slots` holds each token's row in `gradient`. A token that was never seen has only its decay to follow."""
    beta1, beta2, decay, step_size, correction, epsilon, clip = rates
    for i in prange(len(table)):
        weight, mean, square = table[i], means[i], squares[i]
        if slots[i] == NEVER_SEEN:
            for j in range(len(weight)):
                weight[j] *= decay
            continue
        row, factor = gradient[max(slots[i], 0)], float32(0) if slots[i] == NOT_IN_BATCH else clip
        for j in range(len(weight)):
            value = row[j] * factor
            mean[j] = beta1 * mean[j] + (float32(1) - beta1) * value
            square[j] = beta2 * square[j] + (float32(1) - beta2) * value * value
            weight[j] = weight[j] * decay - step_size * mean[j] / (np.sqrt(square[j]) * correction + epsilon)


class AdamW(torch.optim.AdamW):
    """Clips as it updates, and takes the embeddings' gradient as the few rows that a batch has."""

    def __init__(self, parameters: Any, **options: Any) -> None:
        options["fused"] = True
        super().__init__(parameters, **options)
        self.grad_scale: Tensor | None = None  # The fused step divides the gradients by this.
        self.slots: dict[Tensor, np.ndarray] = {}

    def clip(self, limit: float) -> Tensor:
        """Has the next step keep the gradients' norm within `limit`, unless that is 0. Returns the norm."""
        weights = [weight for group in self.param_groups for weight in group["params"] if weight.grad is not None]
        for weight in weights:
            if weight.grad.is_sparse:
                weight.grad = weight.grad.coalesce()
        gradients = [weight.grad.values() if weight.grad.is_sparse else weight.grad for weight in weights]
        norm = nn.utils.get_total_norm(gradients)
        self.grad_scale = None if limit <= 0 or norm <= limit else (norm + 1e-6) / limit
        return norm

    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None and weight.grad.is_sparse:
                    self._step_table(weight, weight.grad.coalesce(), group)
                    weight.grad = None
        return super().step(closure)

    def _step_table(self, table: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state = self.state[table]
        if not state:
            state.update(step=torch.zeros(()), exp_avg=torch.zeros_like(table), exp_avg_sq=torch.zeros_like(table))
        means, squares = matrix(state["exp_avg"]), matrix(state["exp_avg_sq"])
        if table not in self.slots:
            self.slots[table] = np.where(means.any(axis=1) | squares.any(axis=1), NOT_IN_BATCH, NEVER_SEEN)
        slots, tokens = self.slots[table], gradient.indices()[0].numpy()

        state["step"] += 1
        step, rate, (beta1, beta2) = int(state["step"]), group["lr"], group["betas"]
        decay, clip = 1 - rate * group["weight_decay"], 1 if self.grad_scale is None else 1 / float(self.grad_scale)
        rates = beta1, beta2, decay, rate / (1 - beta1**step), 1 / math.sqrt(1 - beta2**step), group["eps"], clip
        rows = matrix(gradient.values()) if len(tokens) else np.zeros_like(means[:1])
        slots[tokens] = np.arange(len(tokens))
        _update_table(matrix(table), means, squares, rows, slots, tuple(map(np.float32, rates)))
        slots[tokens] = NOT_IN_BATCH


@contextmanager
def sparse_embeddings(encoder: PreTrainedModel) -> Iterator[None]:
    """Inside, the token embeddings get a gradient that only our `AdamW` can apply."""
    embeddings = encoder.get_input_embeddings()
    embeddings.sparse = type(embeddings) is nn.Embedding
    try:
        yield
    finally:
        embeddings.sparse = False
