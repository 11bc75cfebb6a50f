"""Bytes to text. chardet names the encoding, and a byte that does not fit it is an error."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from bertcls.errors import UserError

SAMPLE_BYTES = 1 << 20


def encoding_of(path: Path, given: str | None) -> str:
    """The codec to read `path` with. ASCII at the start of a file stands for UTF-8."""
    name = given or _detect(path)
    try:
        "".encode(name)
    except LookupError:
        raise UserError(f"--encoding takes a name such as utf-8, gbk or cp1252, not {name!r}.") from None
    codec = codecs.lookup(name).name
    return "utf-8" if codec in ("ascii", "utf-8-sig") else codec


def _detect(path: Path) -> str:
    import chardet

    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES + 1)
    era = chardet.EncodingEra.MODERN_WEB
    name = chardet.detect(sample, encoding_era=era, max_bytes=SAMPLE_BYTES, compat_names=False)["encoding"]
    if name is None:
        raise UserError(
            f"{path} holds binary data, not text, Parquet or an Excel workbook. Save the table as CSV, "
            "or name its encoding with --encoding if it is text."
        )
    return name


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """The file after its byte-order mark, with line ends left as they are."""
    try:
        with path.open(encoding=encoding, newline="") as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
    except UnicodeError as error:
        near = ""
        if isinstance(error, UnicodeDecodeError):
            near = f" near {error.object[max(error.start - 30, 0) : error.end + 10]!r}"
        raise UserError(
            f"{path} is not valid {encoding}{near}. Name its encoding with --encoding, such as gbk or "
            "cp1252, or save it as UTF-8."
        ) from None
