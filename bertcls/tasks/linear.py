"""scikit-learn's linear models, as the tasks that classify use them. It takes a second to import."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support
from sklearn.svm import LinearSVC

MAX_SVM_WORK = 10_000_000
"""Rows times classes. The SVM passes over every row for each class, at about a microsecond a time."""
PREDICT_ROWS = 2_000
NEVER = -20.0
"""The logit of what no training row has."""


def logistic_fits(
    features: np.ndarray, labels: np.ndarray, strengths: Sequence[float], row_weights: np.ndarray | None
) -> Iterator[LogisticRegression]:
    """Each fit starts from the one before."""
    regression = LogisticRegression(warm_start=True, max_iter=1_000)
    for strength in strengths:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            regression.set_params(alpha=1 / strength).fit(features, labels, row_weights)
        yield regression


def svm(features: csr_matrix, labels: np.ndarray, **options: Any) -> LinearSVC:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        # 0.1 is liblinear's own tolerance for this solver.
        return LinearSVC(dual=True, tol=0.1, max_iter=100, random_state=0, **options).fit(features, labels)


def in_parts(rows: csr_matrix) -> list[csr_matrix]:
    """Scores are (rows, classes) and dense, so they are made a part at a time."""
    return [rows[start : start + PREDICT_ROWS] for start in range(0, rows.shape[0], PREDICT_ROWS)]


def per_class(answers: np.ndarray, labels: np.ndarray, classes: np.ndarray, names: Sequence[str]) -> dict[str, Any]:
    scores = precision_recall_fscore_support(labels, answers, labels=classes, average=None, zero_division=0)
    return {
        names[label]: {"precision": float(precision), "recall": float(recall), "f1": float(f1), "rows": int(rows)}
        for label, precision, recall, f1, rows in zip(classes, *scores, strict=True)
    }
