"""Sources whose columns already have names and types: Parquet, DataFrames and `datasets`."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bertcls.data.table import BATCH_ROWS, Table, as_text, cell_text, check_cell_size, column_names, is_text, strings
from bertcls.errors import UserError
from bertcls.wording import counted


def read_parquet(paths: list[Path], keep_blank_lines: bool) -> Table:
    """One file, or the shards of one split."""
    import pyarrow.parquet as pq

    def damaged(path: Path, error: Exception) -> UserError:
        return UserError(f"{path} does not read as Parquet: {error} Copy or export it again.")

    def schema_of(path: Path) -> pa.Schema:
        try:
            with path.open("rb") as file:
                return pq.ParquetFile(file).schema_arrow
        except (pa.ArrowException, OSError) as error:
            raise damaged(path, error) from None

    def batches() -> Iterator[pa.RecordBatch]:
        for path in paths:
            try:
                with path.open("rb") as file:
                    parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
                    yield from parquet.iter_batches(BATCH_ROWS, use_threads=False)
            except (pa.ArrowException, OSError) as error:
                raise damaged(path, error) from None

    schema = schema_of(paths[0])
    for path in paths[1:]:
        if not schema_of(path).equals(schema):
            raise UserError(f"{path} should have the columns and types of {paths[0]}. Export both again.")
    return _table(str(paths[0]), schema, batches, keep_blank_lines)


def read_dataset(name: str, dataset: Any, keep_blank_lines: bool) -> Table:
    rows = dataset.with_format("arrow")  # Follows a shuffle or a selection, which `dataset.data` does not.

    def batches() -> Iterator[pa.RecordBatch]:
        for part in rows.iter(BATCH_ROWS):
            yield from part.combine_chunks().to_batches()

    return _table(name, dataset.features.arrow_schema, batches, keep_blank_lines)


def read_frame(frame: Any, keep_blank_lines: bool) -> Table:
    named_index = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named_index) if named_index else frame
    has_header = list(frame.columns) != list(range(frame.shape[1]))
    data = pa.Table.from_arrays(
        [_arrow(column) for _, column in frame.items()],
        names=[str(name) if has_header else "" for name in frame.columns],
    )
    table = _table("the DataFrame", data.schema, lambda: data.to_batches(BATCH_ROWS), keep_blank_lines)
    table.has_header = has_header
    return table


def _arrow(column: Any) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):  # Numbers among texts, as `read_excel` gives.
        return strings(map(cell_text, column.astype(object).where(column.notna(), None)))


def _table(
    name: str, source: pa.Schema, batches: Callable[[], Iterable[pa.RecordBatch]], keep_empty_rows: bool
) -> Table:
    if not source.names:
        raise UserError(f"{name} has no columns. It needs one row a text.")
    names = column_names(source.names)
    kinds = [pa.string() if is_text(kind) else kind for kind in source.types]
    schema = pa.schema(zip(names, kinds, strict=True))
    notes: list[str] = []

    def stream() -> Iterator[pa.RecordBatch]:
        empty = 0
        for batch in batches():
            batch = pa.RecordBatch.from_arrays(batch.columns, schema=schema)
            for column in batch.columns:
                if is_text(column.type):
                    check_cell_size(as_text(column), name)
            kept = batch if keep_empty_rows else batch.filter(reduce(pc.or_, map(_has_value, batch.columns)))
            empty += len(batch) - len(kept)
            if len(kept):
                yield kept
        if empty and (note := f"Skipped {counted(empty, 'empty row')}.") not in notes:
            notes.append(note)

    classes = _class_names(source)
    class_names = {new: classes[old] for old, new in zip(source.names, names, strict=True) if old in classes}
    return Table(name, schema, stream, notes=notes, class_names=class_names)


def _has_value(column: pa.Array) -> pa.BooleanArray:
    if is_text(column.type):
        return pc.binary_length(pc.utf8_trim_whitespace(as_text(column))).cast(pa.bool_())
    return pc.invert(pc.is_null(column, nan_is_null=True))


def _class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """`datasets` describes its features in the schema, in memory and in the Parquet files it writes."""
    described = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
    names = {}
    for column, feature in described.get("info", {}).get("features", {}).items():
        item = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(item, dict) and item.get("_type") == "ClassLabel":
            names[column] = list(item["names"])
    return names
