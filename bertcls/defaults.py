"""The settings that nobody chose, taken from the data. And which settings make two runs the same run."""

import hashlib
import json
import re
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from bertcls.settings import Settings

ENCODERS = {
    "en": "google-bert/bert-base-uncased",
    "zh": "google-bert/bert-base-chinese",
    "multilingual": "google-bert/bert-base-multilingual-cased",
}
TRAINING = {"warmup_steps": 0.1, "weight_decay": 0.01, "seed": 42}

_RESOLVED = (
    *("class_weights", "metric_for_best_model", "truncation", "head_start", "encoder_dropout"),
    "load_best_model_at_end",
    *("per_device_train_batch_size", "num_train_epochs", "learning_rate", "head_learning_rate"),
)

# Where things are and how the run is watched. The rows themselves are compared through their fingerprint.
_LEAVES_THE_WEIGHTS_ALONE = re.compile(
    r"recipe|task|test_split|nested_texts|data|data_dir|\w+_file|\w+_column|encoding|class_names"
    r"|max_\w+_samples|output_dir|overwrite|cache_dir"
    r"|push_to_hub|public|hub_\w+|save_\w+|log\w+|disable_tqdm|report_to|run_name|local_rank|ddp_timeout"
    r"|dataloader_(num_workers|pin_memory)|per_device_eval_batch_size|(gradient|activation)_checkpointing"
)


def default_output_dir(source: Any) -> Path:
    name = Path(source).resolve().stem if isinstance(source, str | Path) else ""
    return Path("runs") / (name or "model")


def with_defaults(settings: Settings, language: str) -> Settings:
    """Fills in what is known before a model loads. `schedule.py` has the rest."""
    training = {**TRAINING, **settings.training}
    return replace(settings, model_name_or_path=settings.model_name_or_path or ENCODERS[language], training=training)


def resolved(settings: Settings) -> dict[str, Any]:
    """The settings whose defaults are filled in after a run has its identity."""
    record = as_record(settings)
    return {name: record[name] for name in _RESOLVED}


def in_memory(settings: Settings) -> list[str]:
    """The names of the splits that were given as objects, whose texts belong in no record."""
    splits = ("data", "validation_file", "test_file")
    return [name for name in splits if not isinstance(getattr(settings, name), str | Path | None)]


def as_record(settings: Settings) -> dict[str, Any]:
    """Every setting under its flag's name, as JSON holds it. The token is never among them."""
    record = {entry.name: getattr(settings, entry.name) for entry in fields(settings)} | dict(settings.training)
    for name in ("training", "data_dir_settings", "recipe_values", "hub_token"):
        del record[name]
    record |= {name: f"a {type(record[name]).__name__}" for name in in_memory(settings)}
    return json.loads(json.dumps(record, default=lambda value: value.item() if hasattr(value, "item") else str(value)))


def from_recipe(recipe: Settings, file: str) -> Settings:
    """Values that `data_dir` could change stay in the command."""
    values = as_record(recipe) | dict.fromkeys(recipe.data_dir_settings)
    return replace(recipe, recipe=file, recipe_values=values)


def identity(settings: Settings, data_fingerprint: str, encoder_folder: Path, processes: int) -> dict[str, Any]:
    """What must be equal for one run to go on from another's checkpoint."""
    record = {
        name: value for name, value in as_record(settings).items() if not _LEAVES_THE_WEIGHTS_ALONE.fullmatch(name)
    }
    return record | {"data": data_fingerprint, "starting_weights": _digest(encoder_folder), "processes": processes}


def _digest(folder: Path) -> str:
    """A name is not enough: a folder can be trained again, and a Hub model pushed again."""
    digest = hashlib.sha256()
    for path in sorted(folder.glob("model*.safetensors")) or sorted(folder.glob("pytorch_model*.bin")):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
