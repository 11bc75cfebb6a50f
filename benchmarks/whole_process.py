"""`bertcls train` beside a stock script that does the same, from the imports to the test score.

Both read a CSV file, hold out rows, train every weight for one epoch, validate every 500 steps, save and test.
Run as a module with `DATA ENCODER OUTPUT SEED`, this is that script.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.cases import MINILM
from benchmarks.measuring import measure
from benchmarks.scale import write_rows

CASES = {"200_rows": 200, "100000_rows": 100_000}
CONTENDERS = ("best_stock", "bertcls")
SCHEDULE: dict[str, Any] = {"num_train_epochs": 1, "per_device_train_batch_size": 64, "learning_rate": 2e-4}
SCHEDULE |= {"warmup_steps": 0.1, "weight_decay": 0.01}
SAVE_SMALL_ENCODER = f"""
import sys, transformers
transformers.AutoModel.from_pretrained("{MINILM}", num_hidden_layers=2).save_pretrained(sys.argv[1])
transformers.AutoTokenizer.from_pretrained("{MINILM}").save_pretrained(sys.argv[1])
"""


def run(name: str, who: str, seed: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        data, encoder, output = (Path(scratch, part) for part in ("rows.csv", "encoder", "run"))
        write_rows(data, CASES[name], words_a_text=8)
        measure("-c", SAVE_SMALL_ENCODER, encoder)
        if who == "best_stock":
            printed, cost = measure("-m", __name__, data, encoder, output, seed)
            return cost | json.loads(printed.splitlines()[-1])
        flags = SCHEDULE | {"model_name_or_path": encoder, "output_dir": output, "cache_dir": scratch, "seed": seed}
        cost = measure("-m", "bertcls", "train", data, "--freeze_layers=0", *(f"--{k}={v}" for k, v in flags.items()))[
            1
        ]
        results = json.loads((output / "results.json").read_text())
        return cost | {"train_seconds": results["train_seconds"], "accuracy": results["test"]["accuracy"]}


def stock_script(data: str, encoder: str, output: str, seed: str) -> dict[str, float]:
    from datasets import Dataset
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

    from benchmarks.stock import BEST_FLAGS, DEVICE

    tokenizer = AutoTokenizer.from_pretrained(encoder)
    rows = Dataset.from_csv(data, cache_dir=output).class_encode_column("label")
    rows = rows.map(lambda batch: tokenizer(batch["text"], truncation=True), batched=True)
    rest, test = rows.train_test_split(0.2, seed=int(seed)).values()
    train, validation = rest.train_test_split(min(1_000, len(rest) // 10), seed=int(seed)).values()
    model = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=rows.features["label"].num_classes)
    flags = {"eval_strategy": "steps", "eval_steps": 500, "save_strategy": "no", "per_device_eval_batch_size": 64}
    arguments = TrainingArguments(output, use_cpu=DEVICE == "cpu", seed=int(seed), **flags | SCHEDULE | BEST_FLAGS)
    trainer = Trainer(
        model,
        arguments,
        train_dataset=train,
        eval_dataset=validation,
        processing_class=tokenizer,
        compute_metrics=lambda found: {"accuracy": (found.predictions.argmax(axis=1) == found.label_ids).mean()},
    )
    seconds = trainer.train().metrics["train_runtime"]
    trainer.save_model()
    return {"train_seconds": seconds, "accuracy": trainer.evaluate(test)["eval_accuracy"]}


if __name__ == "__main__":
    print("\n" + json.dumps(stock_script(*sys.argv[1:])))
