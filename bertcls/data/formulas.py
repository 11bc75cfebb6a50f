"""Keeps spreadsheets from running a cell as a formula, in a way that reading undoes."""

import re

_NUMBER = r"[+-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?\Z"
# Text that already starts with apostrophes gets one more, or reading could not tell the two apart.
_RISKY = re.compile(rf"'*(?!{_NUMBER})(?:\s*[=+\-@＝＋－＠]|[\t\r])")


def defuse(cell: str) -> str:
    return "'" + cell if _RISKY.match(cell) else cell


def restore(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _RISKY.match(cell) else cell
