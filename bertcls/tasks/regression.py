"""One number a text. A label is that number on the user's scale, or NaN."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from bertcls.data.labels import NO_LABEL, LabelCells
from bertcls.data.numeric import parse_numbers
from bertcls.data.table import strings
from bertcls.errors import UserError
from bertcls.log import log
from bertcls.tasks.base import Encoded, Layer, Metric, Task, show_number

MOST_CLASSES_WITH_FRACTIONS = 20
FEWEST_VALUES = 6
STRATA, ROWS_A_STRATUM = 10, 10
NEAR = 0.5
"""An answer counts as right within this many standard deviations of the training labels."""
TOLERABLE_DRIFT = 0.009
"""In the same unit. The mean error is about four fifths of this root mean square."""
RIDGE = 10
"""Over a strength, gives the penalty."""


def pearson(answers: np.ndarray, labels: np.ndarray) -> float:
    """0 where either side is constant."""
    return float(np.corrcoef(answers, labels)[0, 1]) if np.ptp(answers) and np.ptp(labels) else 0.0


def spearman(answers: np.ndarray, labels: np.ndarray) -> float:
    from scipy.stats import rankdata

    return pearson(rankdata(answers), rankdata(labels))


def rmse(answers: np.ndarray, labels: np.ndarray) -> float:
    return float(np.sqrt(np.mean((answers - labels) ** 2)))


def _numbers(cells: LabelCells) -> np.ndarray:
    return parse_numbers(strings(cells.values), cells.where, "set --task single_label")


class Regression(Task):
    name = "regression"
    problem_type = "regression"
    sign = "the labels are measurements"
    metrics: ClassVar = {
        "pearson": Metric("Pearson correlation", pearson, (-1, 1)),
        "spearman": Metric("Spearman correlation", spearman, (-1, 1)),
        "rmse": Metric("RMSE", rmse, (0, np.inf)),
    }
    constant_title = "Mean of the training labels"
    has_confidence = has_classes = False

    @classmethod
    def fits(cls, cells: LabelCells, class_names: Mapping[str, str]) -> bool:
        """Fractions with many values. Whole numbers are classes, however they are stored."""
        numeric = [value for value in cells.values if re.fullmatch(r"\s*[+-]?\d*[.,]?\d+([eE][+-]?\d+)?\s*", value)]
        several = any(value.count(",") > 1 for value in cells.values)
        if class_names or cells.class_names or several or len(numeric) < 0.8 * len(cells.values):
            return False  # A few other cells do not count against it: `encode` names them.
        values = np.unique([float(value.replace(",", ".")) for value in numeric])
        many = len(values) > MOST_CLASSES_WITH_FRACTIONS or len(values) >= max(FEWEST_VALUES, len(cells.codes) / 2)
        return many and bool((values % 1).any())

    @classmethod
    def found_in(cls, cells: LabelCells, class_names: Mapping[str, str]) -> Self:
        return cls(["score"])

    def encode(self, cells: LabelCells) -> Encoded:
        """Rows are stratified by quantile."""
        labels = _numbers(cells)[cells.codes]
        others = labels[:-1][~np.isnan(labels[:-1])]
        if (
            len(others) > 4
            and np.isclose(labels[-1], others.sum(), 1e-3, 0)
            and abs(labels[-1]) > 2 * abs(others).max()
        ):
            log.warning(f"The last number in {cells.where} is the sum of the others, so it counts as blank.")
            labels[-1] = np.nan
        known = labels[~np.isnan(labels)]
        steps = np.linspace(0, 1, np.clip(len(known) // ROWS_A_STRATUM, 1, STRATA) + 1)[1:-1]
        strata = np.searchsorted(np.quantile(known, steps) if len(known) else [], labels)
        return Encoded(labels, np.where(np.isnan(labels), NO_LABEL, strata), self.names)

    def counts(self, labels: np.ndarray, names: Sequence[str]) -> dict[str, int]:
        return {}

    def check_training(self, labels: np.ndarray, where: str) -> None:
        if len(np.unique(labels)) < 2:
            raise UserError(
                f"Regression needs at least two different numbers, but {where} has {len(np.unique(labels))}. "
                "Add labelled rows, or check --label_column and --text_column."
            )
        low, high, mean = map(show_number, (labels.min(), labels.max(), labels.mean()))
        log.info(f"The labels run from {low} to {high}, with a mean of {mean}.")

    def scaling(self, labels: np.ndarray) -> dict[str, Any]:
        return {"target_mean": float(labels.mean()), "target_scale": float(labels.std()) or 1.0}

    def linear_heads(
        self, features: np.ndarray, labels: np.ndarray, strengths: Sequence[float], weights: np.ndarray | None
    ) -> Iterator[Layer]:
        from sklearn.linear_model import Ridge

        standard = (labels - self.config["target_mean"]) / self.config["target_scale"]
        for strength in strengths:
            fit = Ridge(RIDGE / strength).fit(features, standard)
            yield fit.coef_[None], np.array([fit.intercept_])

    def constant(self, labels: np.ndarray) -> Any:
        return labels.mean()

    def baseline(self, known: Any, labels: np.ndarray, new: Any) -> np.ndarray:
        from sklearn.linear_model import Ridge

        return Ridge().fit(known, labels).predict(new)

    def decide(self, logits: np.ndarray) -> np.ndarray:
        return logits[:, 0].astype(float)

    def confidence(self, logits: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return np.full(len(logits), np.nan)

    def margins(self, logits: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return np.full(len(logits), np.inf)

    def drift(self, rounded: np.ndarray, exact: np.ndarray) -> np.ndarray:
        return (exact - rounded)[:, 0]

    def agreement(self, logits: np.ndarray, reference: np.ndarray) -> float:
        """One less the mean difference, in standard deviations of the training labels."""
        return float(1 - np.abs(logits - reference).mean() / self.config["target_scale"])

    @property
    def tolerable_drift(self) -> float:
        return TOLERABLE_DRIFT * self.config["target_scale"]

    def direction(self, logits: np.ndarray, label: Any = None) -> np.ndarray:
        """Upwards. Of a mistake, away from the label."""
        return np.ones(1) if label is None else np.sign(logits - label)

    def as_cells(self, answers: np.ndarray, blank: np.ndarray | None = None) -> pa.Array:
        """With the digits that fp32 has."""
        return pa.array(answers.astype(np.float32).astype(str).astype(float), mask=blank)

    def from_cells(self, cells: Sequence[str]) -> np.ndarray:
        return np.array(cells, float)

    def show(self, label: Any, names: Sequence[str]) -> str:
        return show_number(label)

    @property
    def tolerance(self) -> float:
        return NEAR * self.config["target_scale"]

    def right(self, answers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.abs(answers - labels) <= self.tolerance

    def collapsed(self, answers: np.ndarray, labels: np.ndarray) -> bool:
        return len(labels) > 1 and bool(answers.std() < 0.02 * labels.std())
