"""The logits of any number of rows, from a saved or an exported model."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bertcls.cores import usable_cores
from bertcls.engine.rescoring import TOKENS_A_BATCH, Advance, Rescoring, logits_of
from bertcls.engine.rows import Rows
from bertcls.engine.session import Session
from bertcls.engine.suitability import int8_pays
from bertcls.errors import UserError
from bertcls.tasks import task_of
from bertcls.tasks.base import Scored

if TYPE_CHECKING:
    from bertcls.engine.model import Model

ONNX_FILE = "model.onnx"
ROWS_AT_ONCE = 2_048
"""Their logits are held together."""
TRIAL_ROWS = 64
"""Where drift alone can rule out int8, a small first part spares a large one being scored twice."""


def _parts(rows: Rows) -> list[np.ndarray]:
    return np.array_split(np.arange(len(rows)), -(-len(rows) // ROWS_AT_ONCE)) if len(rows) else []


class Scorer:
    """Many rows go through int8, unless they must be `exact`."""

    def __init__(self, model: "Model") -> None:
        self.model, self.rescoring = model, Rescoring(model, task_of(model.config))

    def __call__(self, rows: Rows, advance: Advance, exact: bool) -> Scored:
        rounds = not exact and int8_pays(self.model.config["encoder_config"], rows)
        parts = _parts(rows)
        if rounds and not self.rescoring.rounded and np.isfinite(self.rescoring.task.tolerable_drift):
            parts[:1] = filter(len, np.split(parts[0], [TRIAL_ROWS]))
        for part in parts:
            if rounds and self.rescoring.pays:
                yield part, self.rescoring.logits(rows, part, advance)
            else:
                enough = rows.lengths.sum() >= 4 * TOKENS_A_BATCH * usable_cores() and len(rows) >= usable_cores()
                session = self.model.exact_in_bulk if enough else self.model.exact
                yield part, logits_of(session, rows, part, advance, TOKENS_A_BATCH)


class Exported:
    """An ONNX file. In int8 the texts of a batch would share their rounding, so there each goes alone."""

    def __init__(self, file: Path, int8: bool) -> None:
        try:
            self.session = Session(file, 1, usable_cores())
        except Exception as error:  # ONNX Runtime's errors have no base class of their own.
            raise UserError(f"The model {file} cannot be read: {str(error).splitlines()[0]}") from None
        self.tokens = 1 if int8 else TOKENS_A_BATCH

    def __call__(self, rows: Rows, advance: Advance, exact: bool) -> Scored:
        return ((part, logits_of(self.session, rows, part, advance, self.tokens)) for part in _parts(rows))
