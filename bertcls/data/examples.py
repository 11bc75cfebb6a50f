"""From a table's rows to what a model takes: texts, numbers and class ids."""

from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pyarrow as pa

from bertcls.data.columns import Columns
from bertcls.data.labels import NO_LABEL, LabelCells, Labels, listing
from bertcls.data.numeric import parse_numbers
from bertcls.data.table import Table, as_text, counted
from bertcls.errors import UserError
from bertcls.log import log


@dataclass
class Split:
    """Rows in the order of their file."""

    texts: list[str] = field(repr=False)
    labels: np.ndarray
    """(rows,) int64 indexes into `label_names`; -1 for a row that is predicted but not scored."""
    numbers: np.ndarray | None
    """(rows, numeric columns) float64, unscaled, NaN where missing."""
    rows: pa.Table = field(repr=False)
    """The original columns."""
    label_names: list[str]
    """The model's classes, then any that only this split has."""

    def __len__(self) -> int:
        return len(self.texts)

    def where(self, keep: np.ndarray) -> "Split":
        """The rows at which the (rows,) bool mask is true."""
        if keep.all():
            return self
        return replace(
            self,
            texts=list(compress(self.texts, keep.tolist())),
            labels=self.labels[keep],
            numbers=None if self.numbers is None else self.numbers[keep],
            rows=self.rows.filter(keep),
        )

    def has_input(self) -> np.ndarray:
        return has_input(self.texts, self.numbers)

    def class_counts(self) -> dict[str, int]:
        """Rows of each class, in the order of `label_names`."""
        counts = np.bincount(self.labels[self.labels != NO_LABEL], minlength=len(self.label_names))
        return dict(zip(self.label_names, counts.tolist(), strict=True))


def has_input(texts: list[str], numbers: np.ndarray | None) -> np.ndarray:
    """(rows,) bool: whether there is a text or a number to classify."""
    has_text = np.fromiter(map(bool, texts), bool, len(texts))
    return has_text if numbers is None else has_text | ~np.isnan(numbers).all(axis=1)


def texts_of(rows: pa.Table | pa.RecordBatch, columns: Columns) -> list[str]:
    """The text columns joined by a space. Cells stay as typed; a row of blank cells gives ""."""
    parts = []
    for name in columns.text:
        chunks = rows[name].chunks if isinstance(rows, pa.Table) else [rows[name]]  # One array holds 2 GB.
        parts.append(["" if cell.isspace() else cell for chunk in chunks for cell in as_text(chunk).to_pylist()])
    return parts[0] if len(parts) == 1 else [" ".join(filter(None, row)) for row in zip(*parts, strict=True)]


def numbers_of(rows: pa.Table | pa.RecordBatch, columns: Columns) -> np.ndarray | None:
    """(rows, numeric columns) float64, unscaled, NaN where missing; None without numeric columns."""
    if not columns.numeric:
        return None
    return np.column_stack([parse_numbers(rows[name], name) for name in columns.numeric])


def read_rows(table: Table) -> pa.Table:
    """All rows, with the reader's notes on them announced."""
    rows = table.read()
    for note in table.notes:
        log.info(f"{table.name}: {note}")
    return rows


def label_cells(table: Table, rows: pa.Table, columns: Columns) -> LabelCells:
    """A table without a label column reads as one whose labels are all blank."""
    if columns.label is None:
        return LabelCells(table.name, [""][: len(rows)], np.zeros(len(rows), np.int32), {})
    where = f"the column {columns.label!r} of {table.name}"
    return LabelCells.of(rows[columns.label], where, table.class_names.get(columns.label, ()))


def to_split(rows: pa.Table, columns: Columns, labels: Labels, cells: LabelCells) -> Split:
    """Every row, blank or not."""
    ids, names = labels.encode(cells)
    return Split(texts_of(rows, columns), ids, numbers_of(rows, columns), rows, names)


def held_out_split(table: Table, rows: pa.Table, columns: Columns, labels: Labels) -> Split:
    """Every row of a table that the classes did not come from, so that its labels need checking."""
    cells = label_cells(table, rows, columns)
    if cells.withheld:
        cells = label_cells(table, rows, replace(columns, label=None))
    split = to_split(rows, columns, labels, cells)
    labels.refuse_mismatch(cells, split.labels)
    return split


def read_labelled(table: Table, columns: Columns, labels: Labels, rows: pa.Table | None = None) -> Split:
    """The rows to score a model on: all that have a text. Whatever cannot be scored is announced."""
    everything = held_out_split(table, read_rows(table) if rows is None else rows, columns, labels)
    split = everything.where(everything.has_input())
    if not len(split):
        raise UserError(f"{table.name} has no row with a text ({columns}). Check the file and --text_column.")
    if skipped := len(everything) - len(split):
        log.warning(f"{table.name}: skipped {counted(skipped, 'row')} with a blank text.")

    unlabelled = int((split.labels == NO_LABEL).sum())
    if unlabelled == len(split):
        reason = "it has no label column" if columns.label is None else "its labels are all blank or -1"
        log.warning(f"{table.name} is unlabelled ({reason}): its rows can be predicted, but not scored.")
    elif unlabelled:
        log.warning(f"{table.name}: {counted(unlabelled, 'row')} without a label will be predicted, but not scored.")
    unknown = list(split.class_counts().items())[len(labels.names) :]
    if shown := listing(f"{name!r} ({counted(count, 'row')})" for name, count in unknown if count):
        log.warning(f"{table.name} has classes that training lacks; their rows count as errors: {shown}.")
    return split
