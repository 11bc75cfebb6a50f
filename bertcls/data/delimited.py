"""CSV, TSV and files of one text a line."""

import codecs
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from bertcls.data.decoding import open_text
from bertcls.data.dialect import parse, sniff
from bertcls.data.formulas import restore
from bertcls.data.grid import SAMPLE_ROWS, read_grid
from bertcls.data.header import Row
from bertcls.data.table import MAX_CELL_CHARACTERS, Table, cell_too_long
from bertcls.wording import counted

MAX_LINE_CHARACTERS = 10 * MAX_CELL_CHARACTERS


def read_delimited(path: Path, encoding: str, notes: list[str], keep_blank_lines: bool, names: Sequence[str]) -> Table:
    name = str(path)
    with path.open("rb") as raw:
        has_mark = raw.read(3) == codecs.BOM_UTF8

    @cache
    def quoted_lines() -> list[str]:
        with open_text(path, encoding) as file:
            return list(islice((line for line in _lines(name, file) if '"' in line), SAMPLE_ROWS))

    with open_text(path, encoding) as file:
        lines = _unfenced(_lines(name, file), notes)
        head = list(islice(lines, SAMPLE_ROWS))
        declared = None
        if head and (hint := re.fullmatch(r'"?sep=([^\w"\r\n])"?\1*\s*', head[0])):  # Excel's own hint.
            declared, head = hint[1], head[1:]
        dialect = sniff(name, head, path.suffix.lower(), quoted_lines, declared, names)
        rows = parse(name, chain(head, lines), dialect)
        if has_mark and dialect.quoted:  # As `write_table` writes them.
            rows = _restored(rows, notes)
        return read_grid(name, rows, notes, keep_blank_lines=keep_blank_lines, names=names, separator=dialect.separator)


def _lines(name: str, file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE_CHARACTERS):
        if len(line) == MAX_LINE_CHARACTERS:
            raise cell_too_long(name, line)
        yield line


def _unfenced(lines: Iterator[str], notes: list[str]) -> Iterator[str]:
    """A table copied from a chat comes between two Markdown fences. Any between those belong to a text."""
    first = list(islice(lines, 1))
    if not first or not re.fullmatch(r"```\w*\s*", first[0]):
        yield from chain(first, lines)
        return
    notes.append("Skipped the Markdown fence around the rows.")
    held: list[str] = []
    for line in lines:
        if line.strip():
            yield from held
            held.clear()
        if held or line.strip() == "```":
            held.append(line)
        else:
            yield line


def _restored(rows: Iterator[Row], notes: list[str]) -> Iterator[Row]:
    changed = 0
    for row in rows:
        if "'" in "".join(row) and (restored := list(map(restore, row))) != row:
            changed, row = changed + 1, restored
        yield row
    if changed:
        notes.append(f"Removed the apostrophe that guards against formulas in {counted(changed, 'row')}.")
