"""Parsed rows, parked in a temporary file.

A text file's last line can add a column or hold a mistake, so it is parsed to the end when it is opened.
Parking the result keeps memory flat and makes every later pass nearly free.
"""

import weakref
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from tempfile import SpooledTemporaryFile

import pyarrow as pa

from bertcls.data.table import BATCH_ROWS, MAX_COLUMNS, Table, check_cell_size, column_names, strings
from bertcls.errors import UserError

MEMORY_BYTES = 16 << 20


class Spool:
    """Takes rows of any length, and gives them back as a table of text, padded to the longest."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._file = SpooledTemporaryFile(MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._waiting: list[Sequence[str]] = []
        self._parts: list[tuple[int, int, int]] = []  # Offset, size and width.
        self._filled: set[int] = set()

    def add(self, row: Sequence[str]) -> None:
        self._waiting.append(row)
        if len(self._waiting) == BATCH_ROWS:
            self._flush()

    def table(self, header: Sequence[str] | None, notes: list[str]) -> Table:
        """Columns with neither a name nor a value are left out; the others keep their position's number."""
        self._flush()
        named = {position for position, cell in enumerate(header or ()) if cell.strip()}
        kept = sorted(named | self._filled)
        if not kept:
            raise UserError(f"{self.name} is empty. It needs one row a text.")
        names = column_names([*(header or ()), *[""] * (kept[-1] + 1)])
        schema = pa.schema([(names[position], pa.string()) for position in kept])
        return Table(self.name, schema, lambda: self._batches(kept, schema), header is not None, notes)

    def _flush(self) -> None:
        if not self._waiting:
            return
        if (width := max(map(len, self._waiting))) > MAX_COLUMNS:
            raise UserError(
                f"A table may have up to {MAX_COLUMNS:,} columns, but {self.name} has {width:,}. "
                "Save it with one row a text."
            )
        columns = []
        for position, cells in enumerate(zip_longest(*self._waiting, fillvalue="")):
            columns.append(strings(cells))
            check_cell_size(columns[-1], self.name)
            if any(map(str.strip, cells)):
                self._filled.add(position)
        data = pa.RecordBatch.from_arrays(columns, schema=_unnamed(width)).serialize()
        self._parts.append((self._file.tell(), data.size, width))
        self._file.write(data)
        self._waiting = []

    def _batches(self, kept: list[int], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        for offset, size, width in self._parts:
            self._file.seek(offset)
            batch = pa.ipc.read_record_batch(pa.py_buffer(self._file.read(size)), _unnamed(width))
            columns = [batch.column(at) if at < width else strings([""] * len(batch)) for at in kept]
            yield pa.RecordBatch.from_arrays(columns, schema=schema)


def _unnamed(width: int) -> pa.Schema:
    return pa.schema([("", pa.string())] * width)
