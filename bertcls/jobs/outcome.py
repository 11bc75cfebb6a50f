"""What becomes of predictions: new columns beside the user's, and scores beside the baselines'."""

import platform
from collections.abc import Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pyarrow as pa

from bertcls.data.corpus import Corpus
from bertcls.data.language import Language
from bertcls.log import log

if TYPE_CHECKING:
    from bertcls.training.scoring import Predictions

Rows = TypeVar("Rows", pa.Table, pa.RecordBatch)


def with_predictions(
    rows: Rows, predicted: "Predictions", names: Sequence[str], blank: np.ndarray | None = None
) -> Rows:
    """Adds `prediction` and `confidence`. A column of the user's with such a name stays, as `input_NAME`."""
    added = {
        "prediction": pa.array(names).take(pa.array(predicted.classes, mask=blank)),
        "confidence": pa.array(predicted.confidence.round(6), mask=blank),
    }
    for name, cells in added.items():
        moved = name
        while moved in rows.column_names:
            moved = f"input_{moved}"
        rows = rows.rename_columns([moved if each == name else each for each in rows.column_names])
        rows = rows.append_column(name, cells)
    return rows


def score_test(corpus: Corpus, predicted: np.ndarray, language: Language) -> dict[str, Any]:
    """`test` is None where no test row has a label, and `test_unseen` where training shares no text with it."""
    from bertcls.data.baselines import baseline_predictions
    from bertcls.training.metrics import scores

    labels, names = corpus.test.labels, corpus.test.label_names
    if not (labels >= 0).any():
        return {"test": None, "test_unseen": None, "baselines": {}}
    unseen = ~corpus.seen_in_training
    overlaps = not unseen.all() and (labels[unseen] >= 0).any()
    baselines = {}
    for name, guesses in baseline_predictions(corpus.train, corpus.test, language).items():
        full = scores(guesses, labels, names)
        baselines[name] = {"accuracy": full["accuracy"], "macro_f1": full["macro_f1"]}

    if len(set(predicted)) == 1 < len(set(labels)):
        log.warning(f"The model predicts {names[predicted[0]]!r} for every test row, so it has learned nothing.")
    return {
        "test": scores(predicted, labels, names),
        "test_unseen": scores(predicted[unseen], labels[unseen], names) if overlaps else None,
        "baselines": baselines,
    }


def versions() -> dict[str, str]:
    packages = ("bertcls", "torch", "transformers", "accelerate", "datasets")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}
