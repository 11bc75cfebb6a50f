"""fp32's answers at nearly int8's speed: rows near a decision are scored again.

How near is measured, not assumed. The rows that are scored both ways show how far rounding moves this model's
margins on these texts.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from bertcls.engine.rows import Rows, sorted_batches
from bertcls.engine.session import Session
from bertcls.log import log
from bertcls.tasks.base import Task, finite

if TYPE_CHECKING:
    from bertcls.engine.model import Model

TOKENS_A_BATCH = 256
"""Larger batches outgrow a core's cache."""
FEWEST_COMPARED = 24
REACH = 6
"""A row is scored again if its margin is below this many root mean squares of the drift."""
MOST_RESCORED = 0.6
"""Past this share, int8 saves nothing."""

Advance = Callable[[int], object]


def logits_of(session: Session, rows: Rows, chosen: np.ndarray, advance: Advance, tokens: int) -> np.ndarray:
    """(chosen, outputs). There must be a chosen row."""
    batches, found = sorted_batches(rows.lengths[chosen], tokens), []
    for logits in session.over(rows, [chosen[batch] for batch in batches]):
        found.append(finite(logits))
        advance(len(logits))
    return np.concatenate(found)[np.argsort(np.concatenate(batches))]


@dataclass
class Rescoring:
    model: "Model"
    task: Task
    pays: bool = True
    """False once int8 has proved too coarse for this model."""
    rounded: int = 0
    rescored: int = 0
    _squares: float = field(default=0.0, init=False)

    @property
    def drift(self) -> float:
        return float(np.sqrt(self._squares / self.rescored))

    def logits(self, rows: Rows, chosen: np.ndarray, advance: Advance) -> np.ndarray:
        logits = logits_of(self.model.rounded(rows), rows, chosen, advance, TOKENS_A_BATCH)
        margins = self.task.margins(logits, self.task.decide(logits))
        nearest_first, done = np.argsort(margins, kind="stable"), 0
        while (due := min(len(chosen), self._due(margins, done))) > done:
            close, done = nearest_first[done:due], due
            exact = logits_of(self.model.exact_in_bulk, rows, chosen[close], lambda _: None, TOKENS_A_BATCH // 2)
            self._squares += float(np.sum(self.task.drift(logits[close], exact) ** 2))
            self.rescored += len(close)
            logits[close] = exact
        self.rounded += len(chosen)
        if self.rescored > MOST_RESCORED * self.rounded + FEWEST_COMPARED:
            log.info("int8 is too coarse for this model, so the rest is scored in fp32.")
            self.pays = False
        return logits

    def _due(self, margins: np.ndarray, done: int) -> int:
        """How many of these rows need scoring again, by what is known so far."""
        if self.rescored < FEWEST_COMPARED:
            return done + FEWEST_COMPARED - self.rescored
        if self.drift > self.task.tolerable_drift:
            return len(margins)
        return int(np.count_nonzero(margins < REACH * self.drift))
