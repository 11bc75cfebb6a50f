"""The one loop that runs a model over rows: for validation, the test, `predict` and `evaluate`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from bertcls.errors import UserError
from bertcls.log import progress_bar
from bertcls.model import BertclsModel
from bertcls.training import processes, signals
from bertcls.training.batching import sorted_batches
from bertcls.training.rows import Rows


@dataclass
class Predictions:
    """A few numbers a row, so that memory does not grow with rows times classes."""

    classes: np.ndarray
    confidence: np.ndarray
    loss: np.ndarray
    """Cross-entropy; 0 where the rows have no labels."""


def tokens_a_batch(device: torch.device) -> int:
    """On a CPU, larger batches outgrow the cache and get slower."""
    return 1_024 if device.type == "cpu" else 8_192


def predict_rows(model: BertclsModel, rows: Rows, advance: Callable[[int], object] | None = None) -> Predictions:
    """Predictions in the order of `rows`. `advance` hears how many rows each batch finished."""
    return _predict(model, rows, sorted_batches(rows.lengths, tokens_a_batch(model.device)), advance)


def predict_together(model: BertclsModel, rows: Rows, title: str) -> Predictions:
    """`predict_rows` with the batches dealt out among all processes, each of which gets the whole result."""
    share = sorted_batches(rows.lengths, tokens_a_batch(model.device))[processes.index() :: processes.count()]
    with progress_bar(title, sum(map(len, share)), "text") as bar:
        own = _predict(model, rows, share, bar.update)
    signals.stop_if_asked()
    parts = processes.gather(own)
    return Predictions(**{name: np.sum([vars(part)[name] for part in parts], axis=0) for name in vars(own)})


def validate(model: BertclsModel, rows: Rows) -> dict[str, float]:
    """Accuracy, macro-F1 and loss on rows that all have a label."""
    from bertcls.training.metrics import scores

    predicted = predict_together(model, rows, "Validating")
    result = scores(predicted.classes, rows.targets, model.config.id2label)
    return {
        "accuracy": result["accuracy"],
        "macro_f1": result["macro_f1"],
        "loss": float(predicted.loss.mean()),
    }


@torch.no_grad()
def _predict(
    model: BertclsModel, rows: Rows, batches: list[np.ndarray], advance: Callable[[int], object] | None
) -> Predictions:
    """Rows outside `batches` are left at zero."""
    model.eval()
    result = Predictions(np.zeros(len(rows), np.int64), np.zeros(len(rows)), np.zeros(len(rows)))
    for batch in batches:
        if signals.received():
            break
        inputs = rows.batch(batch)
        labels = inputs.pop("labels", None)
        logits = model(**{name: value.to(model.device) for name, value in inputs.items()}).logits
        if not logits.isfinite().all():
            raise UserError("The model's output is NaN or infinite. Train with a lower --learning_rate.")
        log_probabilities = logits.float().cpu().log_softmax(dim=1)
        best = log_probabilities.max(dim=1)
        result.classes[batch], result.confidence[batch] = best.indices.numpy(), best.values.exp().numpy()
        if labels is not None:
            result.loss[batch] = torch.nn.functional.nll_loss(log_probabilities, labels, reduction="none").numpy()
        if advance:
            advance(len(batch))
    return result
