"""A small batch's forward and backward pass as one CUDA graph.

Python takes several times longer to launch their thousand kernels than a GPU takes to run them. A graph records
the launches once for a shape of batch, and replays them on the same memory.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from bertcls.engine.rows import Rows

FAMILIES = ("bert", "distilbert", "electra", "modernbert", "roberta", "xlm-roberta")
"""Those known to ask nothing of the CPU during a pass, which a graph could not replay."""
LENGTHS_APART = 16
MOST_TOKENS = 8_192
"""A larger batch keeps the GPU busy anyway, and its graph would hold much memory."""

Batch = dict[str, Tensor]
Pass = Callable[[Batch, Tensor], Tensor]
"""From a batch and the rows of its step to the loss. It adds to the weights' gradients."""


@contextmanager
def one_attention_kernel() -> Iterator[None]:
    """cuDNN's is planned anew for every shape. And a recorded pass must drop out what a direct one would."""
    with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        yield


@dataclass
class _Recording:
    graph: torch.cuda.CUDAGraph
    batch: Batch
    rows_in_step: Tensor
    loss: Tensor

    def replay(self, batch: Batch, rows_in_step: Tensor) -> Tensor:
        for name, values in batch.items():
            self.batch[name].copy_(values, non_blocking=True)
        self.rows_in_step.copy_(rows_in_step)
        self.graph.replay()
        return self.loss.clone()


class Graphs:
    """Runs a pass directly the first time it meets a shape, and from a graph after that."""

    def __init__(self, model: nn.Module, rows: Rows) -> None:
        self.model = model
        self.longest, self.pad_token_id = int(rows.lengths.max()), rows.pad_token_id
        self.gradients: dict[nn.Parameter, Tensor] = {}
        self.recordings: dict[torch.Size, _Recording | None] = {}
        self.pool = torch.cuda.graph_pool_handle()  # One graph runs at a time, so all share their working memory.

    def run(self, direct: Pass, batch: Batch, rows_in_step: Tensor) -> Tensor:
        self._restore_gradients()
        if batch["input_ids"].numel() <= MOST_TOKENS:
            batch = self._padded(batch)
            shape = batch["input_ids"].shape
            if shape in self.recordings and self.gradients:
                recording = self.recordings[shape] = self.recordings[shape] or self._record(direct, batch, rows_in_step)
                return recording.replay(batch, rows_in_step)
            self.recordings[shape] = None
        loss = direct(batch, rows_in_step)
        self.gradients = {weight: weight.grad for weight in self.model.parameters() if weight.grad is not None}
        return loss

    def clear(self) -> None:
        """Frees the graphs' memory."""
        self.recordings.clear()
        self.gradients.clear()
        self.pool = torch.cuda.graph_pool_handle()

    def _record(self, direct: Pass, batch: Batch, rows_in_step: Tensor) -> _Recording:
        batch = {name: values.to(rows_in_step.device, copy=True) for name, values in batch.items()}
        graph, rows_in_step = torch.cuda.CUDAGraph(), rows_in_step.clone()
        # A `DataLoader` may pin memory in another thread meanwhile.
        with torch.cuda.graph(graph, self.pool, capture_error_mode="thread_local"):
            return _Recording(graph, batch, rows_in_step, direct(batch, rows_in_step))

    def _restore_gradients(self) -> None:
        """The Trainer drops them after each step, but the graphs add to these very tensors."""
        if self.gradients and next(iter(self.gradients)).grad is None:
            torch._foreach_zero_(list(self.gradients.values()))
            for weight, gradient in self.gradients.items():
                weight.grad = gradient

    def _padded(self, batch: Batch) -> Batch:
        """To one of a few lengths. Beyond the longest row, the encoder may have no positions."""
        length = batch["input_ids"].shape[1]
        more = (0, min(self.longest, math.ceil(length / LENGTHS_APART) * LENGTHS_APART) - length)
        return batch | {
            name: nn.functional.pad(values, more, value=self.pad_token_id if name == "input_ids" else 0)
            for name, values in batch.items()
            if name != "labels"
        }
