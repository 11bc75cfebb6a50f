"""From a table's rows to what a model takes: texts, numbers and labels."""

from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pyarrow as pa

from bertcls.data import tags
from bertcls.data.columns import Columns
from bertcls.data.labels import NO_LABEL, LabelCells
from bertcls.data.numeric import parse_numbers
from bertcls.data.pairs import Pair
from bertcls.data.splits import count_repeats, text_groups
from bertcls.data.table import Table, as_text
from bertcls.errors import UserError
from bertcls.log import log
from bertcls.tasks.base import Task
from bertcls.wording import counted, listing


@dataclass
class Split:
    """Rows in the order of their file. `labels`, `strata` and `label_names` are those of `tasks.base.Encoded`."""

    texts: list[str] = field(repr=False)
    numbers: np.ndarray | None
    """(rows, numeric columns) float64, unscaled, NaN where missing."""
    rows: pa.Table = field(repr=False)
    """The original columns."""
    labels: np.ndarray
    strata: np.ndarray
    label_names: list[str]

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def labelled(self) -> np.ndarray:
        """(rows,) bool. The other rows are predicted, but not scored."""
        return self.strata != NO_LABEL

    def where(self, keep: np.ndarray) -> "Split":
        """The rows at which the (rows,) bool mask is true."""
        if keep.all():
            return self
        return replace(
            self,
            texts=list(compress(self.texts, keep.tolist())),
            labels=self.labels[keep],
            strata=self.strata[keep],
            numbers=None if self.numbers is None else self.numbers[keep],
            rows=self.rows.filter(keep),
        )

    def has_input(self) -> np.ndarray:
        return has_input(self.texts, self.numbers)

    def repeats(self) -> tuple[int, int]:
        """The rows that repeat an earlier text, and the texts that have more than one label."""
        kinds = np.unique(self.labels, axis=0 if self.labels.ndim > 1 else None, return_inverse=True)[1]
        return count_repeats(text_groups(self.texts), np.where(self.labelled, kinds, NO_LABEL))


def has_input(texts: list[str], numbers: np.ndarray | None) -> np.ndarray:
    """(rows,) bool: whether there is a text or a number to classify."""
    has_text = np.fromiter(map(bool, texts), bool, len(texts))
    return has_text if numbers is None else has_text | ~np.isnan(numbers).all(axis=1)


def texts_of(rows: pa.Table | pa.RecordBatch, columns: Columns) -> list[str]:
    """The text columns joined by a space. Cells stay as typed. Blank cells give "", as does half a pair."""

    def cells(name: str) -> list[str]:
        chunks = rows[name].chunks if isinstance(rows, pa.Table) else [rows[name]]  # One array holds 2 GB.
        return ["" if cell.isspace() else cell for chunk in chunks for cell in as_text(chunk).to_pylist()]

    parts = list(map(cells, columns.text))
    texts = parts[0] if len(parts) == 1 else [" ".join(filter(None, row)) for row in zip(*parts, strict=True)]
    if columns.pair is None:
        return texts
    return [Pair(*both) if all(both) else "" for both in zip(texts, cells(columns.pair), strict=True)]


def numbers_of(rows: pa.Table | pa.RecordBatch, columns: Columns) -> np.ndarray | None:
    """(rows, numeric columns) float64, unscaled, NaN where missing; None without numeric columns."""
    if not columns.numeric:
        return None
    fix = "drop it from --numeric_columns"
    return np.column_stack([parse_numbers(rows[name], f"the numeric column {name!r}", fix) for name in columns.numeric])


def read_rows(table: Table) -> pa.Table:
    """All rows, with the reader's notes on them announced."""
    rows = table.read()
    for note in table.notes:
        log.info(f"{table.name}: {note}")
    return rows


def label_cells(table: Table, rows: pa.Table, columns: Columns) -> LabelCells:
    """A table without a label column reads as one whose labels are all blank."""
    if columns.tags:
        return tags.from_columns(rows, columns.tags, table.name)
    if columns.label is None:
        return LabelCells(table.name, [""][: len(rows)], np.zeros(len(rows), np.int32), {})
    where = f"the column {columns.label!r} of {table.name}"
    return LabelCells.of(rows[columns.label], where, table.class_names.get(columns.label, ()))


def to_split(rows: pa.Table, columns: Columns, task: Task, cells: LabelCells) -> Split:
    """Every row, blank or not."""
    return Split(texts_of(rows, columns), numbers_of(rows, columns), rows, *task.encode(cells))


def held_out_split(table: Table, rows: pa.Table, columns: Columns, task: Task) -> Split:
    """Every row of a table that the task did not come from."""
    cells = label_cells(table, rows, columns)
    if cells.withheld:
        cells = label_cells(table, rows, replace(columns, label=None, tags=()))
    return to_split(rows, columns, task, cells)


def read_labelled(table: Table, columns: Columns, task: Task, rows: pa.Table) -> Split:
    """The rows to score a model on: all that have a text. Whatever cannot be scored is announced."""
    everything = held_out_split(table, rows, columns, task)
    split = everything.where(everything.has_input())
    if not len(split):
        raise UserError(f"{table.name} has no row with a text ({columns}). Check the file and --text_column.")
    if skipped := len(everything) - len(split):
        log.warning(f"{table.name}: skipped {counted(skipped, 'row')} with a blank text.")

    unlabelled = int((~split.labelled).sum())
    if unlabelled == len(split):
        reason = "its labels are all blank or -1" if columns.label or columns.tags else "it has no label column"
        log.warning(f"{table.name} is unlabelled ({reason}): its rows can be predicted, but not scored.")
    elif unlabelled:
        log.warning(f"{table.name}: {counted(unlabelled, 'row')} without a label will be predicted, but not scored.")
    unknown = list(task.counts(split.labels, split.label_names).items())[len(task.names) :]
    if shown := listing(f"{name!r} ({counted(count, 'row')})" for name, count in unknown if count):
        log.warning(f"{table.name} has classes that training lacks; their rows count as errors: {shown}.")
    return split
