"""The one settings object of a training run. Defaults, then the recipe, then flags."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

from bertcls.errors import UserError

Column = str | int
"""A column's name, or its position from 1."""

COMPARED: dict[str, tuple[str, type]] = {
    "pooling": ("", str),
    "model_name_or_path": ("", str),
    "max_length": ("length", int),
    "freeze_layers": ("frozen", int),
    "dropout": ("dropout", float),
    "learning_rate": ("lr", float),
    "num_train_epochs": ("epochs", float),
    "per_device_train_batch_size": ("batch", int),
}
"""The settings of which `compare` takes several values, each with its word in the name of a run, and its type."""
CLASS_WEIGHTS = {"none": 0.0, "sqrt": 0.5, "balanced": 1.0}
"""A class's weight falls with this power of its rows."""

_CHOICES = {
    "task": ("single_label", "multi_label", "regression"),
    "class_weights": tuple(CLASS_WEIGHTS),
    "head_start": ("random", "class_means"),
    "truncation": ("head", "head_tail"),
    "test_split": ("test", "validation"),
}
_SAMPLE = ("a positive number of rows or 'all'", lambda n: n == "all" or (hasattr(n, "__index__") and n > 0))
_RANGES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "max_train_samples": _SAMPLE,
    "max_test_samples": _SAMPLE,
    "dropout": ("at least 0 and below 1", lambda share: 0 <= share < 1),
    "max_length": ("at least 3", lambda tokens: tokens >= 3),
    "freeze_layers": ("0 or more", lambda layers: layers >= 0),
    "target_accuracy": ("a fraction such as 0.9", lambda share: 0 < share <= 1),
    "early_stopping_patience": ("1 or more", lambda count: count >= 1),
    "per_device_train_batch_size": ("above 0", lambda rows: rows > 0),
    "gradient_accumulation_steps": ("above 0", lambda batches: batches > 0),
    "num_train_epochs": ("above 0", lambda epochs: epochs > 0),
    "max_steps": ("above 0, or -1 to go by epochs", lambda steps: steps != 0),
    **dict.fromkeys(["learning_rate", "head_learning_rate"], ("0 or more", lambda rate: rate >= 0)),
    **dict.fromkeys(["seed", "data_seed"], ("from 0 to 4294967295", lambda seed: 0 <= seed < 2**32)),
}


def _choice(name: str, given: Any, choices: Sequence[str]) -> str | None:
    """Case, hyphens and transformers' ending `_classification` make no difference."""
    plain = re.sub(r"[-_ ]|classification$", "", str(given).lower())
    found = next((choice for choice in choices if choice.replace("_", "") == plain), None)
    if given is not None and found is None:
        raise UserError(f"--{name} is {given!r}. Choose from: {', '.join(choices)}.")
    return None if given is None else found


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
    test_split: str | None = _flag(None, "validation makes that split the test, where the test labels are secret")
    nested_texts: bool | None = _flag(None, "texts are phrases of one another, so hold out whole ones")
    text_column: Column | Sequence[Column] | None = _flag(None, "one or more columns, joined by a space")
    text_pair_column: Column | None = _flag(None, "the second text, for a task on pairs")
    label_column: Column | Sequence[Column] | None = _flag(None, "the column to predict, or one 0/1 column a tag")
    task: str | None = _flag(None, "single_label, multi_label or regression (default: by the labels)")
    numeric_columns: Sequence[Column] = _flag((), "columns of numbers that the model sees beside the text")
    encoding: str | None = _flag(None, "the encoding of text files, such as gbk (default: detected)")
    max_train_samples: int | Literal["all"] = _flag("all", "a stratified sample of the training rows")
    max_test_samples: int | Literal["all"] = _flag("all", "a stratified sample of the test rows")

    model_name_or_path: str | Path | None = _flag(None, "a Hub id or a folder (default: by language)")
    pooling: str | None = _flag(None, "cls, mean, attention or pooler (default: cls, or mean for few rows)")
    dropout: float = _flag(0.1, "dropout before the head")
    encoder_dropout: bool | None = _flag(None, "dropout in the encoder (default: off for the default 1.5 epochs)")
    head_start: str | None = _flag(None, "random or class_means (default: the latter for few rows)")
    head_learning_rate: float | None = _flag(None, "for head and pooling (default: 3e-3, or --learning_rate if given)")
    max_length: int | None = _flag(None, "tokens kept of a text (default: enough for 99% of the texts)")
    truncation: str | None = _flag(
        None, "head or head_tail (default: the latter if many texts pass the encoder's limit)"
    )
    class_weights: str | None = _flag(None, "none, sqrt or balanced (default: sqrt for unbalanced classes)")
    add_tokens: Sequence[str] = _flag((), "words to add to the vocabulary")
    freeze_encoder: bool = _flag(False, "train the head alone, on texts encoded once")
    freeze_layers: int = _flag(0, "keep the embeddings and this many lower layers fixed")
    target_accuracy: float | None = _flag(None, "stop when validation accuracy reaches this, such as 0.9")
    early_stopping_patience: int | None = _flag(None, "stop after this many validations with no new best")
    int8: bool = _flag(True, "false keeps a CPU's matrix products in floating point")
    cuda_graphs: bool | None = _flag(None, "experimental: replay each small batch's pass on a GPU as one graph")
    plain: bool = _flag(False, "no fast path: the reference to compare with")

    output_dir: str | Path | None = _flag(None, "where the model goes (default: runs/NAME)")
    overwrite: bool = _flag(False, "replace the run that is in the output folder")
    cache_dir: str | Path | None = _flag(None, "where downloads and token ids are kept")

    push_to_hub: bool = _flag(False, "upload the model when it is trained")
    hub_model_id: str | None = _flag(None, "its name on the Hub")
    public: bool = _flag(False, "let everyone see it")
    hub_token: str | None = field(default=None, repr=False, metadata={"help": "default: your Hub login"})

    class_names: Mapping[str, str] = field(default_factory=dict)
    """The name of each label value, in the order of the model's outputs."""

    data_dir_settings: Mapping[str, Any] = field(default_factory=dict)
    """What changes when `data_dir` is given: local copies are often laid out unlike the Hub's."""

    recipe: str | None = None
    """The file that these settings came from, for the command that repeats the run."""

    recipe_values: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """What that file sets, which the command need not say."""

    training: Mapping[str, Any] = field(default_factory=dict)
    """Any `TrainingArguments` fields, under their own names."""

    def __post_init__(self) -> None:
        for name in ("numeric_columns", "add_tokens"):
            value = getattr(self, name)
            object.__setattr__(self, name, (value,) if isinstance(value, str | int) else tuple(value))
        if isinstance(self.label_column, list | tuple) and len(self.label_column) == 1:
            object.__setattr__(self, "label_column", self.label_column[0])
        for name, choices in _CHOICES.items():
            object.__setattr__(self, name, _choice(name, getattr(self, name), choices))
        for name, (wanted, holds) in _RANGES.items():
            value = getattr(self, name, self.training.get(name))
            if value is not None and not holds(value):
                raise UserError(f"--{name} must be {wanted}, but is {value!r}.")
        if self.push_to_hub and not self.hub_model_id:
            raise UserError("--push_to_hub needs the model's name. Add --hub_model_id NAME.")
        if ours := sorted(self.training.keys() & {entry.name for entry in fields(self)}):
            raise UserError(f"`{ours[0]}` is a field of Settings itself. Move it out of `training`.")

    @property
    def source(self) -> Any:
        """Where the rows come from. A recipe that names a file finds it in `data_dir`."""
        if self.data_dir is None:
            return self.data
        folder = Path(self.data_dir).expanduser()
        return folder / self.data if isinstance(self.data, str) and (folder / self.data).is_file() else folder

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
