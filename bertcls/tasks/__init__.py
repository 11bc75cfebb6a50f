"""What differs between one label a text, several tags, and a number: one file each. Nothing here imports torch."""

import re
from collections.abc import Mapping
from typing import Any

from bertcls.data.labels import LabelCells
from bertcls.errors import UserError
from bertcls.log import log
from bertcls.tasks.base import Task
from bertcls.tasks.multi_label import MultiLabel
from bertcls.tasks.regression import Regression
from bertcls.tasks.single_label import SingleLabel

TASKS: dict[str, type[Task]] = {task.name: task for task in (SingleLabel, MultiLabel, Regression)}


def task_of(config: Mapping[str, Any]) -> Task:
    """Of a model, from its `config.json` or from `vars(model.config)`."""
    kind = next((task for task in TASKS.values() if task.problem_type == config.get("problem_type")), SingleLabel)
    names = [name for _, name in sorted(config["id2label"].items(), key=lambda item: int(item[0]))]
    return kind(names, config)


def find_task(cells: LabelCells, given: str | None, class_names: Mapping[str, str]) -> Task:
    """The task that is `given`, or else the one that the training labels clearly show."""
    kind = (
        TASKS[given]
        if given
        else next(task for task in (MultiLabel, Regression, SingleLabel) if task.fits(cells, class_names))
    )
    if (
        not given
        and kind is MultiLabel
        and all(re.fullmatch(r"\s*(-?\d+(,\d+)?)?\s*", value) for value in cells.values)
    ):
        raise UserError(
            f"Labels such as {max(cells.values, key=len)!r} in {cells.where} could be two tags or a number with a "
            "decimal comma. Set --task to multi_label, regression or single_label."
        )
    log.info(f"Task: {kind.name}{'' if given else f', as {kind.sign}. --task sets another'}.")
    task = kind.found_in(cells, class_names)
    if not given:
        task.warn_if_doubtful()
    return task
