"""Which rows meet in a batch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from bertcls.schedule import count_steps
from bertcls.training.rows import FILLER

ORDERS = ("random", "group_by_length", "sequential")
STEPS_A_GROUP = 100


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


def sorted_batches(lengths: np.ndarray, max_tokens: int) -> list[np.ndarray]:
    """For scoring: longest rows first, in batches of at most `max_tokens` with their padding."""
    rows = np.argsort(-lengths, kind="stable")
    batches = []
    while len(rows):
        size = max(1, max_tokens // lengths[rows[0]])
        batches.append(rows[:size])
        rows = rows[size:]
    return batches


def _chunks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
