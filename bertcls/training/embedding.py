"""One vector a text from an encoder as it is."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bertcls.engine.rows import Rows
from bertcls.log import log, quiet_libraries
from bertcls.model import BertclsModel
from bertcls.settings import Settings
from bertcls.training.building import build_model
from bertcls.training.loading import token_limit
from bertcls.training.path import ComputePath, choose_path
from bertcls.training.state_cache import StateCache, Store
from bertcls.training.tokenizing import Tokenizer
from bertcls.wording import counted


@quiet_libraries()
def embed(folder: Path, texts: Sequence[str], max_length: int) -> np.ndarray:
    """(texts, hidden): the mean of each text's tokens."""
    settings = Settings(pooling="mean", freeze_encoder=True, training={"seed": 0})
    model, tokenizer, _ = build_model(folder, settings, ["0", "1"], None)
    tokenizer.model_max_length = min(max_length, token_limit(model.encoder))
    rows = Tokenizer(tokenizer)(texts)
    log.info(f"max_length is {tokenizer.model_max_length} tokens, which cuts {counted(rows.cut.sum(), 'text')}.")
    path = choose_path(model, settings)
    with path.applied(model):
        return pooled(model, rows, path)


def pooled(model: BertclsModel, rows: Rows, path: ComputePath) -> np.ndarray:
    """(rows, hidden), through the model's pooling. The `path` must be applied."""
    features = np.empty((len(rows), model.classifier.in_features), np.float32)
    with tempfile.TemporaryDirectory() as scratch:
        cache = StateCache(model.to(path.device), rows, Store(Path(scratch)), "texts")
        cache.fill(path)
        cache.write_features(features)
    return features[:, : cache.width]
