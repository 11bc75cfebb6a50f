"""Opening tokenizers, encoders and our own saved models, from folders that `fetch_model` gave."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoModel, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from bertcls.errors import UserError
from bertcls.files import read_config, refuse_export
from bertcls.model import BertclsModel


def load_tokenizer(folder: Path) -> PreTrainedTokenizerBase:
    with _reading(folder):
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    # Without its files, transformers builds a tokenizer that knows only the special tokens.
    if not tokenizer.is_fast or tokenizer.pad_token_id is None or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise UserError(
            f"{folder} has no fast tokenizer with a vocabulary and a padding token. "
            "Save its tokenizer beside it, or choose another model."
        )
    tokenizer.padding_side = "right"
    return tokenizer


def load_classifier(folder: Path) -> BertclsModel:
    """One of our models, through the installed code. The code in the folder is never run."""
    refuse_export(folder)
    model, missing = _load(BertclsModel, folder)
    _refuse_missing(folder, missing)
    return model


def load_encoder(folder: Path) -> tuple[PreTrainedModel, bool]:
    """The encoder of any checkpoint, without its head, and whether it brought a trained pooler."""
    config = read_config(folder)
    kind = config.get("model_type")
    if kind not in MODEL_FOR_MASKED_LM_MAPPING_NAMES or config.get("is_encoder_decoder") or config.get("is_decoder"):
        raise UserError(
            f"The model's type is {kind!r}, which is no BERT-like encoder that transformers has built in "
            "(a repository's own code is never run). Choose one such as google-bert/bert-base-uncased."
        )
    encoder, missing = _load(AutoModel, folder)
    _refuse_missing(folder, {name for name in missing if not name.startswith("pooler.")})
    return encoder, not missing


def token_limit(encoder: PreTrainedModel) -> int:
    """The longest input that the encoder has positions for."""
    return encoder.config.max_position_embeddings - first_position(encoder)


def first_position(encoder: PreTrainedModel) -> int:
    """0, but for RoBERTa and its kin, which count from just past the padding id."""
    table = getattr(getattr(encoder, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return 0 if padding is None else padding + 1


def _load(loader: Any, folder: Path) -> tuple[Any, set[str]]:
    with _reading(folder):
        model, report = loader.from_pretrained(
            folder,
            dtype=torch.float32,
            weights_only=True,
            trust_remote_code=False,
            use_kernels=False,  # By default, transformers fetches and runs compiled code from the Hub.
            output_loading_info=True,
        )
    return model, set(report["missing_keys"])


def _refuse_missing(folder: Path, missing: set[str]) -> None:
    """transformers fills a missing weight with random numbers and goes on."""
    if missing:
        raise UserError(f"{folder} lacks {len(missing)} of the model's weights, such as {min(missing)}.")


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except pickle.UnpicklingError:
        raise UserError(f"The weights in {folder} hold more than tensors, so they are not safe to load.") from None
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise UserError(f"The model in {folder} cannot be read: {str(error).splitlines()[0]}") from None
