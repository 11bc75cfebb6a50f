"""From the cells of a numeric column to floats, as spreadsheets in any locale write them."""

import math
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bertcls.data.table import as_text
from bertcls.errors import UserError
from bertcls.wording import excerpt

_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(["", "na", "n/a", "#n/a", "nan", "null", "none"], math.nan)
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_COMMA_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_COMMA_DECIMAL = re.compile(r"[+-]?(\d+|[1-9]\d{0,2}(\.\d{3})+),\d+")


def parse_numbers(cells: pa.Array | pa.ChunkedArray, column: str, other_fix: str) -> np.ndarray:
    """(rows,) float64, NaN where missing. A cell never gets its value from a guess about the others.

    `column` names it for messages, as in "the column 'price'".
    """
    text = pc.utf8_trim_whitespace(as_text(cells))
    try:
        numbers = pc.if_else(pc.equal(text, ""), "nan", text).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        distinct = pc.unique(text)
        values = distinct.to_pylist()
        commas = any(_COMMA_DECIMAL.fullmatch(value) for value in values)
        parsed = np.array([_parse(value, column, other_fix, commas) for value in values])
        numbers = parsed[pc.index_in(text, distinct).to_numpy(zero_copy_only=False)]
    if np.isinf(numbers).any():
        raise _not_a_number(text[int(np.isinf(numbers).argmax())].as_py(), column, other_fix)
    return numbers


def _parse(cell: str, column: str, other_fix: str, decimal_commas: bool) -> float:
    value = cell.lower().replace("−", "-")
    if value in _WORDS:
        return _WORDS[value]
    if _THOUSANDS_OR_DECIMAL.fullmatch(value) and ("," in value or decimal_commas):
        raise UserError(
            f"{column[:1].upper()}{column[1:]} has {cell!r}, which could be {re.sub('[.,]', '', value)} or "
            f"{value.replace(',', '.')}. Save it with a decimal point and no thousands separator."
        )
    if _PLAIN.fullmatch(value):
        return float(value)
    if _COMMA_THOUSANDS.fullmatch(value):
        return float(value.replace(",", ""))
    if _COMMA_DECIMAL.fullmatch(value):
        return float(value.replace(".", "").replace(",", "."))
    raise _not_a_number(cell, column, other_fix)


def _not_a_number(cell: str, column: str, other_fix: str) -> UserError:
    return UserError(
        f"{column[:1].upper()}{column[1:]} should hold finite numbers, but has {excerpt(cell)}. "
        f"Write a plain number such as 1234.5, leave the cell blank, or {other_fix}."
    )
