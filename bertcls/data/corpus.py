"""From the settings of a run to its training, validation and test rows."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa

from bertcls.data.columns import Columns, choose_columns, names_in
from bertcls.data.examples import (
    Split,
    held_out_split,
    label_cells,
    read_labelled,
    read_rows,
    to_split,
)
from bertcls.data.language import Language, language_of
from bertcls.data.nesting import hold_out_whole
from bertcls.data.sources import open_splits, open_table
from bertcls.data.splits import hold_out, sample, text_groups
from bertcls.data.table import Table
from bertcls.errors import UserError
from bertcls.log import log
from bertcls.settings import Settings
from bertcls.tasks import find_task
from bertcls.tasks.base import Task
from bertcls.wording import counted, listing

if TYPE_CHECKING:
    from bertcls.data.baselines import Baselines

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.1
VALIDATION_ROWS = 1_000
VALIDATION_ROWS_A_CLASS = 2

COUNTS = (
    *("blank_texts", "blank_labels", "repeated_texts", "conflicting_labels", "missing_numbers"),
    *(
        "train_left_out",
        "nested_left_out",
        "validation_blank_texts",
        "validation_blank_labels",
        "validation_unknown_labels",
    ),
    *("test_blank_texts", "test_left_out", "test_unlabelled", "test_unknown_labels", "test_seen_in_training"),
)


@dataclass
class Corpus:
    """All that a run knows of its data. With very few rows, `validation` or `test` may be empty."""

    train: Split
    validation: Split
    test: Split
    columns: Columns
    task: Task
    seen_in_training: np.ndarray
    """(test rows,) bool: the text also occurs in `train` or `validation`."""
    counts: dict[str, int]
    """Every key of `COUNTS`. Those without a split in their name are of the training table."""
    fingerprint: str
    """Equal for equal splits, in any process."""
    language: Language

    @cached_property
    def baselines(self) -> "Baselines":
        from bertcls.data.baselines import Baselines

        return Baselines(self.task, self.train, self.test, self.language)


def prepare(settings: Settings) -> Corpus:
    """Reads, checks and splits the data, and announces every row that is left out."""
    # A stream for each choice, so that the test rows stay the same when only the training sample changes.
    test_rng, train_rng = np.random.default_rng(settings.split_seed).spawn(2)
    tables = _open_tables(settings)
    counts = dict.fromkeys(COUNTS, 0)
    train, columns, task = _read_training(tables["train"], settings, counts)

    if "test" in tables:
        rows, test_columns = _read_like(tables["test"], tables["train"], columns)
        test = read_labelled(tables["test"], test_columns, task, rows)
        counts["test_blank_texts"] = len(rows) - len(test)
    else:
        train, test = _carve(train, round(TEST_SHARE * len(train)), test_rng, settings, counts)
        log.info(f"No test rows were given: holding out {counted(len(test), 'row')}, with equal texts on one side.")
    test, counts["test_left_out"] = _sample(test, settings.max_test_samples, test_rng, "test")

    classes = task.fewest_rows(train.labels)
    train_size = settings.max_train_samples
    if train_size != "all" and train_size < classes:
        raise UserError(
            f"Each of the {classes:,} classes needs a training row, but --max_train_samples is {train_size}. "
            f"Set it to {classes} or more."
        )
    train, counts["train_left_out"] = _sample(train, train_size, train_rng, "training")

    validation = None
    if "validation" in tables:
        rows, validation_columns = _read_like(tables["validation"], tables["train"], columns)
        everything = held_out_split(tables["validation"], rows, validation_columns, task)
        validation = _usable_validation(everything, task, train, tables["validation"].name, counts)
    if not validation:
        most = max(VALIDATION_ROWS, VALIDATION_ROWS_A_CLASS * classes)
        train, validation = _carve(train, min(round(VALIDATION_SHARE * len(train)), most), train_rng, settings, counts)

    known = {text.strip() for split in (train, validation) for text in split.texts if text}
    seen = np.fromiter((text.strip() in known for text in test.texts), bool, len(test))
    counts["test_seen_in_training"] = int(seen.sum())
    counts["test_unlabelled"] = int((~test.labelled).sum())
    counts["test_unknown_labels"] = int(task.beyond_the_model(test.labels).sum())
    if seen.any():
        log.warning(f"The texts of {seen.sum():,} of the {len(test):,} test rows also occur in training.")
    for name, split in (("validation", validation), ("test", test)):
        if not split:
            log.warning(f"There are too few different texts to hold out {name} rows.")
    fingerprint = _fingerprint(train, validation, test)
    return Corpus(train, validation, test, columns, task, seen, counts, fingerprint, language_of(train.texts))


def _open_tables(settings: Settings) -> dict[str, Table]:
    encoding, cache_dir = settings.encoding, settings.cache_dir
    names = names_in(settings.text_column, settings.text_pair_column, settings.label_column, settings.numeric_columns)
    tables = open_splits(settings.source, encoding=encoding, cache_dir=cache_dir, names=names)
    if "train" not in tables:
        raise UserError(f"Training needs a train split, but the data has only {listing(tables)}. Add one.")
    if settings.test_split == "validation" and settings.test_file is None:
        if "validation" not in tables:
            raise UserError(f"--test_split is validation, but the data has only {listing(tables)}. Give --test_file.")
        tables["test"] = tables.pop("validation")
        log.info("The validation split is the test.")
    elif settings.test_split == "validation":
        tables.pop("validation", None)
    for name, file in (("validation", settings.validation_file), ("test", settings.test_file)):
        if file is not None:
            tables[name] = open_table(file, encoding=encoding, cache_dir=cache_dir, prefer=name, names=names)
    return tables


def read_training_table(table: Table, settings: Settings) -> tuple[Split, Columns, Task]:
    """Every row, blank or not, of the table that the classes come from."""
    rows = read_rows(table)
    columns = choose_columns(
        table,
        text_column=settings.text_column,
        text_pair_column=settings.text_pair_column,
        label_column=settings.label_column,
        numeric_columns=settings.numeric_columns,
        rows=rows,
    )
    log.info(f"{table.name}: {counted(len(rows), 'row')}; {columns}.")
    cells = label_cells(table, rows, columns)
    task = find_task(cells, settings.task, settings.class_names)
    return to_split(rows, columns, task, cells), columns, task


def _read_training(table: Table, settings: Settings, counts: dict[str, int]) -> tuple[Split, Columns, Task]:
    everything, columns, task = read_training_table(table, settings)
    train = _without_blanks(everything, table.name, counts)

    task.check_training(train.labels, f"the column {columns.label!r} of {table.name}" if columns.label else table.name)

    repeats, conflicts = train.repeats()
    counts.update(repeated_texts=repeats, conflicting_labels=conflicts)
    if repeats:
        log.info(f"Kept {counted(repeats, 'row')} whose text repeats an earlier one.")
    if conflicts:
        log.warning(f"Texts that occur with more than one label: {conflicts:,}. All their rows are kept.")
    if train.numbers is not None:
        counts["missing_numbers"] = _count_missing(train.numbers, columns)
    return train, columns, task


def _count_missing(numbers: np.ndarray, columns: Columns) -> int:
    missing = dict(zip(columns.numeric, np.isnan(numbers).sum(axis=0).tolist(), strict=True))
    for name, count in missing.items():
        if count == len(numbers):
            raise UserError(f"The numeric column {name!r} has no number. Take it out of --numeric_columns.")
        if count:
            log.info(f"The numeric column {name!r} is missing in {counted(count, 'row')}.")
    return sum(missing.values())


def _read_like(table: Table, training: Table, columns: Columns) -> tuple[pa.Table, Columns]:
    """The rows of a second table, and its columns that match those of the training table."""
    rows = read_rows(table)
    wanted = columns
    if not table.has_header and len(table.columns) == len(training.columns):
        wanted = columns.renamed(dict(zip(training.columns, table.columns, strict=True)))
    found = choose_columns(table, trained_on=wanted, rows=rows)
    if table.has_header and found.label != columns.label and found.label in training.columns:
        found = replace(found, label=None)  # Training has this column too, and there it is not the label.
    log.info(f"{table.name}: {counted(len(rows), 'row')}" + ("." if found == columns else f"; {found}."))
    return rows, found


def _without_blanks(split: Split, name: str, counts: dict[str, int], prefix: str = "") -> Split:
    has_input, has_label = split.has_input(), split.labelled
    for what, blank in (("text", ~has_input), ("label", has_input & ~has_label)):
        counts[f"{prefix}blank_{what}s"] = skipped = int(blank.sum())
        if skipped:
            log.warning(f"{name}: skipped {counted(skipped, 'row')} with a blank {what}.")
    return split.where(has_input & has_label)


def _usable_validation(everything: Split, task: Task, train: Split, name: str, counts: dict[str, int]) -> Split:
    split = _without_blanks(everything, name, counts, prefix="validation_")
    learnable, labels = task.known_part(split.labels, train.labels)
    counts["validation_unknown_labels"] = skipped = int((~learnable).sum())
    if skipped:
        classes = listing(dict.fromkeys(repr(task.show(own, split.label_names)) for own in split.labels[~learnable]))
        log.warning(f"{name}: skipped {counted(skipped, 'row')} of classes that training lacks: {classes}.")
    if not learnable.any():
        log.warning(f"{name} has no labelled row, so validation rows are held out of the training rows.")
    return replace(split, labels=labels, label_names=train.label_names).where(learnable)


def _carve(
    split: Split, size: int, rng: np.random.Generator, settings: Settings, counts: dict[str, int]
) -> tuple[Split, Split]:
    if not settings.nested_texts:
        held = hold_out(split.strata, text_groups(split.texts), size, rng)
        return split.where(~held), split.where(held)
    held, within = hold_out_whole(split.texts, split.strata, size, rng)
    counts["nested_left_out"] += int(within.sum())
    log.info(f"Left out {counted(within.sum(), 'row')} whose text is part of one of {held.sum():,} held-out texts.")
    return split.where(~held & ~within), split.where(held)


def _sample(split: Split, size: int | Literal["all"], rng: np.random.Generator, name: str) -> tuple[Split, int]:
    if size == "all" or size >= len(split):
        return split, 0
    log.info(f"Using a stratified sample of {size:,} of the {len(split):,} {name} rows.")
    return split.where(sample(split.strata, size, rng)), len(split) - size


def _fingerprint(*splits: Split) -> str:
    digest = hashlib.sha256()
    for split in splits:
        digest.update(json.dumps([len(split), split.label_names]).encode())
        for start in range(0, len(split), 10_000):
            digest.update(json.dumps(split.texts[start : start + 10_000]).encode())
        digest.update(split.labels.tobytes())
        if split.numbers is not None:
            digest.update(split.numbers.tobytes())
    return digest.hexdigest()[:16]
