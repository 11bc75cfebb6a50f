"""Tokenized rows, and the padded batches made of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np


@dataclass
class Rows:
    """Texts as token ids, stored end to end."""

    tokens: dict[str, np.ndarray]
    """`input_ids` and, for most encoders, `token_type_ids`: each (all tokens,)."""
    lengths: np.ndarray
    pad_token_id: int
    cut: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    """(rows,) bool: the text was longer than the limit."""
    numbers: np.ndarray | None = None
    labels: np.ndarray | None = None
    weights: np.ndarray | None = None
    """Of each class or tag, in the loss."""

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int) -> int:
        """A `DataLoader` only hands row numbers on to `batch`, which gathers them all at once."""
        return row

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @property
    def targets(self) -> np.ndarray:
        """`labels`, for code that cannot do without."""
        if self.labels is None:
            raise ValueError("These rows have no labels.")
        return self.labels

    def batch(self, rows: Sequence[int] | np.ndarray) -> dict[str, np.ndarray]:
        """The model's inputs for `rows`, padded on the right to the longest of them."""
        rows = np.asarray(rows)
        positions = np.arange(self.lengths[rows].max())
        real = positions < self.lengths[rows, None]
        places = (self.starts[rows, None] + positions) * real
        batch = {"attention_mask": real}
        for name, values in self.tokens.items():
            batch[name] = np.where(real, values[places], self.pad_token_id if name == "input_ids" else 0)
        batch = {name: values.astype(np.int64) for name, values in batch.items()}
        return batch if self.numbers is None else batch | {"numeric_features": self.numbers[rows].astype(np.float32)}


def sorted_batches(lengths: np.ndarray, max_tokens: int) -> list[np.ndarray]:
    """For scoring: longest rows first, in batches of at most `max_tokens` with their padding."""
    rows = np.argsort(-lengths, kind="stable")
    batches = []
    while len(rows):
        size = max(1, max_tokens // lengths[rows[0]])
        batches.append(rows[:size])
        rows = rows[size:]
    return batches
