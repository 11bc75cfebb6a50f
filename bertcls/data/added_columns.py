"""New columns beside the user's."""

from typing import Any

import numpy as np
import pyarrow as pa

from bertcls.data.writing import JOINED_BY
from bertcls.tasks.base import Predictions, Task


def with_predictions[Rows: (pa.Table, pa.RecordBatch)](
    rows: Rows, predicted: Predictions, task: Task, blank: np.ndarray | None = None
) -> Rows:
    answers = task.as_cells(predicted.answers, blank)
    rows = with_column(rows, "prediction", answers, {JOINED_BY: task.separator} if task.separator else None)
    return with_column(
        rows,
        "confidence",
        pa.array(predicted.confidence.round(6), mask=blank if task.has_confidence else np.ones(len(answers), bool)),
    )


def with_column[Rows: (pa.Table, pa.RecordBatch)](
    rows: Rows, name: str, cells: pa.Array, metadata: dict[bytes, Any] | None = None
) -> Rows:
    """A column of the user's with that name stays, as `input_NAME`."""
    moved = name
    while moved in rows.column_names:
        moved = f"input_{moved}"
    rows = (
        rows.rename_columns([moved if each == name else each for each in rows.column_names]) if moved != name else rows
    )
    return rows.append_column(pa.field(name, cells.type, metadata=metadata), cells)
