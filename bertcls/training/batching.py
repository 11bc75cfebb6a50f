"""Which rows meet in a batch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from bertcls.engine.rows import Rows
from bertcls.schedule import count_steps

ORDERS = ("random", "group_by_length", "sequential")
STEPS_A_GROUP = 100
FILLER = -1
"""A row index for a process that has no row left in a step, but must take part. It adds no loss."""


@dataclass
class TrainingBatches:
    """One process's batches for an epoch.

    The rows of a step depend only on the seed, the epoch and the step's total size. So a resumed run sees
    the same rows, and two processes see what one sees with twice the batch. No row comes twice.
    """

    lengths: np.ndarray
    batch_size: int
    seed: int
    epoch: Callable[[], int]
    order: str = "random"
    accumulation: int = 1
    processes: int = 1
    process: int = 0
    drop_last: bool = False

    @property
    def rows_a_step(self) -> int:
        return self.batch_size * self.accumulation * self.processes

    @property
    def steps(self) -> int:
        return count_steps(len(self.lengths), self.rows_a_step, self.drop_last)

    def __len__(self) -> int:
        return self.steps * self.accumulation

    def __iter__(self) -> Iterator[list[int]]:
        for step in self._steps():
            for batch in np.array_split(step[self.process :: self.processes], self.accumulation):
                yield batch.tolist() or [FILLER]

    def _steps(self) -> list[np.ndarray]:
        count = len(self.lengths)
        if self.order == "sequential":
            return _chunks(np.arange(count), self.rows_a_step)[: self.steps]
        random = np.random.default_rng([self.seed, self.epoch()])
        rows = random.permutation(count)[: self.steps * self.rows_a_step]
        if self.order == "group_by_length":
            groups = _chunks(rows, self.rows_a_step * STEPS_A_GROUP)
            rows = np.concatenate([group[np.argsort(-self.lengths[group], kind="stable")] for group in groups])
        steps = _chunks(rows, self.rows_a_step)
        return [steps[index] for index in random.permutation(len(steps))]


def tensors(
    rows: Rows, batch: Sequence[int] | np.ndarray, device: torch.device | None = None
) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(values).to(device) for name, values in rows.batch(batch).items()}


def _chunks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
