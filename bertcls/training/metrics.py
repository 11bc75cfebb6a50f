"""Scores as an `evaluate` module that is defined here, so that it needs no download."""

import tempfile
from collections.abc import Sequence
from typing import Any

import datasets
import evaluate
import numpy as np
from sklearn.metrics import accuracy_score, precision_recall_fscore_support


class ClassificationScores(evaluate.Metric):
    """Accuracy, macro-F1, and each class's precision and recall."""

    def _info(self) -> evaluate.MetricInfo:
        class_id = datasets.Value("int64")
        features = datasets.Features({"predictions": class_id, "references": class_id})
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=features)

    def _compute(self, predictions: list[int], references: list[int], names: Sequence[str]) -> dict[str, Any]:
        classes = np.union1d(predictions, references)
        precision, recall, f1, rows = precision_recall_fscore_support(
            references, predictions, labels=classes, zero_division=0
        )
        return {
            "accuracy": float(accuracy_score(references, predictions)),
            "macro_f1": float(f1.mean()),
            "per_class": {
                names[label]: {"precision": float(p), "recall": float(r), "f1": float(f), "rows": int(n)}
                for label, p, r, f, n in zip(classes, precision, recall, f1, rows, strict=True)
            },
        }


def scores(predicted: np.ndarray, labels: np.ndarray, names: Sequence[str]) -> dict[str, Any]:
    """Scores the rows that have a label, which is every id from 0 up. There must be one."""
    labelled = labels >= 0
    with tempfile.TemporaryDirectory() as scratch:
        module = ClassificationScores(cache_dir=scratch, keep_in_memory=True, seed=0)
        return module.compute(predictions=predicted[labelled], references=labels[labelled], names=names)
