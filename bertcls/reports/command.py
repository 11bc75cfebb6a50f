"""The command that repeats a run, a comparison or an evaluation. It never holds a token."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bertcls.defaults import as_record, in_memory
from bertcls.settings import Settings

_LEFT_OUT = ("data", "recipe", "overwrite", "push_to_hub", "hub_model_id", "public")


def training_command(settings: Settings, processes: int = 1) -> str:
    start = ["python", settings.recipe] if settings.recipe else ["bertcls", "train", str(settings.data)]
    return _command("train", _launched(start, processes), settings, {})


def comparing_command(settings: Settings, varied: Mapping[str, list[Any]], processes: int = 1) -> str:
    start = ["bertcls", "compare", settings.recipe or str(settings.data)]
    return _command("compare", _launched(start, processes), settings, varied)


def _launched(start: list[str], processes: int) -> list[str]:
    launcher = f"accelerate launch --config_file accelerate_config.yaml --num_processes {processes}".split()
    return start if processes == 1 else [*launcher, *(start[1:] if start[0] == "python" else ["-m", *start])]


def evaluating_command(model: str, data: Any, flags: Mapping[str, Any]) -> str:
    flags = {name: value for name, value in flags.items() if value}
    if isinstance(data, str | Path):
        return _in_shell(["bertcls", "evaluate", model, str(data)], flags)
    return _in_python("evaluate", [model, data], flags)


def _command(job: str, start: list[str], settings: Settings, varied: Mapping[str, list[Any]]) -> str:
    """In Python where no flags could say it: for data in memory, and for class names outside a recipe."""
    usual = as_record(Settings()) | dict(settings.recipe_values)
    flags = {
        name: value
        for name, value in as_record(settings).items()
        if name not in _LEFT_OUT and value is not None and value != usual.get(name)
    } | dict(varied)
    if not settings.recipe and (settings.class_names or in_memory(settings)):
        return _in_python(job, [settings.data], flags)
    flags.pop("class_names", None)
    return _in_shell(start, flags)


def _in_python(job: str, arguments: list[Any], flags: Mapping[str, Any]) -> str:
    written = [repr(str(each)) if isinstance(each, str | Path) else "data" for each in arguments]
    return f"bertcls.{job}({', '.join([*written, *(f'{name}={value!r}' for name, value in flags.items())])})"


def _in_shell(start: list[str], flags: Mapping[str, Any]) -> str:
    return shlex.join([*start, *(word for name, value in flags.items() for word in (f"--{name}", *_words(value)))])


def _words(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [each if isinstance(each, str) else json.dumps(each) for each in values]
