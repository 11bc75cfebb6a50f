"""`bertcls train` with no flags against the stock Trainer with no flags, on MiniLM.

    python -m benchmarks.defaults --data_dir DATA [--rows 500] [--sets sst2 mrpc]

Each finished run goes into `results/defaults.jsonl` and is not repeated. Delete a line to run it again.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments, set_seed

import bertcls
from benchmarks.data_sets import FOLDERS, data_settings
from benchmarks.measuring import RESULTS, Record, machine, print_table
from bertcls.data.corpus import Corpus, prepare
from bertcls.data.examples import Split
from bertcls.data.pairs import parts
from bertcls.jobs.audit import ENGLISH_ENCODER, OTHER_ENCODER
from bertcls.log import quiet_libraries

SEEDS = {500: (0, 1, 2), 5_000: (0,)}
TEST_ROWS = 1_000


def rows_of(name: str, data_dir: Path, rows: int, seed: int) -> Corpus:
    """Any validation file keeps all sampled rows in training. Neither side gets it, so its overlap is harmless."""
    settings = data_settings(name, data_dir)
    sizes = {"max_train_samples": rows, "max_test_samples": TEST_ROWS}
    return prepare(settings.override(validation_file=settings.data_dir, seed=seed, **sizes))


def ours(corpus: Corpus, encoder: str, seed: int, folder: str) -> dict[str, float]:
    """It holds its validation rows out of the same rows that stock trains on."""
    columns = corpus.columns
    results = bertcls.train(
        corpus.train.rows.to_pandas(),
        test_file=corpus.test.rows.to_pandas(),
        text_column=columns.text,
        text_pair_column=columns.pair,
        label_column=columns.label,
        task=corpus.task.name,
        model_name_or_path=encoder,
        seed=seed,
        output_dir=folder,
    )
    return {key: results["test"][key] for key in corpus.task.metrics}


@quiet_libraries()
def stock(corpus: Corpus, encoder: str, seed: int, folder: str) -> dict[str, float]:
    """Texts are cut at the encoder's limit, and a tag is given from a probability of 0.5."""
    task, tokenizer = corpus.task, AutoTokenizer.from_pretrained(encoder)

    def examples(split: Split) -> list[dict[str, Any]]:
        encoded = tokenizer(list(map(parts, split.texts)), truncation=True)
        labels = split.labels if split.labels.dtype == np.int64 else split.labels.astype(np.float32)
        return [
            {name: values[row] for name, values in encoded.items()} | {"labels": label}
            for row, label in enumerate(labels.tolist())
        ]

    set_seed(seed)
    model = AutoModelForSequenceClassification.from_pretrained(
        encoder, num_labels=len(task.names), problem_type=task.problem_type
    )
    arguments = TrainingArguments(folder, seed=seed, disable_tqdm=True)
    trainer = Trainer(model, arguments, train_dataset=examples(corpus.train), processing_class=tokenizer)
    trainer.train()
    test = examples(corpus.test)
    order = np.argsort([len(row["input_ids"]) for row in test])  # Less padding, the same answers.
    logits = trainer.predict([test[row] for row in order]).predictions
    return task.measure(task.decide(logits.reshape(len(test), -1)), corpus.test.labels[order])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data_dir", type=Path, required=True)
    parser.add_argument("--rows", type=int, nargs="+", choices=SEEDS, default=list(SEEDS))
    parser.add_argument("--sets", nargs="+", choices=FOLDERS, default=list(FOLDERS))
    flags = parser.parse_args()
    record, table = Record(RESULTS / "defaults.jsonl"), []
    for rows, name in product(flags.rows, flags.sets):
        scores: dict[str, list[float]] = {"ours": [], "stock": []}
        for seed, contender in product(SEEDS[rows], (ours, stock)):
            run = {"data": name, "rows": rows, "seed": seed, "who": contender.__name__}
            if not (found := record.find(run)):
                corpus = rows_of(name, flags.data_dir, rows, seed)
                with tempfile.TemporaryDirectory() as folder:
                    encoder = ENGLISH_ENCODER if corpus.language == "en" else OTHER_ENCODER
                    found = record.add(run | {"test": contender(corpus, encoder, seed, folder)})
            metric, score = next(iter(found["test"].items()))
            scores[contender.__name__].append(100 * score)
        shown = (f"{mean(own):.1f}" + (f" ± {stdev(own):.1f}" if own[1:] else "") for own in scores.values())
        table.append([name, f"{rows:,}", metric, *shown])
    print_table(["Data", "Rows", "Metric", "bertcls", "Stock"], table)
    print(machine())


if __name__ == "__main__":
    main()
