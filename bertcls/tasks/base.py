"""What every task provides.

`labels` are the truth and `answers` a model's, in the same form: one entry or one row of entries for each text.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa

from bertcls.data.labels import LabelCells
from bertcls.errors import UserError

Scored = Iterable[tuple[np.ndarray, np.ndarray]]
"""Batches of row numbers, each with its logits."""
Layer = tuple[np.ndarray, np.ndarray]
"""A linear head's weights (outputs, features) and biases."""


@dataclass(frozen=True)
class Metric:
    title: str
    measure: Callable[[np.ndarray, np.ndarray], float]
    """From answers and labels. Intervals call it hundreds of times, which scikit-learn's are too slow for."""
    bounds: tuple[float, float] = (0, 1)
    """A score from 0 to 1 is a share, and is shown in percent."""

    @property
    def is_share(self) -> bool:
        return self.bounds == (0, 1)

    def show(self, value: float, digits: int = 1) -> str:
        if self.is_share:
            return f"{value:.{digits}%}"
        return f"{value:.{digits + 2}f}" if abs(value) <= 1 and self.bounds[0] < 0 else show_number(value)


def finite(logits: np.ndarray) -> np.ndarray:
    if not np.isfinite(logits).all():
        raise UserError("The model's output is NaN or infinite. Train with a lower --learning_rate.")
    return logits


def all_logits(scored: Scored, rows: int, outputs: int) -> np.ndarray:
    logits = np.zeros((rows, outputs), np.float32)
    for batch, own in scored:
        logits[batch] = own
    return logits


def show_number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1_000 else f"{value:.3g}"


def exactly_right(answers: np.ndarray, labels: np.ndarray) -> float:
    return float((answers == labels).reshape(len(labels), -1).all(axis=1).mean())


class Encoded(NamedTuple):
    labels: np.ndarray
    strata: np.ndarray
    """(rows,) ids that samples and splits keep in proportion; `NO_LABEL` for a row without a label."""
    names: list[str]
    """The model's outputs, then any classes or tags that only these rows have."""


@dataclass
class Predictions:
    """Without the logits, so that memory does not grow with rows times classes."""

    answers: np.ndarray
    confidence: np.ndarray
    """The probability that the answer is right. NaN in a task that has none."""
    uncalibrated: np.ndarray
    """The same without the model's temperature."""


@dataclass(frozen=True)
class Task(ABC):
    names: list[str]
    """Of the model's outputs."""
    config: Mapping[str, Any] = field(default_factory=dict)
    """The fields of the model's config that the task sets and reads."""

    name: ClassVar[str]
    problem_type: ClassVar[str]
    """transformers' word for it. The model takes its loss from `model.LOSSES` by this."""
    sign: ClassVar[str]
    """What gives the task away."""
    metrics: ClassVar[dict[str, Metric]]
    """The first is the main one."""
    constant_title: ClassVar[str]
    has_confidence: ClassVar[bool] = True
    has_classes: ClassVar[bool] = True

    # From cells to labels

    @classmethod
    def fits(cls, cells: LabelCells, class_names: Mapping[str, str]) -> bool:
        """Whether a training column can be read as this task unasked."""
        return True

    @classmethod
    @abstractmethod
    def found_in(cls, cells: LabelCells, class_names: Mapping[str, str]) -> Self: ...

    def warn_if_doubtful(self) -> None:  # noqa: B027
        """For labels that were read as this task unasked, but look like another's."""

    @abstractmethod
    def encode(self, cells: LabelCells) -> Encoded:
        """Refuses a second file that writes its labels in another way."""

    @abstractmethod
    def counts(self, labels: np.ndarray, names: Sequence[str]) -> dict[str, int]:
        """The rows of each class or tag."""

    @abstractmethod
    def check_training(self, labels: np.ndarray, where: str) -> None:
        """Announces what there is to learn, and refuses labels that leave nothing."""

    def known_part(self, labels: np.ndarray, training: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which validation rows a model can be right on, and `labels` in the shape of its outputs."""
        return np.ones(len(labels), bool), labels

    def beyond_the_model(self, labels: np.ndarray) -> np.ndarray:
        """(rows,) bool: the label has a class or a tag that the model lacks."""
        return np.zeros(len(labels), bool)

    # Training

    def fewest_rows(self, labels: np.ndarray) -> int:
        """That a training sample may have."""
        return 2

    def is_unbalanced(self, labels: np.ndarray) -> bool:
        return False

    def selection_metric(self, labels: np.ndarray) -> str:
        """What chooses the best checkpoint and a comparison's winner."""
        return "macro_f1" if self.is_unbalanced(labels) else next(iter(self.metrics))

    def weights(self, labels: np.ndarray, power: float) -> np.ndarray:
        """(outputs,) for the loss. With a `power` of 1, rare and common labels count the same in all."""
        raise NotImplementedError("Only a task that `has_classes` has this.")

    def scaling(self, labels: np.ndarray) -> dict[str, Any]:
        """Config fields that the training rows decide."""
        return {}

    def starting_bias(self, labels: np.ndarray) -> np.ndarray:
        return np.zeros(len(self.names))

    def memberships(self, labels: np.ndarray) -> Any:
        """(rows, outputs), dense or sparse: which rows make up each output's mean text."""
        raise NotImplementedError("Only a task that `has_classes` has this.")

    def tuning(self, logits: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        """Config fields that the validation rows decide, beside the temperature."""
        return {}

    @abstractmethod
    def linear_heads(
        self, features: np.ndarray, labels: np.ndarray, strengths: Sequence[float], weights: np.ndarray | None
    ) -> Iterator[Layer]:
        """The best head on fixed features, for each of `strengths`: scikit-learn's `C`, in rising order."""

    @abstractmethod
    def constant(self, labels: np.ndarray) -> Any:
        """The best answer for one who cannot read."""

    @abstractmethod
    def baseline(self, known: Any, labels: np.ndarray, new: Any) -> np.ndarray:
        """A linear model's answers for `new`. Both it and `known` are sparse features."""

    # From logits to answers and scores

    @abstractmethod
    def decide(self, logits: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def confidence(self, logits: np.ndarray, answers: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def margins(self, logits: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """(rows,): how far the logits may move before the answer changes. Negative if they give another."""

    def drift(self, rounded: np.ndarray, exact: np.ndarray) -> np.ndarray:
        """(rows,): what rounding did to the logits, in the units of `margins` and `tolerable_drift`."""
        answers = self.decide(rounded)
        return self.margins(exact, answers) - self.margins(rounded, answers)

    def agreement(self, logits: np.ndarray, reference: np.ndarray) -> float:
        """The share of the decisions that are the same."""
        return float(np.mean(self.decide(logits) == self.decide(reference)))

    @property
    def tolerable_drift(self) -> float:
        """The root mean square that rows may keep whose margin is wide."""
        return np.inf

    @abstractmethod
    def direction(self, logits: np.ndarray, label: Any = None) -> np.ndarray:
        """The mix of one text's `logits` that an explanation is about. With a mistake's `label`, why not that."""

    @abstractmethod
    def as_cells(self, answers: np.ndarray, blank: np.ndarray | None = None) -> pa.Array:
        """In the user's terms."""

    @abstractmethod
    def from_cells(self, cells: Sequence[str]) -> np.ndarray:
        """The answers in a `predictions.csv`. Raises KeyError or ValueError for anything else."""

    @abstractmethod
    def show(self, label: Any, names: Sequence[str]) -> str:
        """One label or answer, for people."""

    def aligned(self, answers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """`answers` in the shape of `labels`."""
        return answers

    def right(self, answers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """(rows,) bool."""
        same = self.aligned(answers, labels) == labels
        return same.all(axis=tuple(range(1, same.ndim)))

    def details(self, answers: np.ndarray, labels: np.ndarray, names: Sequence[str]) -> dict[str, Any]:
        """What `results.json` holds of a test beside the metrics."""
        return {}

    def collapsed(self, answers: np.ndarray, labels: np.ndarray) -> bool:
        """Whether all texts get one answer, though their labels differ."""
        return bool((answers == answers[:1]).all() and (labels != labels[:1]).any())

    def measure(self, answers: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        return {key: metric.measure(self.aligned(answers, labels), labels) for key, metric in self.metrics.items()}

    def scores(self, answers: np.ndarray, labels: np.ndarray, names: Sequence[str]) -> dict[str, Any]:
        """As `test` in `results.json`."""
        return self.measure(answers, labels) | self.details(answers, labels, names)

    @property
    def separator(self) -> str | None:
        """What parts the items of an answer in a CSV cell. With None, a list is written as JSON."""
        return None

    @property
    def temperature(self) -> float:
        return self.config.get("calibration_temperature", 1.0)

    def predictions(self, scored: Scored, count: int) -> Predictions:
        """Rows outside `scored` are left at zero."""
        like = self.decide(np.zeros((0, len(self.names))))
        result = Predictions(np.zeros((count, *like.shape[1:]), like.dtype), np.zeros(count), np.zeros(count))
        for batch, logits in scored:
            result.answers[batch] = answers = self.decide(logits)
            result.confidence[batch] = self.confidence(logits, answers)
            result.uncalibrated[batch] = self.confidence(logits * self.temperature, answers)
        return result
