"""Which columns hold the text, the label and the numbers: as told, as in training, or as is clear."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from bertcls.data.profiles import (
    SAMPLE_ROWS,
    TEXT_NAMES,
    Profile,
    label_candidates,
    named_pair,
    plain_name,
    profiles_of,
    text_candidates,
)
from bertcls.data.table import Table
from bertcls.errors import UserError, did_you_mean
from bertcls.log import log
from bertcls.settings import Column
from bertcls.wording import listing

COLUMNS_SHOWN = 40
FEWEST_TAG_COLUMNS = 3
"""Of two 0/1 columns, one is as likely the label and the other a feature."""


@dataclass(frozen=True)
class Columns:
    """Names as the table spells them."""

    text: tuple[str, ...]
    label: str | None
    numeric: tuple[str, ...] = ()
    pair: str | None = None
    tags: tuple[str, ...] = ()
    """One 0/1 column a tag, in place of `label`."""

    @classmethod
    def of_config(cls, config: Mapping[str, Any]) -> "Columns":
        text, numeric, tags = (tuple(config.get(f"{role}_columns", ())) for role in ("text", "numeric", "tag"))
        return cls(text, config["label_column"], numeric, config.get("text_pair_column"), tags)

    @property
    def text_names(self) -> tuple[str, ...]:
        return self.text if self.pair is None else (*self.text, self.pair)

    def as_config(self) -> dict[str, Any]:
        return {
            "text_columns": list(self.text),
            "text_pair_column": self.pair,
            "label_column": self.label,
            "tag_columns": list(self.tags),
            "numeric_columns": list(self.numeric),
        }

    def renamed(self, names: Mapping[str, str]) -> "Columns":
        text, numeric, tags = (tuple(names[name] for name in own) for own in (self.text, self.numeric, self.tags))
        return Columns(text, self.label and names[self.label], numeric, self.pair and names[self.pair], tags)

    def __str__(self) -> str:
        roles = {
            "text": " + ".join(map(repr, self.text)),
            "second text": repr(self.pair) if self.pair is not None else "",
            "label": repr(self.label) if self.label is not None else "",
            "tags": listing(map(repr, self.tags)),
            "numbers": ", ".join(map(repr, self.numeric)),
        }
        return "; ".join(f"{role} from {names}" for role, names in roles.items() if names)


def names_in(*flags: Column | Sequence[Column] | None) -> list[str]:
    """The names and positions in column flags, as typed."""
    return [str(column) for flag in flags for column in ([flag] if isinstance(flag, str | int) else flag or [])]


def choose_columns(
    table: Table,
    *,
    text_column: Column | Sequence[Column] | None = None,
    text_pair_column: Column | None = None,
    label_column: Column | Sequence[Column] | None = None,
    numeric_columns: Column | Sequence[Column] | None = (),
    labelled: bool = True,
    trained_on: Columns | None = None,
    rows: pa.Table | None = None,
) -> Columns:
    """Columns that are given win, then those of `trained_on`, then what is clear from the cells.

    With `trained_on`, a table may lack a label, as test files do: the label is then None.
    A caller that has read the table passes its `rows`, which saves reading it again.
    """
    chooser = _Chooser(table, rows, labelled)
    text = chooser.given(text_column, "--text_column")
    label = chooser.given(label_column, "--label_column") if labelled else ()
    numeric = chooser.given(numeric_columns, "--numeric_columns")
    pair = chooser.given(text_pair_column, "--text_pair_column")
    taken = text + pair + label + numeric
    if twice := [name for name in taken if taken.count(name) > 1]:
        raise UserError(
            f"Each column can be used once, but {twice[0]!r} is given twice. "
            "Check --text_column, --text_pair_column, --label_column and --numeric_columns."
        )

    if trained_on:
        numeric = chooser.numeric_as_trained(numeric, trained_on)
        pair = chooser.pair_as_trained(pair, trained_on, text)
        text = text or chooser.text_as_trained(trained_on, pair + label + numeric)
        if labelled and not label:
            label = chooser.tags_as_trained(trained_on) or chooser.label_as_trained(trained_on, text + pair + numeric)
    else:
        if not text + pair and (both := chooser.infer_pair(taken)):
            text, pair = both[:1], both[1:]
        text = text or chooser.infer_text(pair + label + numeric)
        if labelled and not label:
            label = chooser.infer_label(text + pair + numeric)
    return Columns(
        text, label[0] if len(label) == 1 else None, numeric, next(iter(pair), None), label if label[1:] else ()
    )


def _position(name: str) -> int | None:
    """The position in a name that was made up for a column without a header."""
    match = re.fullmatch(r"column_(\d+)", name)
    return int(match[1]) if match else None


@dataclass
class _Chooser:
    table: Table
    rows: pa.Table | None
    labelled: bool

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        """Computed only when names leave something open. Texts show in the first rows; labels need all."""
        rows = self.rows
        if rows is None:
            rows = self.table.read() if self.labelled else self._first_rows()
        return {profile.name: profile for profile in profiles_of(rows)}

    def _first_rows(self) -> pa.Table:
        batches: list[pa.RecordBatch] = []
        for batch in self.table.batches():
            batches.append(batch)
            if sum(map(len, batches)) >= SAMPLE_ROWS:
                break
        return pa.Table.from_batches(batches) if batches else self.table.read()

    def _others(self, taken: tuple[str, ...]) -> list[Profile]:
        return [profile for name, profile in self.profiles.items() if name not in taken]

    def _by_name(self, name: str) -> str | None:
        if name in self.table.columns:
            return name
        alike = [found for found in self.table.columns if found.strip().casefold() == name.strip().casefold()]
        return alike[0] if len(alike) == 1 else None

    def _by_position(self, position: int | None) -> str | None:
        names = self.table.columns
        if f"column_{position}" in names:  # A blank column before it was dropped, but still counts.
            return f"column_{position}"
        return names[position - 1] if position is not None and 1 <= position <= len(names) else None

    def given(self, wanted: Column | Sequence[Column] | None, flag: str) -> tuple[str, ...]:
        names = []
        for typed in names_in(wanted):
            name = self._by_name(typed)
            if name is None and typed.strip().isdecimal():
                name = self._by_position(int(typed))
            if name is None:
                raise self._error(
                    f"{self.table.name} has no column {typed!r}.{did_you_mean(typed, self.table.columns)}",
                    f"Set {flag} to one of these names, or to a position from 1.",
                )
            names.append(name)
        return tuple(names)

    def infer_pair(self, taken: tuple[str, ...]) -> tuple[str, str] | None:
        if not named_pair(self.table.columns):
            return None
        worded = [profile for profile in self._others(taken) if profile.words and not profile.nearly_empty]
        both = named_pair([profile.name for profile in worded])
        outranked = both and any(plain_name(p.name) in TEXT_NAMES and p.name not in both for p in worded)
        return None if outranked else both

    def infer_text(self, taken: tuple[str, ...], trained_on: Columns | None = None) -> tuple[str, ...]:
        found = text_candidates(self._others(taken), self.table.has_header)
        if len(found) == 1 and (trained_on is None or len(found[0]) <= len(trained_on.text)):
            return found[0]
        names = [name for candidate in found for name in candidate]
        fix = f"Set {_example('--text_column', names)}; several columns are joined."
        if len(names) == 2 and not trained_on:
            fix += " For a pair of texts, give the second as --text_pair_column."
        if trained_on:
            fix = f"Lay the file out as in training, which read the {trained_on}. To predict or evaluate: {fix}"
        elif self.labelled and not taken and len(label_candidates(self._others(tuple(names)))) != 1:
            fix += " Set --label_column to the column to predict."
        raise self._unclear("text", names, fix)

    def infer_label(self, taken: tuple[str, ...]) -> tuple[str, ...]:
        others = self._others(taken)
        # With one column left, its values are judged as labels, which says more than "unclear" does.
        found = label_candidates(others) or [p.name for p in others if len(others) == 1 and not p.like_text]
        binary = [profile.name for profile in others if profile.binary]
        if len(binary) >= FEWEST_TAG_COLUMNS and len(found) != 1 and set(found) <= set(binary):
            return tuple(binary)
        if len(found) != 1:
            several = " For one 0/1 column a tag, give them all." if len(binary) > 1 else ""
            raise self._unclear("label", found, f"Set {_example('--label_column', found)}.{several}")
        return tuple(found)

    def _as_trained(self, name: str, trained_on: Columns) -> str | None:
        """A real name is trusted. A position is trusted only if the texts stand where they stood."""
        if not all(map(_position, (name, *trained_on.text))):
            return self._by_name(name)
        texts = {self._by_position(_position(text)) for text in trained_on.text_names}
        prose = {found for found, profile in self.profiles.items() if profile.like_text}
        in_place = None not in texts and (texts <= prose or prose <= texts)
        return self._by_position(_position(name)) if in_place else None

    def numeric_as_trained(self, given: tuple[str, ...], trained_on: Columns) -> tuple[str, ...]:
        wanted = trained_on.numeric
        found = given or tuple(filter(None, (self._as_trained(name, trained_on) for name in wanted)))
        if len(found) == len(wanted):
            label_at = _position(trained_on.label or "")
            if not given and label_at and any(label_at < (_position(name) or 0) for name in wanted):
                log.warning(
                    f"Reading numbers by position, from {', '.join(found)}. That is right only if "
                    f"{self.table.name} has a column in place of the label, at position {label_at}."
                )
            return found
        if given:
            raise UserError(
                f"The model takes {len(wanted)} numeric columns {list(wanted)}, "
                f"but --numeric_columns gives {len(given)}. Give the same columns in the same order."
            )
        missing = ", ".join(repr(name) for name in wanted if not self._as_trained(name, trained_on))
        raise self._error(
            f"{self.table.name} lacks numeric columns that the model needs: {missing}.",
            "Add them to the file under these names.",
        )

    def pair_as_trained(self, given: tuple[str, ...], trained_on: Columns, text: tuple[str, ...]) -> tuple[str, ...]:
        if trained_on.pair is None:
            if given:
                raise UserError("This model was trained on single texts. Leave out --text_pair_column.")
            return ()
        name = next(iter(given), None) or self._as_trained(trained_on.pair, trained_on)
        if name is None and (both := named_pair(self.table.columns)):
            name = both[1]
        if name is None or name in text:
            raise self._error(
                f"The model reads pairs of texts, but {self.table.name} lacks the second, {trained_on.pair!r}.",
                "Set --text_column and --text_pair_column.",
            )
        return (name,)

    def tags_as_trained(self, trained_on: Columns) -> tuple[str, ...]:
        found = {name: self._as_trained(name, trained_on) for name in trained_on.tags}
        if any(found.values()) and (missing := [repr(name) for name, match in found.items() if not match]):
            raise self._error(f"{self.table.name} lacks the tag columns {listing(missing)}.", "Add them, with 0 or 1.")
        return tuple(filter(None, found.values()))

    def text_as_trained(self, trained_on: Columns, taken: tuple[str, ...]) -> tuple[str, ...]:
        found = [self._as_trained(name, trained_on) for name in trained_on.text]
        present = tuple(name for name in found if name is not None and name not in taken)
        if len(present) == len(found):
            return present
        if len(self.table.columns) == 1 and not taken:
            text = tuple(self.table.columns)
        elif (both := named_pair(self.table.columns)) and both[1] in taken:
            text = both[:1]
        else:
            text = self.infer_text(taken, trained_on)
        if set(text) <= set(present):
            lacking = [name for name, match in zip(trained_on.text, found, strict=True) if match is None]
            log.warning(f"{self.table.name} lacks {lacking}, which was part of the text in training.")
        return text

    def label_as_trained(self, trained_on: Columns, taken: tuple[str, ...]) -> tuple[str, ...]:
        trained = trained_on.label or ""
        by_position = _position(trained) is not None
        name = self._as_trained(trained, trained_on)
        if name and name not in taken and not (by_position and self.profiles[name].all_distinct):
            return (name,)
        others = self._others(taken)
        if self.table.has_header and not by_position:
            found = label_candidates(others, by_name_only=True)
        else:  # A few test rows may hardly repeat a class, so a lone column need not look like a label.
            found = label_candidates(others) or [p.name for p in others if len(others) == 1 and not p.all_distinct]
        if len(found) > 1:
            raise self._unclear("label", found, "Name that column 'label', in a header row.")
        return tuple(found)

    def _unclear(self, role: str, candidates: Sequence[str], fix: str) -> UserError:
        if not candidates:
            return self._error(f"No column of {self.table.name} looks like the {role}.", fix)
        listed = ", ".join(map(repr, candidates[:COLUMNS_SHOWN]))
        return self._error(f"The {role} of {self.table.name} could be any of {listed}.", fix)

    def _error(self, problem: str, fix: str) -> UserError:
        shown = list(self.profiles.values())[:COLUMNS_SHOWN]
        width = max((len(profile.name) for profile in shown), default=0)
        lines = [f"{at:>4}  {p.name:<{width}}  {_sample(p)}" for at, p in enumerate(shown, 1)]
        if len(self.profiles) > len(shown):
            lines.append(f"      and {len(self.profiles) - len(shown):,} more")
        return UserError("\n".join([f"{problem} Its columns are:", *lines, fix]))


def _example(flag: str, names: Sequence[str]) -> str:
    example = f", as in {flag} {shlex.quote(names[0])}" if names else ""
    return f"{flag} to a name or a position{example}"


def _sample(profile: Profile) -> str:
    cells = " | ".join(" ".join(cell.split()) for cell in profile.examples)
    return f"{cells[:57]}..." if len(cells) > 60 else cells or "(blank)"
