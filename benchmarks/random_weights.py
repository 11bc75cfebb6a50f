"""Training time beside best stock's, with no network, no data, and neither `datasets` nor `evaluate`.

    python -m benchmarks.random_weights --steps 150

The model has BERT-base's size and random weights. The rows are random tokens, about as long as AG News.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.cases import BASE
from benchmarks.measuring import machine, measure, print_table, ratios


def train_seconds(who: str, steps: int, folder: Path) -> float:
    import numpy as np
    from transformers import BertConfig, BertForSequenceClassification, BertModel, BertTokenizer

    from benchmarks.stock import BEST_FLAGS, time_trainer
    from bertcls import Settings
    from bertcls.checkpoints import Checkpoints
    from bertcls.engine.rows import Rows
    from bertcls.model import BertclsConfig, BertclsModel
    from bertcls.training.fitting import fit

    random, config = np.random.default_rng(0), BertConfig(num_labels=4)
    lengths = random.normal(52, 11, steps * BASE.batch_size).clip(15, BASE.max_length).astype(int)
    ids, labels = random.integers(1000, config.vocab_size, lengths.sum()), random.integers(4, size=len(lengths))
    rows = Rows({"input_ids": ids}, lengths, pad_token_id=0, labels=labels)
    if who == "best_stock":
        texts = np.split(ids, rows.starts[1:])
        listed = [{"input_ids": text.tolist(), "labels": int(label)} for text, label in zip(texts, labels, strict=True)]
        stock = BertForSequenceClassification(config)
        return time_trainer(stock, BertTokenizer(), listed, folder, **BASE.schedule, **BEST_FLAGS)

    model = BertclsModel(BertclsConfig(config.to_dict(), num_labels=4), BertModel(config))
    settings = Settings(output_dir=folder, freeze_layers=0, training=BASE.schedule)
    return fit(model, rows, replace(rows, lengths=lengths[:0]), settings, Checkpoints(folder, {}))["train_seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--steps", type=int, default=150)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--who", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.who:
        with tempfile.TemporaryDirectory() as folder:
            print(f"\n{train_seconds(options.who, options.steps, Path(folder))}")
        return

    def timed(who: str) -> float:
        return float(measure("-m", "benchmarks.random_weights", "--steps", options.steps, "--who", who)[0].split()[-1])

    rounds = [(timed("best_stock"), timed("bertcls")) for _ in range(options.rounds)]
    stock, ours = zip(*rounds, strict=True)
    row = [f"{median(stock):.1f}", f"{median(ours):.1f}", ratios(stock, ours)]
    print_table(["Best stock s", "bertcls s", "Speed over best stock"], [row])
    print(machine())


if __name__ == "__main__":
    main()
