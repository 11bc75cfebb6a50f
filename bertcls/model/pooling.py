"""From one vector a token to one vector a text."""

import torch
from torch import Tensor, nn

POOLINGS = ("cls", "mean", "attention", "pooler")


class Pooling(nn.Module):
    """Every mode is blind to padding, on either side, and works in fp32."""

    def __init__(self, mode: str, hidden_size: int) -> None:
        super().__init__()
        self.mode = mode
        # A bias would cancel in the softmax.
        self.score = nn.Linear(hidden_size, 1, bias=False) if mode == "attention" else None

    def forward(self, states: Tensor, mask: Tensor, pooler_output: Tensor | None = None) -> Tensor:
        """`states` (texts, tokens, hidden) and `mask` (texts, tokens) give (texts, hidden)."""
        if self.mode == "pooler":
            if pooler_output is None:
                raise ValueError("Pooling 'pooler' needs the encoder's pooler output, but got none.")
            return pooler_output.float()
        if self.mode == "cls":
            first_real_token = mask.long().argmax(dim=1)
            return states[torch.arange(states.shape[0], device=states.device), first_real_token].float()

        # The mean is attention with equal scores.
        padding = (mask == 0).unsqueeze(-1)
        states = states.masked_fill(padding, 0)
        scores = torch.zeros_like(states[..., :1]) if self.score is None else self.score(states)
        weights = scores.float().masked_fill(padding, torch.finfo(torch.float32).min).softmax(dim=1)
        return (weights * states.float()).sum(dim=1)
