"""Banking77 with 10 rows a class: `bertcls train` with no flags against SetFit, both on MiniLM.

    pip install setfit
    python -m benchmarks.few_shot --data_dir DATA

SetFit draws 20 pairs of each kind for a row, as in its paper. Its default, all pairs, is about 19 times the work.
"""

import argparse
import tempfile
import time
from pathlib import Path

import pandas as pd

import bertcls
from benchmarks.measuring import RESULTS, Record, machine, print_table
from bertcls.jobs.audit import ENGLISH_ENCODER

ROWS_A_CLASS, SEED = 10, 0


def ours(train: pd.DataFrame, test: pd.DataFrame, folder: str) -> tuple[float, float]:
    results = bertcls.train(train, test_file=test, model_name_or_path=ENGLISH_ENCODER, seed=SEED, output_dir=folder)
    return results["test"]["accuracy"], results["train_seconds"]


def setfit(train: pd.DataFrame, test: pd.DataFrame, folder: str) -> tuple[float, float]:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(ENGLISH_ENCODER)
    arguments = TrainingArguments(folder, num_iterations=20, seed=SEED, save_strategy="no", report_to="none")
    trainer = Trainer(model, arguments, Dataset.from_pandas(train, preserve_index=False))
    started = time.perf_counter()
    trainer.train()
    seconds = time.perf_counter() - started
    return float((test["label"] == list(model.predict(test["text"].tolist()))).mean()), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data_dir", type=Path, required=True)
    folder = parser.parse_args().data_dir / "banking77"
    train, test = (pd.read_csv(folder / name, names=["text", "label"], header=0) for name in ("train.csv", "test.csv"))
    train = train.groupby("label").sample(ROWS_A_CLASS, random_state=SEED)
    record, table = Record(RESULTS / "few_shot.jsonl"), []
    for contender in (ours, setfit):
        if not (found := record.find(run := {"who": contender.__name__})):
            with tempfile.TemporaryDirectory() as scratch:
                accuracy, seconds = contender(train, test, scratch)
            found = record.add(run | {"accuracy": accuracy, "train_seconds": seconds})
        table.append([found["who"], f"{found['accuracy']:.1%}", f"{found['train_seconds']:.0f}"])
    print_table(["Contender", "Test accuracy", "Train s"], table)
    print(machine())


if __name__ == "__main__":
    main()
