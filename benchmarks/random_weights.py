"""Training time beside best stock's, with no network, no data, and neither `datasets` nor `evaluate`.

    python -m benchmarks.random_weights --steps 150

The model has BERT-base's size and random weights. The rows are random tokens, most of them near `--max_length`, as
those of AG News are at 64. On a GPU, bertcls runs with `--cuda_graphs`.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.cases import BASE, Case
from benchmarks.measuring import machine, measure, print_table, ratios

STOCK = ("best_stock", "best_stock_compiled")


def train_seconds(who: str, case: Case, steps: int, folder: Path) -> float:
    import numpy as np
    from transformers import BertConfig, BertForSequenceClassification, BertModel, BertTokenizer

    from benchmarks.stock import BEST_FLAGS, COMPILED, time_trainer
    from bertcls import Settings
    from bertcls.checkpoints import Checkpoints
    from bertcls.engine.rows import Rows
    from bertcls.model import BertclsConfig, BertclsModel
    from bertcls.training.fitting import fit

    random, config = np.random.default_rng(0), BertConfig(num_labels=4)
    lengths = (case.max_length * random.normal(0.81, 0.17, steps * case.batch_size).clip(0.25, 1)).astype(int)
    ids, labels = random.integers(1000, config.vocab_size, lengths.sum()), random.integers(4, size=len(lengths))
    rows = Rows({"input_ids": ids}, lengths, pad_token_id=0, labels=labels)
    if who in STOCK:
        texts = np.split(ids, rows.starts[1:])
        listed = [{"input_ids": text.tolist(), "labels": int(label)} for text, label in zip(texts, labels, strict=True)]
        stock = BertForSequenceClassification(config)
        flags = case.schedule | BEST_FLAGS | (COMPILED if who == "best_stock_compiled" else {})
        return time_trainer(stock, BertTokenizer(), listed, folder, **flags)

    model = BertclsModel(BertclsConfig(config.to_dict(), num_labels=4), BertModel(config))
    settings = Settings(output_dir=folder, freeze_layers=0, cuda_graphs=True, training=case.schedule)
    return fit(model, rows, replace(rows, lengths=lengths[:0]), settings, Checkpoints(folder, {}))["train_seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--steps", type=int, default=150)
    parser.add_argument("--batch_size", type=int, default=BASE.batch_size)
    parser.add_argument("--max_length", type=int, default=BASE.max_length)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--against", choices=STOCK, default=STOCK[0])
    parser.add_argument("--who", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.who:
        case = replace(BASE, batch_size=options.batch_size, max_length=options.max_length)
        with tempfile.TemporaryDirectory() as folder:
            print(f"\n{train_seconds(options.who, case, options.steps, Path(folder))}")
        return

    def timed(who: str) -> tuple[float, float]:
        output, cost = measure("-m", "benchmarks.random_weights", *sys.argv[1:], "--who", who)
        return float(output.split()[-1]), cost["process_seconds"]

    rounds = [(*timed(options.against), *timed("bertcls")) for _ in range(options.rounds)]
    stock, stock_process, ours, our_process = zip(*rounds, strict=True)
    medians = (
        f"{median(own):.1f} / {median(theirs):.1f}" for own, theirs in ((ours, stock), (our_process, stock_process))
    )
    print_table(["Against", "Speed", "Train s", "Process s"], [[options.against, ratios(stock, ours), *medians]])
    print(machine())


if __name__ == "__main__":
    main()
