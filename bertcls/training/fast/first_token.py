"""No unused work in the last layer: `cls` and `pooler` read only the first token of its output."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial

import torch
from torch import Tensor, nn

from bertcls.model import BertclsModel
from bertcls.training.encoder import encoder_layers
from bertcls.training.fast.patching import forwards_replaced

PROBE_TOKENS = 5


def find(model: BertclsModel) -> list[nn.Linear]:
    """The last layer's linear maps whose output matters at the first token alone, if no other is pooled.

    The model is asked, so no family needs a list: on a short text, these are the maps whose output gets a
    gradient at the first token and exactly none at the others.
    """
    layers = encoder_layers(model.encoder)
    if layers is None or torch.is_inference_mode_enabled():
        return []
    probes: dict[nn.Linear, list[Tensor]] = {}

    def probed(linear: nn.Linear, inputs: Tensor) -> Tensor:
        output = nn.Linear.forward(linear, inputs)
        probes.setdefault(linear, []).append(torch.zeros_like(output, requires_grad=True))
        return output + probes[linear][-1]

    linears = [module for module in layers[-1].modules() if type(module) is nn.Linear]
    ids = torch.arange(PROBE_TOKENS, device=model.device)[None] + model.encoder.config.vocab_size // 2
    was_training = model.training
    with torch.enable_grad(), forwards_replaced({linear: partial(probed, linear) for linear in linears}):
        first = model.eval().encoder(input_ids=ids).last_hidden_state[0, 0]
    model.train(was_training)

    once = {linear: found[0] for linear, found in probes.items() if len(found) == 1}
    direction = torch.linspace(-1, 2, len(first), device=model.device)
    gradients = torch.autograd.grad(first, list(once.values()), direction, materialize_grads=True) if once else ()
    return [
        linear
        for linear, gradient in zip(once, gradients, strict=True)
        if gradient.shape[:-1] == ids.shape and gradient[0, 0].any() and not gradient[0, 1:].any()
    ]


def only(linears: list[nn.Linear]) -> AbstractContextManager[None]:
    """Inside, `linears` give zeros for all tokens but the first. Batches must be padded on the right."""

    def first_only(forward: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
        return nn.functional.pad(forward(inputs[:, :1]), (0, 0, 0, inputs.shape[1] - 1))

    return forwards_replaced({linear: partial(first_only, linear.forward) for linear in linears})
