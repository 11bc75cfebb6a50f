"""Anything that a user calls their data, opened as tables."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from bertcls.data.folders import SPLIT_WORDS, find_splits, read_class_folders
from bertcls.data.formats import DATA_SUFFIXES, read_file
from bertcls.data.table import Table
from bertcls.data.typed import read_dataset, read_frame, read_parquet
from bertcls.errors import UserError, did_you_mean

_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_FILE_SUFFIXES = DATA_SUFFIXES | {".gz", ".zip", ".pkl", ".arrow", ".dat"}

Openers = dict[str, Callable[[], Table]]


def open_splits(
    source: Any, *, encoding: str | None = None, cache_dir: str | Path | None = None, names: Sequence[str] = ()
) -> dict[str, Table]:
    """The tables of `source` under "train", "validation" and "test". A lone table is "train".

    `names` are column names that the caller expects, which mark a header that nothing else does.
    """
    return {split: read() for split, read in _Reader(encoding, cache_dir, False, names).find(source).items()}


def open_table(
    source: Any,
    *,
    encoding: str | None = None,
    cache_dir: str | Path | None = None,
    prefer: str = "test",
    keep_blank_lines: bool = False,
    names: Sequence[str] = (),
) -> Table:
    """One table: of several splits, `prefer` if it is there, else the one furthest from training.

    With `keep_blank_lines`, a blank line inside a one-column file is a row, as is an empty record of JSON,
    Parquet or a table in memory, so that results line up with the input.
    """
    found = _Reader(encoding, cache_dir, keep_blank_lines, names).find(source)
    split = next(split for split in (prefer, "test", "validation", "train") if split in found)
    table = found[split]()
    if len(found) > 1:
        table.notes.append(f"Read the {split} split, of {', '.join(found)}.")
    return table


@dataclass(frozen=True)
class _Reader:
    """Finds the splits of a source without reading them, as a caller may want only one."""

    encoding: str | None
    cache_dir: str | Path | None
    keep_blank_lines: bool
    names: Sequence[str]

    def find(self, source: Any) -> Openers:
        if isinstance(source, str | PathLike):
            try:
                return self._at(source)
            except OSError as error:
                raise _unreadable(source, error) from None
        if _is_instance(source, "pandas", "DataFrame"):
            return {"train": partial(read_frame, source, self.keep_blank_lines)}
        if _is_instance(source, "datasets", "Dataset") or _is_instance(source, "datasets", "DatasetDict"):
            return self._in_datasets("the data set", source)
        raise UserError(
            "Data should be a path, a Hub data set id, a DataFrame, a Dataset or a DatasetDict, "
            f"not {type(source).__name__}. Put the rows in one of those."
        )

    def _at(self, source: str | PathLike[str]) -> Openers:
        path = Path(source).expanduser()
        if source == "" or not path.exists():
            if not _is_hub_id(source):
                hint = _near_path(path) or " Check the path."
                raise UserError(f"There is no such file or folder: {source}.{hint}")
            from bertcls.hub.datasets import load_hub_dataset

            try:
                return self._in_datasets(str(source), load_hub_dataset(str(source), self.cache_dir))
            except UserError as error:  # It may be a mistyped folder after all.
                raise UserError(f"{error}{_near_path(path)}") from None
        if path.is_file():
            return {"train": partial(self._read, [path])}
        if not path.is_dir():
            raise UserError(f"{path} is a pipe or a device, not a file. Save the data to a file first.")
        if (path / "dataset_dict.json").is_file() or _is_saved_dataset(path):
            from datasets import load_from_disk

            return self._in_datasets(str(path), load_from_disk(str(path.resolve())))
        return {split: partial(self._read, paths) for split, paths in find_splits(path).items()}

    def _read(self, paths: list[Path]) -> Table:
        try:
            if len(paths) > 1:
                return read_parquet(paths, self.keep_blank_lines)
            if paths[0].is_dir():
                return read_class_folders(paths[0], self.encoding)
            return read_file(paths[0], self.encoding, self.keep_blank_lines, self.names)
        except OSError as error:
            raise _unreadable(paths[0], error) from None

    def _in_datasets(self, name: str, data: Any) -> Openers:
        if not isinstance(data, Mapping):
            return {"train": partial(read_dataset, name, data, self.keep_blank_lines)}
        keys = {}
        for split, words in SPLIT_WORDS.items():
            if found := [split] if split in data else [key for key in data if key.lower() in words]:
                keys[split] = found[0]
        if not keys and len(data) == 1:
            keys["train"] = next(iter(data))
        if not keys:
            raise UserError(
                f"The splits of {name} should be named train, validation and test, but are: "
                f"{', '.join(data) or 'none'}. Rename them, or pass one split."
            )

        def read(key: str) -> Table:
            table = read_dataset(f"{name} ({key})", data[key], self.keep_blank_lines)
            if key == next(iter(keys.values())) and (unused := [k for k in data if k not in keys.values()]):
                table.notes.append(f"Left out the splits with other names: {', '.join(unused)}.")
            return table

        return {split: partial(read, key) for split, key in keys.items()}


def _is_instance(value: Any, module: str, name: str) -> bool:
    """No import is needed: whoever holds such an object has loaded its library."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _is_saved_dataset(folder: Path) -> bool:
    return (folder / "state.json").is_file() and (folder / "dataset_info.json").is_file()


def _is_hub_id(source: Any) -> bool:
    if not isinstance(source, str) or not _HUB_ID.fullmatch(source):
        return False
    return Path(source).suffix.lower() not in _FILE_SUFFIXES


def _near_path(path: Path) -> str:
    missing = next((part for part in (*reversed(path.parents), path) if not part.exists()), path)
    folder = missing.parent
    names = [entry.name for entry in folder.iterdir()] if folder.is_dir() else []
    return did_you_mean(missing.name, names, prefix="" if folder == Path() else f"{folder}/")


def _unreadable(source: Any, error: OSError) -> UserError:
    return UserError(f"Could not read {error.filename or source}: {error.strerror or error}.")
