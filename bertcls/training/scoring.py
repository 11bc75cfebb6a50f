"""The one loop that runs a model over rows in torch."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from bertcls.engine.rows import Rows, sorted_batches
from bertcls.log import progress_bar
from bertcls.model import BertclsModel
from bertcls.tasks import task_of
from bertcls.tasks.base import Predictions, Scored, all_logits, finite
from bertcls.training import processes, signals
from bertcls.training.batching import tensors


def tokens_a_batch(device: torch.device) -> int:
    """On a CPU, larger batches outgrow the cache and get slower."""
    return 1_024 if device.type == "cpu" else 8_192


def scored_rows(model: BertclsModel, rows: Rows, advance: Callable[[int], object]) -> Scored:
    """`advance` hears how many rows each batch finished."""
    return _score(model, rows, sorted_batches(rows.lengths, tokens_a_batch(model.device)), advance)


def predict_together(model: BertclsModel, rows: Rows, title: str) -> Predictions:
    """The batches are dealt out among all processes, each of which gets the whole result."""
    own = task_of(vars(model.config)).predictions(_score_share(model, rows, title), len(rows))
    parts = processes.gather(own)
    return Predictions(
        **{name: np.sum([vars(part)[name] for part in parts], 0, value.dtype) for name, value in vars(own).items()}
    )


def logits_together(model: BertclsModel, rows: Rows, title: str) -> np.ndarray:
    """(rows, outputs), in every process."""
    own = all_logits(_score_share(model, rows, title), len(rows), model.config.num_labels)
    return np.sum(processes.gather(own), axis=0)


def _score_share(model: BertclsModel, rows: Rows, title: str) -> Scored:
    share = sorted_batches(rows.lengths, tokens_a_batch(model.device))[processes.index() :: processes.count()]
    with progress_bar(title, sum(map(len, share)), "text") as bar:
        yield from _score(model, rows, share, bar.update)
    signals.stop_if_asked()


@torch.no_grad()
def _score(
    model: BertclsModel, rows: Rows, batches: list[np.ndarray], advance: Callable[[int], object]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    model.eval()
    for batch in batches:
        if signals.received():
            break
        inputs = tensors(rows, batch, model.device)
        yield batch, finite(model(**inputs).logits.float().cpu().numpy())
        advance(len(batch))
