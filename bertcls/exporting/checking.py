"""The texts that an export is tried on, and whether it passes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bertcls.data.columns import Columns, choose_columns
from bertcls.data.examples import has_input, numbers_of, read_rows, texts_of
from bertcls.data.pairs import Pair
from bertcls.data.sources import open_table
from bertcls.engine.tokenizing import BareTokenizer
from bertcls.errors import UserError
from bertcls.tasks.base import Task

MADE_UP_TEXTS = 8
EXACT_WITHIN = 1e-3
"""Of the logits' size. Sums in another order stay a hundred times closer."""
MOST_CHANGED_IN_INT8 = 0.02
"""The share of the answers or, in regression, the mean change over the labels' standard deviation."""
MOST_CHANGED_OF_THE_RARE = 0.1
"""Of the answers that are not the most common one. Without it, an export that gives no tag at all could pass."""


@dataclass
class Sample:
    texts: list[str]
    numbers: np.ndarray | None


def from_data(data: Any, trained_on: Columns, most: int, **reading: Any) -> Sample:
    """Evenly spaced rows, since files come sorted."""
    table = open_table(data, names=trained_on.text_names, **reading)
    columns, rows = choose_columns(table, labelled=False, trained_on=trained_on), read_rows(table)
    texts, numbers = texts_of(rows, columns), numbers_of(rows, columns)
    usable = np.flatnonzero(has_input(texts, numbers))
    if not len(usable):
        raise UserError(f"Checking the export needs texts, but {table.name} has none. Give another file as --data.")
    chosen = usable[np.linspace(0, len(usable) - 1, min(most, len(usable))).astype(int)]
    return Sample([texts[row] for row in chosen], None if numbers is None else numbers[chosen])


def made_up(tokenizer: BareTokenizer, columns: Columns) -> Sample:
    """Random tokens, from one to more than the model reads."""
    random = np.random.default_rng(0)

    def text(tokens: int) -> str:
        return tokenizer.backend.decode(random.integers(tokenizer.backend.get_vocab_size(), size=tokens).tolist())

    lengths = np.geomspace(1, 2 * tokenizer.max_length, MADE_UP_TEXTS).astype(int)
    texts = [Pair(text(length), text(length)) if columns.pair else text(length) for length in lengths]
    return Sample(texts, random.normal(size=(len(texts), len(columns.numeric))) if columns.numeric else None)


def compare(task: Task, wanted: np.ndarray, found: np.ndarray, int8: bool) -> dict[str, Any]:
    """Raises `UserError` if the logits `found` are too far from those `wanted`."""
    distance, agreement = float(np.abs(found - wanted).max()), task.agreement(found, wanted)
    if int8:
        passes = _keeps_decisions(task, wanted, found) if task.has_classes else 1 - agreement <= MOST_CHANGED_IN_INT8
    else:
        passes = distance <= EXACT_WITHIN * max(1, np.abs(wanted).max())
    if not passes:
        fix = "Use --format onnx" if int8 else "Use the run's own folder"
        raise UserError(
            f"The export fails its check: it agrees with the model to {agreement:.1%} on {len(wanted):,} texts, and a "
            f"logit is off by {distance:.2g}. Nothing was written. {fix}."
        )
    return {"texts": len(wanted), "agreement": agreement, "largest_difference": distance}


def _keeps_decisions(task: Task, wanted: np.ndarray, found: np.ndarray) -> bool:
    """One close call is always forgiven."""
    before, after = task.decide(wanted), task.decide(found)
    usual = task.constant(before)
    rare = np.count_nonzero((before != usual) | (after != usual))
    allowed = min(MOST_CHANGED_IN_INT8 * before.size, MOST_CHANGED_OF_THE_RARE * rare)
    return bool(np.count_nonzero(before != after) <= max(1, allowed))
