"""`--freeze_encoder`: encode each text once, then fit the head to convergence."""

import copy
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bertcls.checkpoints import FEATURES, Checkpoints
from bertcls.engine.rows import Rows
from bertcls.errors import UserError
from bertcls.log import log
from bertcls.model import BertclsModel
from bertcls.tasks import task_of
from bertcls.tasks.base import Predictions, all_logits
from bertcls.training import signals
from bertcls.training.heads import fit_head
from bertcls.training.path import ComputePath
from bertcls.training.saving import weight_bytes
from bertcls.training.state_cache import StateCache, Store

MAX_CACHE_BYTES = 100 * 10**9
MAX_BYTES_IN_MEMORY = 2 * 10**9
SCORER_EPOCHS = 20
SCORER_PATIENCE = 2


def fit_frozen(
    model: BertclsModel, train: Rows, validation: Rows, path: ComputePath, checkpoints: Checkpoints, store: Store | None
) -> tuple[dict[str, Any], np.ndarray]:
    """Trains the head alone. Returns what `results.json` records of it, and the validation rows' logits."""
    started = time.perf_counter()
    model.to(path.device)
    own = checkpoints.path(FEATURES)
    store = store or Store(own)
    caches = StateCache(model, train, store, "train"), StateCache(model, validation, store, "validation")
    shape = len(train) + len(validation), model.classifier.in_features
    _require_space(caches, checkpoints, 4 * shape[0] * shape[1] + weight_bytes(model))
    if written := sum(cache.written for cache in caches):
        start = "Resuming" if store.folder == own else "Starting"
        log.info(f"{start} with {written / sum(cache.size for cache in caches):.0%} of the texts encoded.")
    if not checkpoints.read(FEATURES):
        with checkpoints.writing(FEATURES, 0, {}):
            pass  # It marks the folder as this run's. The caches grow inside it.

    for cache in caches:
        cache.fill(path)
    encoding = time.perf_counter() - started
    with signals.immediate():
        if model.config.pooling == "attention":
            _fit_scorer(model, *caches)
        features = _feature_matrix(caches, shape, own / "matrix")
        chosen = fit_head(model, features, train, validation)
    if "eval_loss" in chosen:
        log.info(f"Fitted the head with C = {chosen['C']:g}: validation loss {chosen['eval_loss']:.3f}.")
    outcome = {"train_seconds": time.perf_counter() - started, "encode_seconds": encoding, "history": [chosen]}
    return outcome, all_logits(caches[1].scored(), len(validation), model.config.num_labels)


def predict_stored(
    model: BertclsModel, test: Rows, path: ComputePath, checkpoints: Checkpoints, store: Store
) -> Predictions:
    """The test, from states that the runs of a comparison share."""
    cache = StateCache(model, test, store, "test", exact=True)
    _require_space([cache], checkpoints, 0)
    cache.fill(path)
    return task_of(vars(model.config)).predictions(cache.scored(), len(test))


def _require_space(caches: Sequence[StateCache], checkpoints: Checkpoints, beside: int) -> None:
    size = sum(cache.size for cache in caches)
    if size > MAX_CACHE_BYTES:
        raise UserError(
            f"The encoded texts would take {size / 1e9:,.0f} GB, and the limit is {MAX_CACHE_BYTES / 1e9:,.0f} GB. "
            "Use --pooling mean, which keeps one vector a text, or lower --max_train_samples."
        )
    checkpoints.require_space(size - sum(cache.written for cache in caches) + beside)


def _feature_matrix(caches: Sequence[StateCache], shape: tuple[int, int], overflow: Path) -> np.ndarray:
    """The head's inputs, in the order of the rows."""
    fits = 4 * shape[0] * shape[1] <= MAX_BYTES_IN_MEMORY
    matrix = np.empty(shape, np.float32) if fits else np.memmap(overflow, np.float32, "w+", shape=shape)
    start = 0
    for cache in caches:
        cache.write_features(matrix[start:])
        start += len(cache.rows)
    return matrix


def _fit_scorer(model: BertclsModel, train: StateCache, validation: StateCache) -> None:
    """Learns the attention scores beside a throwaway head, starting from the plain mean."""
    nn.init.zeros_(next(model.pooling.parameters()))
    order = np.random.default_rng(torch.initial_seed())
    with torch.no_grad():
        sample = torch.cat([train.features(index) for index in order.permutation(len(train.batches))[:500]])
        mean, scale = sample.mean(dim=0), sample.std(dim=0).clamp(min=1e-3)
    head = nn.Linear(len(mean), model.config.num_labels, device=model.device)
    nn.init.zeros_(head.weight)
    head.bias.data += head.bias.new_tensor(task_of(vars(model.config)).starting_bias(train.rows.targets))
    optimizer = torch.optim.Adam(
        [{"params": head.parameters(), "lr": 3e-4}, {"params": model.pooling.parameters(), "lr": 1e-3}]
    )

    def loss(cache: StateCache, index: int) -> Tensor:
        logits = model.as_logits(head((cache.features(index) - mean) / scale))
        return model.row_losses(logits.cpu(), torch.from_numpy(cache.rows.targets[cache.batches[index]])).sum()

    judge = validation if validation.batches else train
    losses: list[float] = []
    for epoch in range(SCORER_EPOCHS):
        for index in order.permutation(len(train.batches)):
            optimizer.zero_grad()
            loss(train, index).backward()
            optimizer.step()
        with torch.no_grad():
            losses.append(sum(loss(judge, index).item() for index in range(len(judge.batches))))
        if np.argmin(losses) == epoch:
            best = copy.deepcopy(model.pooling.state_dict())
        elif epoch - np.argmin(losses) >= SCORER_PATIENCE:
            break
    model.pooling.load_state_dict(best)
