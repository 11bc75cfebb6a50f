"""The model and tokenizer that a run starts from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedTokenizerBase, set_seed

from bertcls.errors import UserError
from bertcls.files import is_ours
from bertcls.log import log
from bertcls.model import BertclsConfig, BertclsModel
from bertcls.model.pooling import POOLINGS
from bertcls.settings import Settings
from bertcls.training.encoder import add_tokens, freeze_layers
from bertcls.training.loading import load_classifier, load_encoder, load_tokenizer

# What an encoder's config says about its past: its folder, its old head, its version.
_HISTORY = (
    "_name_or_path",
    "architectures",
    "auto_map",
    "dtype",
    "id2label",
    "label2id",
    "transformers_version",
)


def build_model(
    folder: Path, settings: Settings, classes: Sequence[str], numbers: np.ndarray | None, **schema: Any
) -> tuple[BertclsModel, PreTrainedTokenizerBase, bool]:
    """The model, its tokenizer, and whether its head is new.

    `numbers` are the training rows' numeric columns. `schema` goes into the config as it is.
    """
    check_pooling(settings.pooling)
    set_seed(settings.training["seed"])
    earlier = load_classifier(folder) if is_ours(folder) else None
    encoder, trained_pooler = (earlier.encoder, True) if earlier else load_encoder(folder)
    tokenizer = load_tokenizer(folder)
    add_tokens(encoder, tokenizer, settings.add_tokens)

    usual = "mean" if settings.head_start == "class_means" else "cls"  # It says more before any training.
    pooling = settings.pooling or (earlier.config.pooling if earlier else usual)
    try:
        config = BertclsConfig(
            encoder_config={key: value for key, value in encoder.config.to_dict().items() if key not in _HISTORY},
            pooling=pooling,
            dropout=settings.dropout,
            id2label=dict(enumerate(classes)),
            label2id={name: index for index, name in enumerate(classes)},
            **_scaling(numbers),
            **schema,
        )
        model = BertclsModel(config, encoder)
    except ValueError as error:
        raise UserError(str(error)) from None
    if pooling == "pooler" and not trained_pooler:
        if settings.freeze_encoder:
            raise UserError("This checkpoint's pooler was never trained. With --freeze_encoder, use --pooling mean.")
        log.info("This checkpoint has no trained pooler, so it starts from random weights.")
    freeze_layers(encoder, settings.freeze_layers)
    kept_head = earlier is not None and _take_over_head(model, earlier)
    return model, tokenizer, not kept_head


@torch.no_grad()
def set_bias(model: BertclsModel, bias: np.ndarray) -> None:
    model.classifier.bias.copy_(torch.from_numpy(bias))


def check_pooling(name: str | None) -> None:
    if name not in (None, *POOLINGS):
        raise UserError(f"--pooling is {name!r}. Choose from: {', '.join(POOLINGS)}.")


def _scaling(numbers: np.ndarray | None) -> dict[str, Any]:
    if numbers is None:
        return {}
    known = np.ma.masked_invalid(numbers)
    scale = known.std(axis=0).filled(0)
    constant = np.ma.ptp(known, axis=0).filled(0) == 0
    return {
        "numeric_mean": known.mean(axis=0).filled(0).tolist(),
        "numeric_scale": np.where(constant, 1, scale).tolist(),
    }


@torch.no_grad()
def _take_over_head(model: BertclsModel, earlier: BertclsModel) -> bool:
    """Keeps the earlier head if it answers the same question, matching classes by name."""
    new, old = model.config, earlier.config
    if new.pooling == old.pooling:
        model.pooling = earlier.pooling
    same_inputs = all(
        getattr(new, name) == getattr(old, name) for name in ("pooling", "numeric_columns", "problem_type")
    )
    same_scale = (
        abs(new.target_mean - old.target_mean) + abs(new.target_scale - old.target_scale) <= 3 * old.target_scale
    )
    if not (same_inputs and same_scale) or new.label2id.keys() != old.label2id.keys():
        log.info("The task, labels, pooling or numeric columns differ from that model's, so the head is new.")
        return False
    new.target_mean, new.target_scale = old.target_mean, old.target_scale
    order = [old.label2id[name] for name in new.label2id]
    model.classifier.weight.copy_(earlier.classifier.weight[order])
    model.classifier.bias.copy_(earlier.classifier.bias[order])
    new.numeric_mean, new.numeric_scale = old.numeric_mean, old.numeric_scale
    log.info("The labels are that model's own, so its head trains on.")
    return True
