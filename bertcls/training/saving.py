"""Writing a model as a folder that loads anywhere."""

import shutil
from pathlib import Path

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from bertcls.errors import UserError
from bertcls.model import BertclsModel

_STALE_OPTIONS = ("max_length", "max_len", "stride", "truncation_strategy", "is_local", "local_files_only")


def weight_bytes(model: BertclsModel, trained_only: bool = False) -> int:
    return sum(weight.nbytes for weight in model.parameters() if weight.requires_grad or not trained_only)


def save_model(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, folder: Path) -> None:
    """Config, weights, tokenizer and code, with no local path in any of them."""
    if not all(weight.isfinite().all() for weight in model.parameters()):
        raise UserError("The weights became NaN or infinite. Train with a lower --learning_rate.")
    # The original format would give LayerNorm weights the old names that some base checkpoints use.
    model.save_pretrained(folder, save_original_format=False)
    shutil.copymode(folder / "config.json", folder / "model.safetensors")  # Written for its owner alone.
    save_tokenizer(tokenizer, folder)


def save_tokenizer(tokenizer: PreTrainedTokenizerBase, folder: Path) -> None:
    tokenizer.init_kwargs = {
        name: value
        for name, value in tokenizer.init_kwargs.items()
        if not name.endswith(("_file", "_path")) and name not in _STALE_OPTIONS
    } | {"model_input_names": tokenizer.model_input_names}  # For prediction without transformers.
    tokenizer.backend_tokenizer.no_padding()
    tokenizer.backend_tokenizer.no_truncation()
    tokenizer.save_pretrained(folder)
