"""Labels texts with the model in this folder.

pip install numpy onnxruntime tokenizers
python example.py "A first text" "and another"

A model of pairs takes two arguments for each answer.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

FOLDER = Path(__file__).parent
config = json.loads((FOLDER / "config.json").read_bytes())
tokenizer = Tokenizer.from_file(str(FOLDER / "tokenizer.json"))  # It cuts texts as in training.
session = onnxruntime.InferenceSession(FOLDER / "model.onnx")


def predict(text: str, pair: str | None = None, numbers: list[float] | None = None) -> dict[str, Any]:
    """`numbers` holds the values of the config's `numeric_columns`, with NaN for a missing one."""
    encoded = tokenizer.encode(text, pair)
    tokens = {"input_ids": encoded.ids, "attention_mask": encoded.attention_mask, "token_type_ids": encoded.type_ids}
    if 0 < sum(config["kept_ends"]) < len(encoded):
        head, tail = config["kept_ends"]
        tokens = {name: values[:head] + values[-tail:] for name, values in tokens.items()}
    inputs = {name: np.array([values], np.int64) for name, values in tokens.items()}
    if len(numbers or []) != len(config["numeric_columns"]):
        raise ValueError(f"Call predict() with `numbers` for the columns {config['numeric_columns']}.")
    inputs["numeric_features"] = np.array([numbers or []], np.float32)
    logits = session.run(["logits"], {entry.name: inputs[entry.name] for entry in session.get_inputs()})[0][0]

    if config["problem_type"] == "regression":
        return {"prediction": float(logits[0])}
    names = [config["id2label"][str(index)] for index in range(len(logits))]
    if config["problem_type"] == "multi_label_classification":
        chances = np.exp(-np.logaddexp(0, -logits))
        given = [names[index] for index in np.flatnonzero(chances >= (config["thresholds"] or 0.5))]
        return {"prediction": given, "probabilities": dict(zip(names, chances.tolist(), strict=True))}
    return {"prediction": names[logits.argmax()], "confidence": float(1 / np.exp(logits - logits.max()).sum())}


if __name__ == "__main__":
    step = 2 if config["text_pair_column"] else 1
    for at in range(1, len(sys.argv), step):
        print(json.dumps(predict(sys.argv[at], sys.argv[at + 1] if step == 2 else None), ensure_ascii=False))
