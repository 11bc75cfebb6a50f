"""From the cells of a label column to class ids."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from bertcls.data.table import as_text
from bertcls.errors import UserError
from bertcls.log import log
from bertcls.wording import listing

MAX_CLASSES = 10_000
NO_LABEL = -1

_NARROW = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
"""From the full-width forms of a Chinese keyboard. NFKC would also make x² and x2 one class."""
_WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0+")
NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?")


def _spelling(value: str) -> str:
    """How a number is stored never makes a new class: 1.0 is 1. Codes such as 01 and 1.10 stay as typed."""
    value = value.strip()
    whole = _WHOLE_NUMBER.fullmatch(value)
    return whole[1] if whole else value


def label_key(value: str) -> str:
    """Values with one key are one class."""
    value = _spelling(value.translate(_NARROW))
    if NUMBER.fullmatch(value):
        return "0" if value == "-0" else value.removeprefix("+")
    words = " ".join(unicodedata.normalize("NFC", value).casefold().split())
    return re.sub(r"(?<=[^\W\d])[.。]$", "", words)


def _natural(name: str) -> tuple:
    if NUMBER.fullmatch(name):
        return 0, float(name), name
    parts = re.split(r"(\d{1,18})", name.casefold())
    return 1, [int(part) if index % 2 else part for index, part in enumerate(parts)], name


@dataclass(frozen=True)
class LabelCells:
    """A label column as its distinct values, so that parsing costs nothing per row."""

    where: str
    """The column and its table, for messages."""
    values: list[str]
    codes: np.ndarray
    """(rows,) indexes into `values`."""
    class_names: dict[str, str]
    """The names that the table itself gives to its integers, if it does."""
    of_tag_columns: bool = False

    @classmethod
    def of(cls, cells: pa.ChunkedArray, where: str, class_names: Sequence[str] = ()) -> "LabelCells":
        encoded = as_text(cells).dictionary_encode()
        values = encoded.dictionary.to_pylist()
        if class_names:  # `datasets` writes -1 for a row without a label.
            values = ["" if value == "-1" else value for value in values]
        named = {str(index): name for index, name in enumerate(class_names)}
        return cls(where, values, encoded.indices.to_numpy(), named)

    def spellings(self) -> dict[str, Counter[str]]:
        """For each class, the rows of each way to write it. Blank cells are left out."""
        classes: dict[str, Counter[str]] = {}
        for value, count in zip(self.values, np.bincount(self.codes).tolist(), strict=True):
            if key := label_key(value):
                classes.setdefault(key, Counter())[value] += count
        return classes

    @property
    def withheld(self) -> bool:
        """Whether every cell is blank or -1, as in test sets whose answers are kept secret."""
        return all(label_key(value) in ("", "-1") for value in self.values)


@dataclass(frozen=True)
class Labels:
    """The model's classes in the order of its outputs, and the raw values that stand for them."""

    names: list[str]
    aliases: dict[str, str] = field(default_factory=dict)

    @classmethod
    def found_in(cls, cells: LabelCells, class_names: Mapping[str, str] | None = None) -> "Labels":
        """The classes of a training column. With names given, a value outside them is an error."""
        classes = cells.spellings()
        _refuse_too_many(classes, cells.where)
        if merged := [spellings for spellings in classes.values() if len(spellings) > 1]:
            shown = listing((" = ".join(map(repr, spellings)) for spellings in merged), most=4)
            log.warning(f"Labels that differ only in how they were typed are one class: {shown}.")

        aliases = {str(value): str(name) for value, name in (class_names or cells.class_names).items()}
        if not aliases:
            names = (_spelling(spellings.most_common(1)[0][0]) for spellings in classes.values())
            return cls(sorted(names, key=_natural))

        labels = cls(list(dict.fromkeys(aliases.values())), aliases)
        if outside := labels.encode(cells)[1][len(labels.names) :]:
            raise UserError(
                f"The labels should be {listing(f'{value} ({name})' for value, name in aliases.items())}, "
                f"but {cells.where} also has {listing(outside)}. "
                "Correct these values, or give class_names that cover them."
            )
        return labels

    def encode(self, cells: LabelCells) -> tuple[np.ndarray, list[str]]:
        """(rows,) int64 ids, and the names that they index: the model's, then any that it lacks."""
        names = list(self.names)
        exact = {name: index for index, name in enumerate(names)}
        by_name = {label_key(name): index for name, index in exact.items()}
        by_alias = {label_key(value): exact[name] for value, name in self.aliases.items()}
        keys = [label_key(value) for value in cells.values]
        # Names can be numbers too (0 stands for "1" star). The reading that fits the whole column wins.
        present = set(keys) - {""}
        written_as_names = present <= by_name.keys() and not present <= by_alias.keys()
        known = by_name if written_as_names else by_name | by_alias

        ids = []
        for value, key in zip(cells.values, keys, strict=True):
            own_name = cells.class_names.get(value)
            if not key:
                ids.append(NO_LABEL)
            elif own_name is not None and label_key(own_name) in by_name:
                ids.append(exact.get(own_name, by_name[label_key(own_name)]))
            elif own_name is not None and key not in known and label_key(own_name) in by_alias:
                ids.append(by_alias[label_key(own_name)])
            else:
                if key not in known:
                    known[key] = len(names)
                    names.append(own_name or _spelling(value))
                ids.append(known[key])
        return np.array(ids, np.int64)[cells.codes], names

    def refuse_mismatch(self, cells: LabelCells, ids: np.ndarray) -> None:
        """Scores mean nothing if a second file names or numbers its classes in another way."""
        wanted = [label_key(value) for value in self.aliases or self.names]
        found = list(cells.spellings())
        unknown = ids >= len(self.names)
        if not unknown.any():
            return
        shifted = False
        if all(re.fullmatch(r"-?\d{1,9}", value) for value in wanted + found):
            numbers = {int(value) for value in found}
            shifted = any(numbers == {int(value) + step for value in wanted} for step in (-1, 1))
        if shifted or unknown[ids != NO_LABEL].all():
            raise UserError(
                f"The model's labels are {listing(self.aliases or self.names)}, but {cells.where} has "
                f"{listing(sorted(found, key=_natural))}. Write the labels as in the training data, "
                "or check --label_column."
            )


def _refuse_too_many(classes: Mapping[str, Counter[str]], where: str) -> None:
    rows = sum(spellings.total() for spellings in classes.values())
    fix = "Set --label_column to a column of classes, or add --task regression or --task multi_label."
    if rows >= 20 and len(classes) > 0.8 * rows:
        raise UserError(
            f"Labels should repeat, but {where} has {len(classes):,} different values in {rows:,} rows "
            f"({listing(classes, most=3)}), like an id, a text or a measurement. {fix}"
        )
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f"A model can have up to {MAX_CLASSES:,} classes, but {where} has {len(classes):,}. "
            "Merge rare classes, or check --label_column."
        )
