"""Describe a data set as training would read it, without loading a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bertcls.data.columns import choose_columns, names_in
from bertcls.data.examples import label_cells, read_rows, to_split
from bertcls.data.sources import open_splits
from bertcls.data.writing import check_output, write_table
from bertcls.log import log
from bertcls.settings import Column, Settings
from bertcls.tasks import find_task


@dataclass(frozen=True)
class Inspection:
    """`splits` counts the rows of every split. The other fields describe the training split."""

    rows: int
    columns: list[str]
    text_columns: list[str]
    text_pair_column: str | None
    label_column: str | None
    tag_columns: list[str]
    task: str
    labels: dict[str, int]
    """Rows of each class or tag, in the order of a model's outputs."""
    lengths: dict[str, int]
    """Characters in the texts that are not blank: min, median, p95 and max."""
    duplicates: int
    """Rows whose text repeats an earlier one."""
    conflicts: int
    """Texts that occur with more than one label."""
    blank_texts: int
    blank_labels: int
    splits: dict[str, int]


def inspect(
    data: Any,
    *,
    text_column: Column | Sequence[Column] | None = None,
    text_pair_column: Column | None = None,
    label_column: Column | Sequence[Column] | None = None,
    task: str | None = None,
    numeric_columns: Sequence[Column] = (),
    encoding: str | None = None,
    cache_dir: str | Path | None = None,
    output: str | Path | None = None,
) -> Inspection:
    """`output` gets the table as it was read. It comes first, as it helps most when columns are unclear."""
    if output is not None:
        check_output(output, data)
    names = names_in(text_column, text_pair_column, label_column, numeric_columns)
    tables = open_splits(data, encoding=encoding, cache_dir=cache_dir, names=names)
    table = tables.get("train") or next(iter(tables.values()))
    rows = read_rows(table)
    if output is not None:
        write_table(output, rows.to_batches())
        log.info(f"Wrote the table to {output}.")

    columns = choose_columns(
        table,
        text_column=text_column,
        text_pair_column=text_pair_column,
        label_column=label_column,
        numeric_columns=numeric_columns,
        labelled=len(table.columns) > 1 or label_column is not None,
        rows=rows,
    )
    cells = label_cells(table, rows, columns)
    found = find_task(cells, Settings(task=task).task, {})
    split = to_split(rows, columns, found, cells)
    duplicates, conflicts = split.repeats()
    lengths = np.fromiter(map(len, split.texts), np.int64, len(split))
    quantiles = np.percentile(lengths[lengths > 0] if lengths.any() else [0], [0, 50, 95, 100])
    return Inspection(
        rows=len(rows),
        columns=list(table.columns),
        text_columns=list(columns.text),
        text_pair_column=columns.pair,
        label_column=columns.label,
        tag_columns=list(columns.tags),
        task=found.name,
        labels=found.counts(split.labels, split.label_names),
        lengths=dict(zip(("min", "median", "p95", "max"), map(round, quantiles.tolist()), strict=True)),
        duplicates=duplicates,
        conflicts=conflicts,
        blank_texts=int((lengths == 0).sum()),
        blank_labels=int((~split.labelled).sum()),
        splits={
            name: len(rows) if other is table else sum(map(len, other.batches())) for name, other in tables.items()
        },
    )
