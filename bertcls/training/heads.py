"""Fitting the linear head by logistic regression, on features that no longer change."""

import warnings
from collections.abc import Iterator

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler
from sklearn.utils import gen_batches
from threadpoolctl import threadpool_limits

from bertcls.model import BertclsModel
from bertcls.training import hardware

STRENGTHS = (1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.3, 1.0, 3.0, 10.0)
"""scikit-learn's `C`, from the strongest penalty to the weakest."""
STRENGTH_WITHOUT_VALIDATION = 0.1
UNSEEN_CLASS_LOGIT = -20.0
CHUNK = 8_192


def fit_head(model: BertclsModel, features: np.ndarray, labels: np.ndarray, train_count: int) -> dict[str, float]:
    """Sets the head from `features` (rows, width), training rows first and validation rows after them.

    Encoder outputs share a large mean and differ little, so they are standardised: in place, as they may
    be on disk. The scaling is then folded into the head. Returns the chosen `C` and its validation scores.
    """
    scaler = StandardScaler()
    for chunk in gen_batches(train_count, CHUNK):
        scaler.partial_fit(features[chunk])
    for chunk in gen_batches(len(features), CHUNK):
        features[chunk] = scaler.transform(features[chunk])

    held_out, held_labels = features[train_count:], labels[train_count:]
    strengths = STRENGTHS if len(held_out) else (STRENGTH_WITHOUT_VALIDATION,)
    best: dict[str, float] = {}
    for regression in _regressions(features[:train_count], labels[:train_count], strengths):
        result = {"C": regression.C}
        if len(held_out):
            result["eval_loss"] = log_loss(held_labels, regression.predict_proba(held_out), labels=regression.classes_)
            result["eval_accuracy"] = regression.score(held_out, held_labels)
            if best and result["eval_loss"] >= best["eval_loss"]:
                break
        best = result
        weight, bias = _as_layer(regression, model.config.num_labels)
        weight = weight / scaler.scale_
        _assign(model, slice(None), weight, bias - weight @ scaler.mean_)
    return best


def start_from_numbers(model: BertclsModel, numbers: np.ndarray, labels: np.ndarray) -> None:
    """Starts the head at the best that the numeric columns do alone.

    At an encoder's learning rate, a weight moves by about 0.01 in a whole run. That is enough for hundreds
    of text features, but would leave a handful of numbers without a say.
    """
    numbers = model.standardise(torch.tensor(numbers)).numpy()
    (regression,) = _regressions(numbers, labels, (1.0,))
    _assign(model, slice(-numbers.shape[1], None), *_as_layer(regression, model.config.num_labels))


def _regressions(
    features: np.ndarray, labels: np.ndarray, strengths: tuple[float, ...]
) -> Iterator[LogisticRegression]:
    """Each fit starts from the one before."""
    regression = LogisticRegression(warm_start=True, max_iter=1_000)
    threads = hardware.cpu_threads()
    for strength in strengths:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), threadpool_limits(threads, "blas"):
            regression.set_params(C=strength).fit(features, labels)
        yield regression


def _as_layer(regression: LogisticRegression, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """One row of weights a class. scikit-learn leaves out unseen classes, and for two keeps their difference."""
    coef, intercept = regression.coef_, regression.intercept_
    if len(regression.classes_) == 2:
        coef, intercept = np.vstack([-coef, coef]) / 2, np.hstack([-intercept, intercept]) / 2
    weight, bias = np.zeros((classes, coef.shape[1])), np.full(classes, UNSEEN_CLASS_LOGIT)
    weight[regression.classes_], bias[regression.classes_] = coef, intercept
    return weight, bias


@torch.no_grad()
def _assign(model: BertclsModel, columns: slice, weight: np.ndarray, bias: np.ndarray) -> None:
    model.classifier.weight[:, columns].copy_(torch.from_numpy(weight))
    model.classifier.bias.copy_(torch.from_numpy(bias))
