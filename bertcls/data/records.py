"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, TextIO

from bertcls.data.grid import read_grid
from bertcls.data.spool import Spool
from bertcls.data.table import Table, cell_text
from bertcls.errors import UserError
from bertcls.wording import counted, excerpt

_DECODER = json.JSONDecoder(strict=False)  # People leave tabs and line breaks in strings.
_GAP = re.compile(r"\s*")


def read_json(name: str, file: TextIO, notes: list[str], keep_blank_lines: bool, names: Sequence[str]) -> Table:
    """The columns are all the keys that any record has, in the order of their first use."""
    records = _records(name, file)
    spool = Spool(name)
    keys: dict[str, None] = {}
    empty = 0
    for number, record in enumerate(records, 1):
        if number == 1 and not isinstance(record, dict):
            rows = (_cells(item) for part in ([record], records) for item in part)
            return read_grid(name, rows, notes, keep_blank_lines=keep_blank_lines, names=names)
        if not isinstance(record, dict | None):
            raise UserError(
                f'Each record of {name} should be an object such as {{"text": "..."}}, but record '
                f"{number:,} is {excerpt(cell_text(record))}. Correct or remove it."
            )
        record = record or {}
        keys |= dict.fromkeys(record)
        row = [cell_text(record.get(key)) for key in keys]
        if keep_blank_lines or any(map(str.strip, row)):
            spool.add(row or [""])
        else:
            empty += 1
    if empty:
        notes.append(f"Skipped {counted(empty, 'empty row')}.")
    return spool.table(list(keys), notes)


def _cells(item: Any) -> list[str]:
    return [cell_text(value) for value in (item if isinstance(item, list) else [item])]


def _records(name: str, file: TextIO) -> Iterator[Any]:
    """Streams a file of one value a line. Any other JSON has to be parsed whole."""
    lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
    _, first = next(lines, (0, ""))
    try:
        value = _DECODER.decode(first)
    except (ValueError, RecursionError):
        file.seek(0)
        values = list(_values(name, file.read().removeprefix("\ufeff"), 1))
        yield from _unwrap(name, values[0]) if len(values) == 1 else values
        return
    alone = True
    for number, line in lines:
        if alone:
            yield value
            alone = False
        yield from _values(name, line.rstrip(), number)
    if alone:
        yield from _unwrap(name, value)


def _values(name: str, text: str, first_line: int) -> Iterator[Any]:
    end = 0
    try:
        while (start := _GAP.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            value, end = _DECODER.raw_decode(text, start)
            yield value
    except json.JSONDecodeError as error:
        raise UserError(
            f"{name} is not valid JSON at line {first_line + error.lineno - 1:,}, column {error.colno:,}: "
            f"{error.msg}, near {excerpt(text[max(error.pos - 20, 0) : error.pos + 40])}. Correct it there."
        ) from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{name} should hold plain records, but: {error}. Save it as a flat table.") from None


def _unwrap(name: str, document: Any) -> list[Any]:
    """The records of a whole document: a list, a list under a key, or one of the layouts of pandas."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    if isinstance(document.get("columns"), list) and _is_list_of(list, document.get("data")):
        return [dict(zip(map(str, document["columns"]), row, strict=False)) for row in document["data"]]
    lists = [key for key, value in document.items() if _is_list_of(dict, value)]
    if len(lists) > 1:
        raise UserError(
            f"{name} should hold one list of records, but has several: {', '.join(lists)}. "
            "Save each as a file of its own, such as train.json and test.json."
        )
    if lists and not isinstance(document.get("text"), str):
        return document[lists[0]]
    if _is_list_of(list, values):
        if len({len(value) for value in values}) > 1:
            lengths = ", ".join(f"{key} has {len(value):,}" for key, value in document.items())
            raise UserError(f"The columns of {name} should be equally long, but {lengths}. Even them out.")
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if _is_list_of(dict, values):
        if all(key.isdigit() for key in values[0]):
            rows = dict.fromkeys(key for column in values for key in column)
            return [{key: column.get(row) for key, column in document.items()} for row in rows]
        return [{"key": key} | record for key, record in document.items()]
    return [document]


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)
