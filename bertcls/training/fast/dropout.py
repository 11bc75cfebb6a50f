"""Dropout without torch's one-at-a-time random numbers, and an attention that can use it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from numba import prange, uint32
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from bertcls.training.fast.kernels import kernel, noise
from bertcls.training.fast.patching import forwards_replaced

ATTENTIONS = {torch.float32: "bertcls_fp32", torch.bfloat16: "bertcls_bf16"}
LONGEST_UNFUSED = 256
"""Up to this many tokens, separate products beat torch's fused attention. Beyond, they need too much memory."""


@kernel
def _drop(values: np.ndarray, out: np.ndarray, share: float, seed: int, gain: float) -> None:
    threshold, columns = uint32(share * 2.0**32), values.shape[1]
    for i in prange(len(values)):
        source, target, start = values[i], out[i], uint32(i * columns)
        for j in range(columns):
            kept = source[j] * gain
            target[j] = kept if noise(start + uint32(j), seed) >= threshold else 0


def _masked(values: Tensor, share: float, seed: int, gain: float) -> Tensor:
    """Numba has no bf16, so those values pass as integers, and `gain` must be 1."""
    bits = values.detach().view(torch.int16) if values.dtype == torch.bfloat16 else values
    rows = bits.contiguous().numpy(force=True).reshape(len(values), -1)
    out = torch.empty(values.shape, dtype=bits.dtype)
    _drop(rows, out.numpy().reshape(rows.shape), share, seed, rows.dtype.type(gain))
    return out.view(values.dtype).detach()


class _Dropout(torch.autograd.Function):
    """The mask is a function of a seed from torch's generator, so the backward pass draws it again."""

    @staticmethod
    def forward(context: Any, values: Tensor, share: float, gain: float) -> Tensor:
        context.mask = share, int(torch.randint(2**32, ())), gain
        return _masked(values, *context.mask)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _masked(gradient, *context.mask), None, None


def _module_dropout(module: nn.Dropout, values: Tensor) -> Tensor:
    return _Dropout.apply(values, module.p, 1 / (1 - module.p)) if module.training and module.p else values


def _attention(
    dtype: torch.dtype,
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    **options: Any,
) -> tuple[Tensor, None]:
    """Each input is (texts, heads, tokens, width). With dropout, torch's own has no fused CPU kernel."""
    query, key, value = (each.to(dtype, memory_format=torch.contiguous_format) for each in (query, key, value))
    share = options.get("dropout")
    unusual = key.shape[1] != query.shape[1] or options.get("position_bias") is not None
    if unusual or (not share and key.shape[2] > LONGEST_UNFUSED):
        return sdpa_attention_forward(module, query, key, value, mask, **options)[0].float(), None
    scores = (query * (options.get("scaling") or query.shape[-1] ** -0.5)) @ key.mT
    if mask is not None:
        scores += torch.where(mask, 0.0, torch.finfo(dtype).min / 2).to(dtype)
    weights = _Dropout.apply(scores.softmax(dim=-1), share, 1) if share else scores.softmax(dim=-1)
    mixed = (weights @ value).transpose(1, 2).to(torch.float32, memory_format=torch.contiguous_format)
    return mixed.div_(1 - share) if share else mixed, None


for _dtype, _name in ATTENTIONS.items():
    AttentionInterface.register(_name, partial(_attention, _dtype))
    AttentionMaskInterface.register(_name, sdpa_mask)


@contextmanager
def applied(encoder: PreTrainedModel, attention_dtype: torch.dtype = torch.float32) -> Iterator[None]:
    """For an fp32 encoder on a CPU. A family with an attention of its own keeps it."""
    modules = (module for module in encoder.modules() if type(module) is nn.Dropout and module.p < 1)
    before = encoder.config._attn_implementation
    if before == "sdpa" and encoder._supports_attention_backend:
        encoder.config._attn_implementation = ATTENTIONS[attention_dtype]
    try:
        with forwards_replaced({module: partial(_module_dropout, module) for module in modules}):
            yield
    finally:
        encoder.config._attn_implementation = before
