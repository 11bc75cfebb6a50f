"""fp32's answers at nearly int8's speed: rows near a decision are scored again.

How near is measured, not assumed. The rows that are scored both ways show how far rounding moves this model's
margins on these texts.
"""

from collections.abc import Callable
from dataclasses import dataclass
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
REACH = 4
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

    def logits(self, rows: Rows, chosen: np.ndarray, advance: Advance) -> np.ndarray:
        """The drift is measured anew at each call, as a file's texts may change along its length."""
        logits = logits_of(self.model.rounded(rows), rows, chosen, advance, TOKENS_A_BATCH)
        margins = self.task.margins(logits, self.task.decide(logits))
        nearest_first = np.lexsort([np.random.default_rng(0).random(len(margins)), margins])
        drifts, due = np.zeros(0), FEWEST_COMPARED
        while len(close := nearest_first[len(drifts) : due]):
            exact = logits_of(self.model.exact_in_bulk, rows, chosen[close], lambda _: None, TOKENS_A_BATCH // 2)
            drifts = np.append(drifts, self.task.drift(logits[close], exact))
            logits[close] = exact
            usual = np.sqrt(np.mean(drifts**2))
            due = len(chosen) if usual > self.task.tolerable_drift else int(np.count_nonzero(margins < REACH * usual))
        self.rescored += len(drifts)
        self.rounded += len(chosen)
        if self.rescored > MOST_RESCORED * self.rounded + FEWEST_COMPARED:
            log.info("int8 is too coarse for this model, so the rest is scored in fp32.")
            self.pays = False
        return logits
