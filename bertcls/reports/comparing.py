"""From the runs of a comparison to its figures: means, spreads, paired tests and a winner."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from bertcls.data.corpus import Corpus
from bertcls.data.formulas import restore
from bertcls.errors import UserError
from bertcls.reports import uncertainty
from bertcls.reports.reading import kind_of
from bertcls.run_folder import PREDICTIONS
from bertcls.tasks.base import Predictions, Task

Runs = Mapping[str, Sequence[dict[str, Any]]]
"""The `results.json` of each seed, under its variant's name."""

MOST_VARIANTS_IN_ALL_PAIRS = 5
FOLLOWING = (
    "max_length",
    "learning_rate",
    "num_train_epochs",
    "per_device_train_batch_size",
    "encoder_dropout",
    "head_start",
)
"""Settings whose defaults follow others."""
NO_DIFFERENCE = "no clear difference"


def read_predictions(run: Mapping[str, Any], task: Task) -> Predictions:
    """Those in a run's `predictions.csv`, which has no uncalibrated confidence."""
    import pandas as pd

    file = Path(run["settings"]["output_dir"]) / PREDICTIONS
    try:
        cells = pd.read_csv(file, usecols=["prediction", "confidence"], dtype=str, na_filter=False)
        answers = task.from_cells([restore(cell) for cell in cells["prediction"]])
        confidence = pd.to_numeric(cells["confidence"]).to_numpy()
        if len(cells) != run["rows"]["test"]:
            raise ValueError("another number of rows")
    except (KeyError, ValueError):
        raise UserError(f"{file} was changed since its run wrote it. Delete its folder to train it again.") from None
    return Predictions(answers, confidence, confidence)


def weigh(
    runs: Runs, settings: Mapping[str, dict[str, Any]], answers: Mapping[str, Sequence[np.ndarray]], corpus: Corpus
) -> dict[str, Any]:
    """The winner comes from validation rows alone, and is None without them."""
    task, scored = corpus.task, corpus.test.labelled
    key, labels = task.selection_metric(corpus.train.labels), corpus.test.labels[scored]
    validated = all(run["validation"] for own in runs.values() for run in own)
    order = sorted(runs, key=lambda name: _merit(runs[name], key), reverse=True)
    pairs = list(combinations(order, 2))
    if len(order) > MOST_VARIANTS_IN_ALL_PAIRS:
        pairs = pairs[: len(order) - 1]
    differences = []
    for first, second in pairs:
        one, other = ([each[scored] for each in answers[name]] for name in (first, second))
        found = uncertainty.difference(task.metrics[key], one, other, labels, len(pairs))
        verdict = f"{first if found.mean > 0 else second} is better" if found.clear else NO_DIFFERENCE
        differences.append({"first": first, "second": second, **asdict(found), "verdict": verdict})
    any_runs = runs[order[0]]
    compared = {name for name in settings[order[0]] if len({own[name] for own in settings.values()}) > 1}
    return {
        "task": task.name,
        "metric": key,
        "winner": order[0] if validated else None,
        "seeds": [run["settings"]["seed"] for run in any_runs],
        "rows": any_runs[0]["rows"],
        "variants": {name: _variant(name, runs, settings, key) for name in runs},
        "differences": differences,
        "also_differing": [
            name
            for name in FOLLOWING
            if name not in compared and len({own[0]["settings"].get(name) for own in runs.values()}) > 1
        ],
        "baselines": any_runs[0]["baselines"],
    }


def _merit(runs: Sequence[dict[str, Any]], key: str) -> tuple[float, float]:
    """The lower loss breaks a tie."""
    scores = [run["validation"] or {key: 0, "loss": 0} for run in runs]
    return round(sum(each[key] for each in scores), 9), -sum(each["loss"] for each in scores)


def _variant(name: str, runs: Runs, settings: Mapping[str, dict[str, Any]], main: str) -> dict[str, Any]:
    own = runs[name]
    # Whichever run came first encoded the texts for the others. Each is charged what it would take alone.
    alike = [other for other in runs if settings[other] | {"pooling": ""} == settings[name] | {"pooling": ""}]
    encoding = max(run.get("encode_seconds", 0) for other in alike for run in runs[other])
    return {
        "settings": settings[name],
        "runs": [run["settings"]["output_dir"] for run in own],
        "best_run": max(own, key=lambda run: _merit([run], main))["settings"]["output_dir"],
        **{
            split: {key: _spread([run[split][key] for run in own]) for key in kind_of(own[0]).metrics}
            for split in ("validation", "test")
            if own[0][split]
        },
        "train_seconds": _spread([run["train_seconds"] - run.get("encode_seconds", 0) + encoding for run in own]),
    }


def _spread(values: list[float]) -> dict[str, Any]:
    return {
        "mean": float(np.mean(values)),
        "sd": float(np.std(values, ddof=1)) if values[1:] else None,
        "values": values,
    }
