"""Fitting the linear head to convergence, on features that no longer change."""

import numpy as np
import torch
from sklearn.preprocessing import StandardScaler
from sklearn.utils import gen_batches
from threadpoolctl import threadpool_limits

from bertcls.engine.rows import Rows
from bertcls.model import BertclsModel
from bertcls.tasks import task_of
from bertcls.training import hardware
from bertcls.training.validation import validation_scores

STRENGTHS = (1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.3, 1.0, 3.0, 10.0)
"""scikit-learn's `C`, from the strongest penalty to the weakest."""
STRENGTH_WITHOUT_VALIDATION = 0.1
CHUNK = 8_192


def fit_head(model: BertclsModel, features: np.ndarray, train: Rows, validation: Rows) -> dict[str, float]:
    """Sets the head from `features` (rows, width), training rows first and validation rows after them.

    Encoder outputs share a large mean and differ little, so they are standardised: in place, as they may
    be on disk. The scaling is then folded into the head. Returns the chosen `C` and its validation scores.
    """
    scaler = StandardScaler()
    for chunk in gen_batches(len(train), CHUNK):
        scaler.partial_fit(features[chunk])
    for chunk in gen_batches(len(features), CHUNK):
        features[chunk] = scaler.transform(features[chunk])

    strengths = STRENGTHS if len(validation) else (STRENGTH_WITHOUT_VALIDATION,)
    heads = task_of(vars(model.config)).linear_heads(features[: len(train)], train.targets, strengths, train.weights)
    best: dict[str, float] = {}
    with threadpool_limits(hardware.cpu_threads(), "blas"):
        for strength, (weight, bias) in zip(strengths, heads, strict=True):
            result = {"C": strength}
            if len(validation):
                logits = model.as_logits(torch.from_numpy(features[len(train) :] @ weight.T + bias)).numpy()
                result |= {f"eval_{k}": v for k, v in validation_scores(model, logits, validation.targets).items()}
                if best and result["eval_loss"] >= best["eval_loss"]:
                    break
            best = result
            unscaled = weight / scaler.scale_
            _assign(model, slice(None), unscaled, bias - unscaled @ scaler.mean_)
    return best


def start_from_numbers(model: BertclsModel, numbers: np.ndarray, labels: np.ndarray) -> None:
    """Starts the head at the best that the numeric columns do alone.

    At an encoder's learning rate, a weight moves by about 0.01 in a whole run. That is enough for hundreds
    of text features, but would leave a handful of numbers without a say.
    """
    numbers = model.standardise(torch.tensor(numbers)).numpy()
    (head,) = task_of(vars(model.config)).linear_heads(numbers, labels, (1.0,), None)
    _assign(model, slice(-numbers.shape[1], None), *head)


@torch.no_grad()
def _assign(model: BertclsModel, columns: slice, weight: np.ndarray, bias: np.ndarray) -> None:
    model.classifier.weight[:, columns].copy_(torch.from_numpy(weight))
    model.classifier.bias.copy_(torch.from_numpy(bias))
