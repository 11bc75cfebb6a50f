"""A test's scores as an `evaluate` module that is defined here, so that it needs no download."""

import tempfile
from collections.abc import Sequence
from typing import Any

import datasets
import evaluate
import numpy as np

from bertcls.data.examples import Split
from bertcls.tasks.base import Task


class TaskScores(evaluate.Metric):
    """A task's metrics, with each class's precision and recall where it has classes."""

    def __init__(self, task: Task, **options: Any) -> None:
        self.task = task
        super().__init__(**options)

    def _info(self) -> evaluate.MetricInfo:
        like = self.task.decide(np.zeros((0, len(self.task.names))))
        entry = datasets.Value(like.dtype.name)
        label = datasets.List(entry) if like.ndim > 1 else entry
        features = datasets.Features({"predictions": label, "references": label})
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=features)

    def _compute(self, predictions: list[Any], references: list[Any], names: Sequence[str]) -> dict[str, Any]:
        return self.task.scores(np.array(predictions), np.array(references), names)


def scores(task: Task, answers: np.ndarray, split: Split, rows: np.ndarray | bool = True) -> dict[str, Any]:
    """Scores those of the `rows` that have a label. There must be one."""
    rows = split.labelled & rows
    with tempfile.TemporaryDirectory() as scratch:
        module = TaskScores(task, cache_dir=scratch, keep_in_memory=True, seed=0)
        return module.compute(predictions=answers[rows], references=split.labels[rows], names=split.label_names)
