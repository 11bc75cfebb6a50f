"""Label new texts with a saved model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypedDict

import pyarrow as pa

from bertcls.data.added_columns import with_predictions
from bertcls.data.columns import Columns, choose_columns, names_in
from bertcls.data.examples import has_input, numbers_of, texts_of
from bertcls.data.sources import open_table
from bertcls.data.table import BATCH_ROWS, strings
from bertcls.data.writing import check_output, write_table
from bertcls.errors import UserError
from bertcls.jobs.classifier import Classifier
from bertcls.log import log, progress_bar
from bertcls.settings import Column
from bertcls.wording import counted


class Prediction(TypedDict):
    """A class, a list of tags or a number. Both are None for a blank text, and `confidence` is in regression."""

    prediction: str | list[str] | float | None
    confidence: float | None


def predict(model: str | Path | Classifier, texts: Any, **options: Any) -> list[Prediction]:
    """One prediction a text, in order.

    `texts` is a string or several, or for a model of pairs, tuples of two. It may also be a table, which is how
    numeric columns are given: a DataFrame, a `Dataset` or the `Path` of a file, with the `options` of
    `predict_table`.
    """
    if isinstance(texts, Path) or hasattr(texts, "columns") or hasattr(texts, "column_names"):
        batches = predict_table(model, texts, **options)
    else:
        batches = predict_texts(model, [texts] if isinstance(texts, str | Mapping) else texts, **options)
    return [row for batch in batches for row in batch.select(["prediction", "confidence"]).to_pylist()]


def predict_file(model: str | Path | Classifier, source: Any, output: str | Path, **options: Any) -> int:
    """Writes the rows of `source` to `output` with `prediction` and `confidence` added, and counts them."""
    check_output(output, source)
    return write_table(output, predict_table(model, source, **options))


def predict_table(
    model: str | Path | Classifier,
    source: Any,
    *,
    text_column: Column | Sequence[Column] | None = None,
    text_pair_column: Column | None = None,
    numeric_columns: Sequence[Column] = (),
    encoding: str | None = None,
    cache_dir: str | Path | None = None,
    plain: bool = False,
) -> Iterator[pa.RecordBatch]:
    """Streams the rows of any readable source, with their predictions."""
    classifier = Classifier.of(model, cache_dir, plain)
    names = names_in(text_column, text_pair_column, numeric_columns, classifier.columns.text_names)
    table = open_table(source, encoding=encoding, cache_dir=cache_dir, keep_blank_lines=True, names=names)
    columns = choose_columns(
        table,
        text_column=text_column,
        text_pair_column=text_pair_column,
        numeric_columns=numeric_columns,
        labelled=False,
        trained_on=classifier.columns,
    )
    # A quick first pass finds a bad cell before hours of work, and gives the progress bar its end.
    total = 0
    for batch in table.batches():
        numbers_of(batch, columns)
        total += len(batch)
    for note in (f"{counted(total, 'row')}; {columns}.", *table.notes):
        log.info(f"{table.name}: {note}")
    yield from _predicted(classifier, table.batches(), columns, total)


def predict_texts(
    model: str | Path | Classifier, texts: Iterable[Any], *, cache_dir: str | Path | None = None, plain: bool = False
) -> Iterator[pa.RecordBatch]:
    """Streams a `text` column, and any `text_pair`, with their predictions."""
    classifier = Classifier.of(model, cache_dir, plain)
    if classifier.columns.numeric:
        raise UserError(
            f"This model needs the numeric columns {', '.join(classifier.columns.numeric)} beside each text. "
            "Give a table that has them, with --input FILE."
        )
    remaining = map(classifier.as_text, texts)
    chunks = iter(lambda: list(islice(remaining, BATCH_ROWS)), [])
    batches = (_as_batch(chunk, bool(classifier.columns.pair)) for chunk in chunks)
    yield from _predicted(
        classifier, batches, Columns(("text",), None, pair=classifier.columns.pair and "text_pair"), None
    )


def _as_batch(texts: list[str], paired: bool) -> pa.RecordBatch:
    if not paired:
        return pa.record_batch([strings(texts)], ["text"])
    sides = [strings(getattr(text, side) for text in texts) for side in ("first", "second")]
    return pa.record_batch(sides, ["text", "text_pair"])


def _predicted(
    classifier: Classifier, batches: Iterable[pa.RecordBatch], columns: Columns, total: int | None
) -> Iterator[pa.RecordBatch]:
    blanks = 0
    with progress_bar("Predicting", total, "text", hidden=total is None) as bar:
        for batch in batches:
            texts, numbers = texts_of(batch, columns), numbers_of(batch, columns)
            blank = ~has_input(texts, numbers)
            blanks += int(blank.sum())
            yield with_predictions(batch, classifier.classify(texts, numbers, bar.update), classifier.task, blank)
    classifier.report_cut()
    if blanks:
        log.info(f"Left {counted(blanks, 'blank row')} without a prediction.")
