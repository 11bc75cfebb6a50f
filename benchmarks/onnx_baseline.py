"""Plain ONNX Runtime int8: dynamic quantisation of the traced model, and batches sorted by length.

    python -m benchmarks.onnx_baseline prepare MODEL FOLDER TEXTS.csv
    python -m benchmarks.onnx_baseline predict MODEL FOLDER TEXTS.csv

The second imports only what it needs, and saves the logits in the folder. The file has `text`, and any `text_pair`.
"""

import copy
import csv
import json
import os
import sys
from pathlib import Path

import numpy as np

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
TOKENS_A_BATCH = int(os.environ.get("BASELINE_TOKENS", "1024"))


def prepare(run: Path, folder: Path, _: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    from bertcls import Classifier
    from bertcls.exporting.as_onnx import trace

    model, tokenizer = Classifier(run, use_cpu=True).loaded
    trace(model, tokenizer(["A text", "A longer text than the first"]), folder / "fp32.onnx", apart=False)
    quantize_dynamic(folder / "fp32.onnx", folder / "int8.onnx")


def predict(run: Path, folder: Path, source: Path) -> None:
    import onnxruntime
    from tokenizers import Encoding, Tokenizer

    tokenizer = Tokenizer.from_file(str(run / "tokenizer.json"))
    tokenizer.enable_truncation(json.loads((run / "tokenizer_config.json").read_bytes())["model_max_length"])
    with source.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    ends = json.loads((run / "config.json").read_bytes()).get("kept_ends")
    encoded = tokenizer.encode_batch([tuple(row) if row[1:] else row[0] for row in rows])
    for row, whole in enumerate(encoded):
        if ends and len(whole) > sum(ends):
            tail = copy.copy(whole)
            whole.truncate(ends[0])
            tail.truncate(ends[1], direction="left")
            encoded[row] = Encoding.merge([whole, tail])
    session = onnxruntime.InferenceSession(folder / "int8.onnx")
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    order, logits = sorted(range(len(rows)), key=lambda row: -len(encoded[row])), list[np.ndarray]()
    while len(logits) < len(rows):
        longest = len(encoded[order[len(logits)]])
        batch = [encoded[row] for row in order[len(logits) : len(logits) + max(1, TOKENS_A_BATCH // longest)]]
        for each in batch:
            each.pad(longest)
        names = (entry.name for entry in session.get_inputs())
        logits += list(session.run(None, {name: [getattr(each, fields[name]) for each in batch] for name in names})[0])
    np.save(folder / "logits.npy", np.array(logits)[np.argsort(order)])


if __name__ == "__main__":
    {"prepare": prepare, "predict": predict}[sys.argv[1]](*map(Path, sys.argv[2:]))
