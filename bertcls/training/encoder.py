"""Finding and changing the parts of any family's encoder."""

from collections.abc import Sequence

import torch
from tokenizers import AddedToken
from torch import nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from bertcls.data.profiles import UNSPACED
from bertcls.errors import UserError
from bertcls.log import log


def encoder_layers(encoder: PreTrainedModel) -> nn.ModuleList | None:
    """The stack of layers, under whatever name the family gives it. None where layers share weights."""
    stacks = (module for module in encoder.modules() if isinstance(module, nn.ModuleList))
    return next((stack for stack in stacks if len(stack) == encoder.config.num_hidden_layers), None)


def switch_off_dropout(encoder: PreTrainedModel) -> None:
    """In the modules alone, so the saved config keeps the encoder's own shares."""
    for module in encoder.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0.0
        for name in ("dropout", "attention_dropout"):  # Some families keep the share as a number.
            if isinstance(getattr(module, name, None), float):
                setattr(module, name, 0.0)


@torch.no_grad()
def add_tokens(encoder: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, words: Sequence[str]) -> None:
    """A new token starts as the mean of the pieces that it replaces, so the encoder reads it much as before."""
    if not words:
        return
    before = len(tokenizer)
    pieces = {word: tokenizer.encode(word, add_special_tokens=False) for word in words}
    # A word that is one known piece already would only lose what the encoder knows of it.
    new = [word for word, ids in pieces.items() if len(ids) > 1 or ids == [tokenizer.unk_token_id]]
    tokenizer.add_tokens([AddedToken(word, single_word=not UNSPACED.search(word)) for word in new])
    if len(tokenizer) > encoder.get_input_embeddings().num_embeddings:
        encoder.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    table = encoder.get_input_embeddings().weight
    for word in new:
        table[tokenizer.encode(word, add_special_tokens=False)[0]] = table[pieces[word]].mean(dim=0)
    log.info(f"Added {len(tokenizer) - before} of the {len(words)} tokens. The vocabulary has {len(tokenizer):,}.")


def freeze_layers(encoder: PreTrainedModel, count: int) -> None:
    if not count:
        return
    layers = encoder_layers(encoder) or nn.ModuleList()
    if count > len(layers):
        raise UserError(f"--freeze_layers is {count}, but the encoder has {len(layers)} separate layers.")
    for part in (getattr(encoder, "embeddings", encoder.get_input_embeddings()), *layers[:count]):
        part.requires_grad_(False)
