"""The one shape that every source takes: named columns and a stream of Arrow batches."""

import json
from array import array as packed
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bertcls.errors import UserError
from bertcls.wording import excerpt

BATCH_ROWS = 2048
MAX_CELL_CHARACTERS = 1_000_000
MAX_COLUMNS = 20_000


@dataclass
class Table:
    """Rows that can be streamed any number of times, with an account of what reading them decided."""

    name: str
    schema: pa.Schema
    stream: Callable[[], Iterator[pa.RecordBatch]] = field(repr=False)
    has_header: bool = True
    notes: list[str] = field(default_factory=list)
    """Sentences on what was skipped or decided; complete once the rows were read."""

    class_names: dict[str, list[str]] = field(default_factory=dict)
    """The names behind the integers of each `ClassLabel` column."""

    @property
    def columns(self) -> list[str]:
        return self.schema.names

    def batches(self) -> Iterator[pa.RecordBatch]:
        return self.stream()

    def read(self) -> pa.Table:
        return pa.Table.from_batches(self.batches(), self.schema)


def column_names(cells: Iterable[str]) -> list[str]:
    """Unique names: `column_3` for a blank third cell, `text_2` for a second `text`."""
    wanted = [" ".join(cell.split()) or f"column_{position}" for position, cell in enumerate(cells, 1)]
    taken = set(wanted)
    names: dict[str, None] = {}
    for name in wanted:
        unique, copy = name, 1
        while unique in names or (copy > 1 and unique in taken):
            copy += 1
            unique = f"{name}_{copy}"
        names[unique] = None
    return list(names)


def strings(cells: Iterable[str]) -> pa.StringArray:
    """`pa.array` for text, without the import of pandas that it sets off."""
    encoded = [cell.encode("utf-8", "replace") for cell in cells]
    offsets = packed("i", accumulate(map(len, encoded), initial=0))
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def cell_text(value: Any) -> str:
    """A value as a person would type it, so that how it was stored makes no difference."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float):
        return "" if value != value else repr(float(value)).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=cell_text)
    return str(value)


def as_text(array: pa.Array | pa.ChunkedArray) -> pa.StringArray:
    """Any column as text: a missing value is "", 1.0 is "1" and a list is JSON."""
    if isinstance(array, pa.ChunkedArray):
        parts = [as_text(chunk) for chunk in array.chunks] or [strings([])]
        return parts[0] if len(parts) == 1 else pa.concat_arrays(parts)
    if pa.types.is_dictionary(array.type):
        array = as_text(array.dictionary).take(array.indices)
    if pa.types.is_float32(array.type):  # Widened directly, 0.1 would read 0.10000000149.
        array = array.cast(pa.string()).cast(pa.float64())
    if is_text(array.type) or pa.types.is_integer(array.type):
        text = array.cast(pa.string())
        return text.fill_null(strings([""])[0]) if text.null_count else text
    return strings(map(cell_text, array.to_pylist()))


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def check_cell_size(text: pa.StringArray, name: str) -> None:
    if (pc.max(pc.binary_length(text)).as_py() or 0) <= MAX_CELL_CHARACTERS:
        return
    for cell in text.to_pylist():
        if len(cell) > MAX_CELL_CHARACTERS:
            raise cell_too_long(name, cell)


def cell_too_long(name: str, start: str) -> UserError:
    return UserError(
        f"A cell may hold up to {MAX_CELL_CHARACTERS:,} characters, but {name} has a longer one, at "
        f"{excerpt(start)}. Shorten it, or close the quote if one was left open."
    )
