"""Score a saved model on labelled rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bertcls.data.columns import choose_columns
from bertcls.data.examples import read_labelled, read_rows
from bertcls.data.labels import NO_LABEL
from bertcls.data.sources import open_table
from bertcls.data.table import counted
from bertcls.errors import UserError
from bertcls.jobs.classifier import Classifier
from bertcls.log import log, progress_bar
from bertcls.settings import Column


def evaluate(
    model: str | Path | Classifier,
    data: Any,
    *,
    text_column: Column | Sequence[Column] | None = None,
    label_column: Column | None = None,
    numeric_columns: Sequence[Column] = (),
    encoding: str | None = None,
    cache_dir: str | Path | None = None,
) -> dict[str, Any]:
    """The same scores as `test` in `results.json`. Of data with several splits, the test split is scored."""
    classifier = Classifier.of(model, cache_dir)
    table = open_table(data, encoding=encoding, cache_dir=cache_dir)
    rows = read_rows(table)
    columns = choose_columns(
        table,
        text_column=text_column,
        label_column=label_column,
        numeric_columns=numeric_columns,
        trained_on=classifier.columns,
        rows=rows,
    )
    log.info(f"{table.name}: {counted(len(rows), 'row')}; {columns}.")
    split = read_labelled(table, columns, classifier.labels, rows)
    if (split.labels == NO_LABEL).all():
        raise UserError(f"Scoring needs labels, but {table.name} has none. Set --label_column, or use `predict`.")

    from bertcls.training.metrics import scores

    with progress_bar("Scoring", len(split), "text") as bar:
        predicted = classifier.classify(split.texts, split.numbers, bar.update)
    classifier.report_cut()
    return scores(predicted.classes, split.labels, split.label_names)
