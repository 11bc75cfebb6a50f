"""The stock Trainer, and the flags with which it is fastest on this machine."""

import time
from pathlib import Path
from typing import Any

from transformers import Trainer, TrainingArguments

from bertcls.training import hardware
from bertcls.training.path import best_precision

DEVICE = hardware.device_type()
PRECISION, _ = best_precision(DEVICE)
BEST_FLAGS: dict[str, Any] = {
    "train_sampling_strategy": "group_by_length",
    "optim": "adamw_torch_fused",
    "bf16": PRECISION == "bf16",
    "fp16": PRECISION == "fp16",
    "tf32": (DEVICE == "cuda" and PRECISION == "bf16") or None,
}


def time_trainer(model: Any, tokenizer: Any, rows: list[dict[str, Any]], folder: Path, **flags: Any) -> float:
    """Trains, saves into `folder`, and returns the seconds of `Trainer.train`."""
    arguments = TrainingArguments(str(folder), use_cpu=DEVICE == "cpu", **flags)
    trainer = Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
    started = time.perf_counter()
    trainer.train()
    seconds = time.perf_counter() - started
    trainer.save_model()
    return seconds
