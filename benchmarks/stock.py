"""The stock Trainer, and the flags with which it is fastest on this machine."""

import time
from pathlib import Path
from typing import Any

import torch
from transformers import DataCollatorWithPadding, Trainer, TrainingArguments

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
    "logging_nan_inf_filter": False,  # It waits for a GPU at every step.
}
COMPILED: dict[str, Any] = {
    "torch_compile": True,
    "torch_compile_mode": "reduce-overhead" if DEVICE == "cuda" else None,
}


def time_trainer(model: Any, tokenizer: Any, rows: list[dict[str, Any]], folder: Path, **flags: Any) -> float:
    """Trains, saves into `folder`, and returns the seconds of `Trainer.train`."""
    arguments = TrainingArguments(str(folder), use_cpu=DEVICE == "cpu", **flags)
    tuned_for_gpu = DEVICE == "cuda" and BEST_FLAGS.items() <= flags.items()
    torch.backends.cuda.enable_cudnn_sdp(not tuned_for_gpu)  # It is planned anew for every shape.
    collator = DataCollatorWithPadding(tokenizer, pad_to_multiple_of=16 if tuned_for_gpu else None)
    trainer = Trainer(model, arguments, collator, train_dataset=rows, processing_class=tokenizer)
    started = time.perf_counter()
    trainer.train()
    seconds = time.perf_counter() - started
    trainer.save_model()
    return seconds
