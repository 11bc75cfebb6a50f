"""How much each token counts for a prediction.

A word reaches the answer only through the softmaxes over tokens, in attention and in the pooling. Adding a
number to its score in all of them turns it up or down, and minus infinity removes it. Its contribution is the slope
of the answer along that number. One backward pass gives all slopes, for any encoder and pooling.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

from bertcls.engine.rows import Rows, sorted_batches
from bertcls.model import BertclsModel
from bertcls.training.batching import tensors
from bertcls.training.scoring import tokens_a_batch

LEVEL = -1.0
"""The slope is taken with all words turned down this far. It foretells a removal better than the slope at 0."""


class _TurnedBy(TorchFunctionMode):
    """Inside, `levels` (texts, tokens) is added to the scores of every softmax over tokens."""

    def __init__(self, levels: Tensor) -> None:
        super().__init__()
        self.levels = levels

    def __torch_function__(
        self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        options, of_keys = dict(kwargs or {}), self.levels[:, None, None, :]
        if function is nn.functional.scaled_dot_product_attention:
            mask = options.get("attn_mask")
            if mask is not None and mask.dtype == torch.bool:
                mask = torch.where(mask, 0.0, torch.finfo(of_keys.dtype).min)
            options["attn_mask"] = of_keys if mask is None else of_keys + mask
        elif function in (nn.functional.softmax, torch.softmax, Tensor.softmax):
            scores = args[0]
            if scores.dim() == 4 and (len(scores), scores.shape[-1]) == self.levels.shape:
                args = (scores + of_keys, *args[1:])
            elif scores.shape == (*self.levels.shape, 1):
                args = (scores + self.levels[..., None], *args[1:])
        return function(*args, **options)


@torch.inference_mode(False)
def attribute(
    model: BertclsModel, rows: Rows, special: Sequence[int], direction: Callable[[int, np.ndarray], np.ndarray]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each row, its logits and each token's contribution to `direction(row, logits) @ logits`.

    `special` are the ids of the tokens that frame a text. They are not turned down.
    """
    model.eval()
    found: dict[int, tuple[np.ndarray, np.ndarray]] = {}
    for batch in sorted_batches(rows.lengths, tokens_a_batch(torch.device("cpu"))):
        inputs = tensors(rows, batch, model.device)
        with torch.no_grad():
            logits = model(**inputs).logits.cpu().numpy()
        directions = np.array([direction(row, own) for row, own in zip(batch, logits, strict=True)], np.float32)
        framing = torch.isin(inputs["input_ids"], inputs["input_ids"].new_tensor(special))
        levels = torch.where(framing, 0.0, LEVEL).requires_grad_()
        with torch.enable_grad():
            with _TurnedBy(levels), sdpa_kernel(SDPBackend.MATH):  # Fused kernels give no sound gradient of a mask.
                turned = model(**inputs).logits
            (slopes,) = torch.autograd.grad(turned, levels, turned.new_tensor(directions), materialize_grads=True)
        found |= {row: (logits[at], slopes[at, : rows.lengths[row]].cpu().numpy()) for at, row in enumerate(batch)}
    return [found[row] for row in range(len(rows))]
