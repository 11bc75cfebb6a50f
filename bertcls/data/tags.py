"""From cells to lists of tags: `a, b`, `a|b`, `["a", "b"]`, `['a', 'b']`, or one 0/1 column a tag."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa

from bertcls.data.labels import LabelCells, label_key
from bertcls.data.table import as_text, cell_text
from bertcls.errors import UserError
from bertcls.wording import excerpt

SEPARATORS = ",;|，；、"
FEWEST_LISTS = 0.01
"""The share of rows that must have several tags. Fewer are more likely slips in a column of classes."""
MARKS = dict.fromkeys(["1", "true", "yes", "x", "是"], True) | dict.fromkeys(["0", "false", "no", "否"], False)
WITHHELD = "-1"


def as_list(cell: str) -> list[str] | None:
    """None unless the cell is a list, in JSON or as Python and NumPy print one."""
    cell = cell.strip()
    if not re.fullmatch(r"\[.*\]|\(.*,.*\)|\{.+\}", cell, re.DOTALL):
        return None
    if re.fullmatch(r"\[[\d\s.]*\]", cell):
        return [number.removesuffix(".") for number in cell[1:-1].split()]
    for parse in (json.loads, lambda text: ast.literal_eval(re.sub(r"""(?<=['"])\s+(?=['"])""", ",", text))):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(items := parse(cell), list | tuple | set):
                return [cell_text(item) for item in items]
    return None


def as_marks(cell: str) -> list[bool] | None:
    """None unless the cell is a list such as [0, 1, 0]."""
    keys = list(map(label_key, as_list(cell) or []))
    return [MARKS[key] for key in keys] if keys[1:] and {"0", "1", "true", "false"}.issuperset(keys) else None


def split_tags(cell: str, separators: str, known: Collection[str] = ()) -> list[str]:
    """A cell that is one `known` tag stays whole."""
    tags = [cell] if label_key(cell) in known else as_list(cell)
    if tags is None:
        wrapped = re.fullmatch(r"\s*(\[.*\]|\{.*\})\s*", cell, re.DOTALL)
        tags = [tag.strip(' []{}"' if wrapped else " ") for tag in re.split(f"[{re.escape(separators)}]", cell)]
    return [tag.strip() for tag in tags if tag.strip()]


def separators_in(cells: LabelCells, candidates: str = SEPARATORS) -> str:
    """Those that part tags and not the words of one name: the parts then also occur in other company."""
    rows = np.bincount(cells.codes, minlength=len(cells.values))
    company = defaultdict(set)
    for value in cells.values:
        tags = frozenset(map(label_key, split_tags(value, candidates)))
        for tag in tags:
            company[tag].add(tags)

    def parts_tags(value: str, separator: str) -> bool | None:
        chunks = split_tags(value, candidates.replace(separator, "") or "\n")
        groups = [[company[label_key(tag)] for tag in split_tags(chunk, separator)] for chunk in chunks]
        verdicts = [min(map(len, own)) > 1 and any(each != own[0] for each in own) for own in groups if own[1:]]
        return all(verdicts) if verdicts else None

    found, lists = "", np.zeros(len(rows), bool)
    for separator in candidates:
        verdicts = [parts_tags(value, separator) if separator in value else None for value in cells.values]
        yes, no = (np.array([verdict is wanted for verdict in verdicts], bool) for wanted in (True, False))
        if rows[yes].sum() > rows[no].sum():
            found, lists = found + separator, lists | yes | no
    return found if rows[lists].sum() >= FEWEST_LISTS * rows.sum() else ""


def from_columns(rows: pa.Table, names: Sequence[str], table: str) -> LabelCells:
    """Each of the columns marks one tag. They read as one column of lists, with -1 where the answer is withheld."""
    marks = np.empty((len(rows), len(names)), np.int8)
    meanings = {key: int(mark) for key, mark in MARKS.items()} | {WITHHELD: -1, "": 2}
    for at, name in enumerate(names):
        encoded = as_text(rows[name]).dictionary_encode()
        keys = [label_key(value) for value in encoded.dictionary.to_pylist()]
        if odd := [key for key in keys if key not in meanings]:
            raise UserError(
                f"With several label columns, each marks one tag with 0 or 1, but {name!r} of {table} has "
                f"{excerpt(odd[0])}. Correct it, or give --label_column one column."
            )
        marks[:, at] = np.array([meanings[key] for key in keys], np.int8)[encoded.indices.to_numpy()]
    kinds, codes = np.unique(marks, axis=0, return_inverse=True)
    # A blank row has no tag where blanks stand for 0. Elsewhere, nobody has labelled it.
    blank_is_zero = (kinds == 1).any() and not (kinds == 0).any()
    withheld = (kinds < 0).any(axis=1) | ((kinds == meanings[""]).all(axis=1) & (not blank_is_zero))
    values = [
        WITHHELD if out else json.dumps(list(compress(names, own == 1)))
        for own, out in zip(kinds, withheld, strict=True)
    ]
    where = f"the {len(names)} label columns of {table}"
    return LabelCells(where, values, codes, {name: name for name in names}, of_tag_columns=True)


def as_classes(cells: LabelCells) -> LabelCells | None:
    """Tag columns as one column of classes. None unless each labelled row has exactly one mark."""
    lists = [[""] if value == WITHHELD else json.loads(value) for value in cells.values]
    return replace(cells, values=[own[0] for own in lists]) if all(len(own) == 1 for own in lists) else None
