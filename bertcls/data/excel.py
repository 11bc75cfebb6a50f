"""Workbooks: xlsx, xls, xlsb and ods."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bertcls.data.grid import read_grid
from bertcls.data.table import Table, cell_text
from bertcls.errors import UserError


def read_excel(path: Path, keep_blank_lines: bool, names: Sequence[str]) -> Table:
    """Reads the visible sheet with the most rows: the first is often a cover or a page of notes."""
    try:
        with path.open("rb") as file:  # Given a path, the library would trust its extension.
            book = CalamineWorkbook.from_filelike(file)
        sheets = [
            book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
    except CalamineError as error:
        raise UserError(
            f"{path} does not open as a workbook: {error}. If it is an archive, unpack it; if it has a "
            "password or is damaged, save it again from the spreadsheet."
        ) from None
    sheets = [sheet for sheet in sheets if sheet.start is not None]
    if not sheets:
        raise UserError(f"{path} is empty. It needs one row a text, on a visible sheet.")
    sheet = max(sheets, key=lambda sheet: sheet.height)
    notes = []
    if others := [repr(other.name) for other in sheets if other is not sheet]:
        notes.append(f"Read the longest sheet, {sheet.name!r}, and not {', '.join(others)}.")
    rows = (list(map(_text, row)) for row in sheet.iter_rows(preserve_errors=True))
    return read_grid(str(path), rows, notes, keep_blank_lines=keep_blank_lines, names=names)


def _text(cell: Any) -> str:
    """What the spreadsheet shows, and would write to a CSV."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and not cell.is_integer():
        return f"{cell:.15g}"
    return cell_text(getattr(cell, "value", cell))  # An error such as #N/A has a `value`.
