"""What a task's view provides, and what those of classes and of tags share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from bertcls.reports.findings import Findings
from bertcls.reports.page import Block, Section, Table
from bertcls.reports.reading import class_rows
from bertcls.tasks.base import Task
from bertcls.wording import shorten

MOST_CLASSES_LISTED = 200
RARE = 10
"""Training rows below which a class counts as unlearned."""


class View(ABC):
    all_groups: ClassVar[str]
    """The filter's entry for every mistake."""

    @abstractmethod
    def section(self, found: Findings) -> Section: ...

    @abstractmethod
    def observations(self, found: Findings) -> Iterator[str]:
        """For the opening."""

    @abstractmethod
    def remedies(self, found: Findings) -> Iterator[str]: ...

    @abstractmethod
    def group(self, task: Task, label: Any, answer: Any, names: Sequence[str]) -> str:
        """The kind of a mistake."""

    @abstractmethod
    def causes(self, task: Task, label: Any, logits: np.ndarray, training: np.ndarray | None) -> Iterator[str]:
        """What a mistake's logits and the `training` labels tell."""

    def gravity(self, labels: np.ndarray, answers: np.ndarray, confidence: np.ndarray) -> np.ndarray:
        """Of each mistake."""
        return confidence

    def wrong_rows(self, task: Task) -> str:
        return "misclassified rows"


def class_table(per_class: dict[str, Any], heading: str, weakest_first: bool) -> list[Block]:
    ordered = sorted(per_class.items(), key=lambda item: item[1]["f1"] if weakest_first else 0)
    rows = [[shorten(name), *rest] for name, *rest in class_rows(dict(ordered[:MOST_CLASSES_LISTED]))]
    table = Table(
        [f"{heading}, weakest first" if weakest_first else heading, "Precision", "Recall", "F1", "Rows"], rows
    )
    return [
        table,
        *([f"The other {len(ordered) - len(rows):,} score at least as well."] if ordered[len(rows) :] else []),
    ]
