"""Small file operations that several layers share."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bertcls.errors import UserError


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a scratch path beside `target`, which takes its place only if the block ends well."""
    scratch = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def read_config(folder: Path) -> dict[str, Any]:
    """A model folder's `config.json`, without the wait for transformers."""
    try:
        return dict(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"The config.json in {folder} is damaged or cannot be read: {error}") from None


def refuse_export(folder: Path) -> None:
    if "exported_as" in read_config(folder):
        raise UserError(f"{folder} is an export, which can only predict and be scored. Give the run that it came from.")


def is_ours(folder: Path) -> bool:
    return read_config(folder).get("model_type") == "bertcls"


def write_json(target: Path, value: Any) -> None:
    with replacing(target) as scratch:
        scratch.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
