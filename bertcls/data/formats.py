"""Picks the reader for a file by its content, since extensions mislead."""

import re
from collections.abc import Sequence
from pathlib import Path

from bertcls.data.decoding import encoding_of, open_text
from bertcls.data.delimited import read_delimited
from bertcls.data.records import read_json
from bertcls.data.table import Table
from bertcls.data.typed import read_parquet
from bertcls.errors import UserError

JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
DATA_SUFFIXES = JSON_SUFFIXES | {".csv", ".tsv", ".tab", ".txt", ".parquet", ".pq"}
DATA_SUFFIXES |= {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_REFUSED = {
    (
        b"\x1f\x8b",
        b"BZh9",
        b"\xfd7zXZ",
        b"\x28\xb5\x2f\xfd",
        b"7z\xbc\xaf",
        b"Rar!\x1a",
    ): "compressed. Unpack it",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a pickle, which can run code. Save it as Parquet",
    (b"%PDF-",): "a PDF, not a table. Save its texts as CSV",
}


def read_file(path: Path, encoding: str | None, keep_blank_lines: bool, names: Sequence[str]) -> Table:
    with path.open("rb") as raw:
        magic = raw.read(8)
    if magic.startswith(b"PAR1"):
        return read_parquet([path], keep_blank_lines)
    if magic.startswith(_WORKBOOK):
        from bertcls.data.excel import read_excel

        return read_excel(path, keep_blank_lines, names)
    for starts, reason in _REFUSED.items():
        if magic.startswith(starts):
            raise UserError(f"{path} is {reason} first.")

    codec = encoding_of(path, encoding)
    notes = [] if encoding or codec == "utf-8" else [f"Read as {codec}; --encoding overrides that."]
    with open_text(path, codec) as file:
        start = file.read(4096).lstrip()
    if re.match(r"<(!doctype html|html|\?xml|table)\b", start, re.IGNORECASE) and path.suffix.lower() != ".txt":
        raise UserError(f"{path} is a web page or XML, not a table. Download it again, or save it as CSV.")
    if not _is_json(start, path.suffix.lower()):
        return read_delimited(path, codec, notes, keep_blank_lines, names)
    with open_text(path, codec) as file:
        return read_json(str(path), file, notes, keep_blank_lines, names)


def _is_json(start: str, suffix: str) -> bool:
    """A text may begin with a bracket too, so under another extension it takes an object to tell."""
    if suffix in JSON_SUFFIXES:
        return bool(re.search(r'^[\[{]|\A"[^\r\n]*"\s*$', start, re.MULTILINE))
    return bool(re.match(r'(\[\s*)?\{\s*"', start))
