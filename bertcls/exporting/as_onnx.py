"""A folder for ONNX Runtime: the graph, the tokenizer, the config and an example."""

import logging
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from tokenizers import Tokenizer as Backend

from bertcls.engine.families import known
from bertcls.engine.graph import OPSET
from bertcls.engine.int8 import SEVEN_BITS
from bertcls.engine.rows import Rows
from bertcls.engine.scorers import ONNX_FILE
from bertcls.errors import UserError
from bertcls.files import write_json
from bertcls.log import log
from bertcls.model import BertclsModel
from bertcls.training.batching import tensors
from bertcls.training.handover import engine_model
from bertcls.training.saving import save_tokenizer, weight_bytes
from bertcls.training.tokenizing import Tokenizer

MOST_BYTES_IN_ONE_FILE = 2 * 10**9
"""Protobuf's limit, with room for the graph."""


def write(model: BertclsModel, tokenizer: Tokenizer, sample: Rows, int8: bool, folder: Path) -> None:
    """`sample` prepares the rounding. The weights keep to 7 bits, so that no CPU's sums saturate."""
    file, apart = folder / ONNX_FILE, weight_bytes(model) > MOST_BYTES_IN_ONE_FILE
    if known(model.config.encoder_config):
        source = engine_model(model, tokenizer.typed)
        graph = source.int8_graph(sample, SEVEN_BITS) if int8 else source.graph()
        onnx.save(graph.model(), file, save_as_external_data=apart, location=f"{ONNX_FILE}.data")
    else:
        trace(model, sample, file, apart)
        if int8:
            _round_traced(file, apart)

    stock = tokenizer.stock
    save_tokenizer(stock, folder)
    cutting = Backend.from_file(str(folder / "tokenizer.json"))
    cutting.enable_truncation(stock.model_max_length, direction=stock.truncation_side)
    cutting.save(str(folder / "tokenizer.json"))
    config = model.config.to_dict() | {"exported_as": "onnx-int8" if int8 else "onnx"}
    config = {name: value for name, value in config.items() if name not in ("auto_map", "_name_or_path")}
    write_json(folder / "config.json", config)
    shutil.copyfile(Path(__file__).with_name("example.py"), folder / "example.py")


def trace(model: BertclsModel, sample: Rows, file: Path, apart: bool) -> None:
    """For the encoders that the engine has no graph of. The texts arrive cut, so the model's own cut is left out."""
    log.info("Tracing the model, which takes a minute or so.")
    inputs = tensors(sample, [int(sample.lengths.argmax()), int(sample.lengths.argmin())])
    texts, tokens = torch.export.Dim("texts"), torch.export.Dim("tokens")
    shapes = {name: {0: texts} if name == "numeric_features" else {0: texts, 1: tokens} for name in inputs}
    ends, model.config.kept_ends = model.config.kept_ends, []
    try:
        with _hushed():
            torch.onnx.export(
                _Logits(model).eval(),
                f=file,
                kwargs={"inputs": inputs},
                input_names=list(inputs),
                output_names=["logits"],
                opset_version=OPSET,
                dynamic_shapes={"inputs": shapes},
                external_data=apart,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        kind = model.config.encoder_config["model_type"]
        raise UserError(f"torch cannot write this {kind} encoder as ONNX: {error.__cause__ or error}") from None
    finally:
        model.config.kept_ends = ends
    traced = onnx.load(file, load_external_data=False)
    for node in traced.graph.node:
        del node.metadata_props[:]  # Stack traces, with this machine's paths.
    del traced.graph.value_info[:]
    file.write_bytes(traced.SerializeToString())


def _round_traced(file: Path, apart: bool) -> None:
    from onnxruntime.quantization import quantize_dynamic

    with _hushed():
        quantize_dynamic(file, file, ["MatMul"], per_channel=True, reduce_range=True, use_external_data_format=apart)


@contextmanager
def _hushed() -> Iterator[None]:
    """The exporters warn of much that does not matter. What does, the check finds."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


class _Logits(torch.nn.Module):
    def __init__(self, model: BertclsModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        return self.model(**inputs).logits
