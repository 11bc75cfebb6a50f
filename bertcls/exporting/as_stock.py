"""A stock `...ForSequenceClassification` folder, where that class's head can compute exactly what ours does."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from bertcls.data.pairs import parts
from bertcls.errors import UserError
from bertcls.model import BertclsModel
from bertcls.training.saving import save_model
from bertcls.training.tokenizing import Tokenizer

Layer = tuple[Tensor, Tensor]
"""Weights and biases."""


def _after_pooler(model: BertclsModel, head: Layer) -> tuple[Layer, Layer]:
    pooler = getattr(model.encoder.pooler, "dense", model.encoder.pooler)
    return (pooler.weight, pooler.bias), head


def _in_two_halves(model: BertclsModel, head: Layer) -> tuple[Layer, Layer]:
    """For ReLU and GELU alike, f(z) - f(-z) = z. So the first layer computes the logits with both signs."""
    labels, width = head[0].shape
    if 2 * labels > width:
        raise UserError(f"This encoder's stock head can hold {width // 2} outputs, but the model has {labels}.")
    signs = nn.functional.pad(torch.cat([torch.eye(labels), -torch.eye(labels)], dim=1), (0, width - 2 * labels))
    return (signs.T @ head[0], signs.T @ head[1]), (signs, torch.zeros(labels))


class StockHead(NamedTuple):
    """Two linear layers on the first token, with an activation between them."""

    pooling: str
    first: str
    last: str
    layers: Callable[[BertclsModel, Layer], tuple[Layer, Layer]]


_ROBERTA = StockHead("pooler", "classifier.dense", "classifier.out_proj", _after_pooler)
_DEBERTA = StockHead("cls", "pooler.dense", "classifier", _in_two_halves)
HEADS = {
    "bert": StockHead("pooler", "bert.pooler.dense", "classifier", _after_pooler),
    "albert": StockHead("pooler", "albert.pooler", "classifier", _after_pooler),
    **dict.fromkeys(["roberta", "xlm-roberta", "camembert", "mpnet"], _ROBERTA),
    **dict.fromkeys(["deberta", "deberta-v2"], _DEBERTA),
    "distilbert": StockHead("cls", "pre_classifier", "classifier", _in_two_halves),
    "electra": StockHead("cls", "classifier.dense", "classifier.out_proj", _in_two_halves),
}


def head_of(config: Mapping[str, Any]) -> StockHead:
    """Or says why none fits."""
    kind = config["encoder_config"]["model_type"]
    head = HEADS.get(kind)
    if head is None:
        why = f"its head for {kind} encoders is not known to match any pooling"
    elif config.get("numeric_columns"):
        why = "it takes no numeric columns"
    elif config["pooling"] != head.pooling:
        why = f"its head for {kind} encoders cannot compute {config['pooling']} pooling"
        why += f". A model trained with --pooling {head.pooling} would fit"
    elif config.get("kept_ends"):
        why = "it cannot keep the end of a long text. A model trained with --truncation head would fit"
    else:
        return head
    raise UserError(f"A stock classifier cannot hold this model exactly: {why}. --format onnx takes it as it is.")


@torch.no_grad()
def write(model: BertclsModel, tokenizer: Tokenizer, folder: Path) -> None:
    """The temperature and a regression's scale go into the last layer, and thresholds into the config."""
    ours, head = model.config, head_of(vars(model.config))
    kept = {name: getattr(ours, name) for name in ("id2label", "label2id", "problem_type")}
    config = AutoConfig.for_model(**ours.encoder_config | kept)
    if ours.thresholds:
        config.thresholds = ours.thresholds
    stock = AutoModelForSequenceClassification.from_config(config)
    stock.base_model.load_state_dict(model.encoder.state_dict(), strict=False)
    scaled = model.classifier.weight * ours.target_scale / ours.calibration_temperature
    layers = head.layers(model, (scaled, model.as_logits(model.classifier.bias)))
    for name, (weight, bias) in zip((head.first, head.last), layers, strict=True):
        stock.get_submodule(name).load_state_dict({"weight": weight, "bias": bias})
    save_model(stock, tokenizer.stock, folder)


@torch.no_grad()
def logits(folder: Path, texts: list[str]) -> Tensor:
    """As a user of the folder gets them."""
    model, tokenizer = AutoModelForSequenceClassification.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    each = (tokenizer([parts(text)], truncation=True, return_tensors="pt") for text in texts)
    return torch.cat([model(**inputs).logits for inputs in each])
