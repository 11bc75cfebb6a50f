"""The one settings object of a training run. Defaults, then the recipe, then flags."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

Column = str | int
"""A column's name, or its position from 1."""


def _flag(default: Any, text: str) -> Any:
    return field(default=default, metadata={"help": text})


@dataclass(frozen=True)
class Settings:
    """What to train, on what, and how. Each field with a help text is a flag of the same name."""

    data: Any = None
    """A file, a folder, a Hub data set id, a DataFrame, a `Dataset` or a `DatasetDict`."""

    data_dir: str | Path | None = _flag(None, "a local folder to read in place of the recipe's data")
    validation_file: str | Path | None = _flag(None, "rows that choose the best checkpoint")
    test_file: str | Path | None = _flag(None, "rows scored once, at the end (default: a fifth of the data)")
    text_column: Column | Sequence[Column] | None = _flag(None, "one or more columns, joined by a space")
    label_column: Column | None = _flag(None, "the column to predict")
    numeric_columns: Sequence[Column] = _flag((), "columns of numbers that the model sees beside the text")
    encoding: str | None = _flag(None, "the encoding of text files, such as gbk (default: detected)")
    max_train_samples: int | Literal["all"] = _flag("all", "a stratified sample of the training rows")
    max_test_samples: int | Literal["all"] = _flag("all", "a stratified sample of the test rows")

    label_names: Mapping[str, str] = field(default_factory=dict)
    """The name of each label value, in the order of the model's outputs."""

    data_dir_settings: Mapping[str, Any] = field(default_factory=dict)
    """What changes when `data_dir` is given: local copies are often laid out unlike the Hub's."""

    training: Mapping[str, Any] = field(default_factory=dict)
    """Any `TrainingArguments` fields, under their own names."""

    @property
    def source(self) -> Any:
        """Where the rows come from."""
        return self.data if self.data_dir is None else Path(self.data_dir)

    @property
    def split_seed(self) -> int:
        """Seeds samples and splits. Set `data_seed` to keep the rows fixed while `seed` varies."""
        data_seed = self.training.get("data_seed")
        return self.training.get("seed", 42) if data_seed is None else data_seed

    def override(self, **flags: Any) -> "Settings":
        """A copy with `flags` applied. Names that are not fields here belong to `TrainingArguments`."""
        if flags.get("data_dir", self.data_dir) is not None:
            flags = {**self.data_dir_settings, **flags, "data_dir_settings": {}}
        own = {entry.name: flags.pop(entry.name) for entry in fields(self) if entry.name in flags}
        training = {**self.training, **own.pop("training", {}), **flags}
        return replace(self, **own, training=training)
