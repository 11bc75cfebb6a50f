"""One training, in a process of its own: `contenders.py WHO CASE SEED DATA_DIR MODEL_DIR`.

All contenders get the same rows and save a model. One scorer then scores each of them.
"""

import json
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
    set_seed,
)

import bertcls.model
from benchmarks.cases import CASES, NO_EXTRAS, Case
from benchmarks.stock import BEST_FLAGS, COMPILED, DEVICE, PRECISION, time_trainer
from bertcls.data.corpus import VALIDATION_ROWS, Corpus, prepare
from bertcls.engine.rows import sorted_batches


def rows_of(case: Case, data_dir: Path, seed: int) -> Corpus:
    """Any validation file keeps all sampled rows in training. No contender looks at it."""
    folder = data_dir / case.data
    files: dict[str, Any] = {"data": folder, "validation_file": folder}
    if case.data == "sst2":  # Its test labels are not public.
        files["test_file"] = folder / "dev.tsv"
    if case.data == "goemotions":
        train, test = (_with_one_emotion(folder / name) for name in ("train.tsv", "test.tsv"))
        files = {"data": train, "validation_file": train.head(1), "test_file": test}
    sizes: dict[str, Any] = {"max_train_samples": case.rows, "max_test_samples": case.test_rows}
    return prepare(bertcls.Settings(**files | sizes, training={"seed": seed}))


def _with_one_emotion(file: Path) -> pd.DataFrame:
    rows = pd.read_csv(file, sep="\t", names=["text", "label"], usecols=[0, 1], dtype=str)
    return rows[~rows["label"].str.contains(",")]


def ours(case: Case, corpus: Corpus, seed: int, folder: Path, **flags: Any) -> dict[str, Any]:
    rows = pd.DataFrame({"text": corpus.train.texts, "label": corpus.train.labels})
    results = bertcls.train(
        rows,
        validation_file=rows.sample(VALIDATION_ROWS if "eval_strategy" in flags else 1, replace=True, random_state=0),
        test_file=rows.head(1).assign(label=""),
        class_names={str(index): name for index, name in enumerate(corpus.task.names)},
        model_name_or_path=case.model,
        max_length=case.max_length,
        seed=seed,
        class_weights="none",
        truncation="head",
        head_start="random",
        output_dir=folder,
        **(case.schedule | {"freeze_layers": 0} if case.same_work else NO_EXTRAS) | case.ours | flags,
    )
    return {"train_seconds": results["train_seconds"], "path": results["path"]}


def stock(case: Case, corpus: Corpus, seed: int, folder: Path, **flags: Any) -> dict[str, Any]:
    model, tokenizer = _stock_model(case, corpus, seed)
    encoded = tokenizer(corpus.train.texts, truncation=True)
    rows = [
        {name: values[index] for name, values in encoded.items()} | {"labels": int(label)}
        for index, label in enumerate(corpus.train.labels)
    ]
    return {"train_seconds": time_trainer(model, tokenizer, rows, folder, seed=seed, **case.schedule, **flags)}


def tutorial(case: Case, corpus: Corpus, seed: int, folder: Path) -> dict[str, Any]:
    """A hand-written loop in fp32, padded to `max_length`."""
    model, tokenizer = _stock_model(case, corpus, seed)
    encoded = tokenizer(corpus.train.texts, truncation=True, padding="max_length", return_tensors="pt")
    encoded["labels"] = torch.from_numpy(corpus.train.labels)
    started = time.perf_counter()
    optimizer = torch.optim.AdamW(model.to(DEVICE).train().parameters(), case.learning_rate)
    steps = case.rows // case.batch_size * case.epochs
    schedule = get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    for _ in range(case.epochs):
        for batch in torch.randperm(len(corpus.train)).split(case.batch_size):
            loss = model(**{name: values[batch].to(DEVICE) for name, values in encoded.items()}).loss
            loss.backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    loss.item()  # Waits for a GPU.
    seconds = time.perf_counter() - started
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return {"train_seconds": seconds}


@torch.no_grad()
def score(corpus: Corpus, folder: Path) -> float:
    """In bf16 where the hardware has it, which halves the wait."""
    dtype = torch.bfloat16 if PRECISION == "bf16" else torch.float32
    model = AutoModelForSequenceClassification.from_pretrained(folder).to(DEVICE)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    ids = tokenizer(corpus.test.texts, truncation=True)["input_ids"]
    right = 0
    with torch.autocast(DEVICE, dtype, enabled=dtype != torch.float32):
        for batch in sorted_batches(pd.Series(ids).map(len).to_numpy(), 1_024):
            inputs = tokenizer.pad({"input_ids": [ids[row] for row in batch]}, return_tensors="pt").to(DEVICE)
            right += int((model(**inputs).logits.argmax(dim=1).cpu().numpy() == corpus.test.labels[batch]).sum())
    return right / len(ids)


def _stock_model(case: Case, corpus: Corpus, seed: int) -> tuple[Any, Any]:
    set_seed(seed)
    model = AutoModelForSequenceClassification.from_pretrained(case.model, num_labels=len(corpus.task.names))
    return model, AutoTokenizer.from_pretrained(case.model, model_max_length=case.max_length)


JOBS: dict[str, Any] = {
    "bertcls": ours,
    "bertcls_avx2": ours,  # Started with the instruction set capped.
    "bertcls_first_run": ours,  # Started with no compiled kernels.
    "bertcls_validating": partial(ours, eval_strategy="steps", save_strategy="steps", save_steps=20),
    "bertcls_plain": partial(ours, plain=True, freeze_layers=0, train_sampling_strategy="group_by_length"),
    "best_stock": partial(stock, **BEST_FLAGS),
    "best_stock_compiled": partial(stock, **BEST_FLAGS, **COMPILED),
    "stock_defaults": stock,
    "tutorial": tutorial,
}

if __name__ == "__main__":
    who, name, seed_text, data_dir, model_dir = sys.argv[1:]
    rows = rows_of(CASES[name], Path(data_dir), int(seed_text))
    print("\n" + json.dumps(JOBS[who](CASES[name], rows, int(seed_text), Path(model_dir))))
