"""Training time beside the stock Trainer's: every table of docs/speed.md on training.

    python -m benchmarks.training --data_dir DATA

Contenders take turns, each in its own process, with a new seed each round. Finished runs are kept in
`--log` and not repeated on the same kind of machine, so delete that file when the code has changed.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from itertools import product
from pathlib import Path
from statistics import mean, median
from typing import Any

from benchmarks import whole_process
from benchmarks.cases import AVX2_ALONE, CASES, TABLES
from benchmarks.measuring import Record, machine, measure, print_table, ratios

HEADER = ["Case", "Contender", "Rounds", "Train s", "Speed over the first", "Process s", "Peak GB", "Test accuracy"]
Run = dict[str, Any]


def run(name: str, who: str, seed: int, data_dir: Path, scorer: Executor) -> Run:
    if name in whole_process.CASES:
        return whole_process.run(name, who, seed)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as empty:
        special = {"bertcls_avx2": AVX2_ALONE, "bertcls_first_run": {"NUMBA_CACHE_DIR": empty}}
        environment = special.get(who, CASES[name].environment)
        output, cost = measure("-m", "benchmarks.contenders", who, name, seed, data_dir, folder, **environment)
        accuracy = scorer.submit(_score, name, seed, data_dir, Path(folder)).result()
    return cost | json.loads(output.splitlines()[-1]) | {"accuracy": accuracy}


def _score(name: str, seed: int, data_dir: Path, folder: Path) -> float:
    from benchmarks.contenders import rows_of, score  # In a process of its own, so that this one stays small.

    return score(rows_of(CASES[name], data_dir, seed), folder)


def contenders(name: str) -> tuple[str, ...]:
    return CASES[name].contenders if name in CASES else whole_process.CONTENDERS


def table_rows(records: list[Run], name: str) -> Iterator[list[object]]:
    """Times are medians, memory is the highest, and accuracy is the mean."""
    timed = "train_seconds" if name in CASES else "process_seconds"
    runs = {who: [each for each in records if (each["case"], each["who"]) == (name, who)] for who in contenders(name)}
    rounds = min(map(len, runs.values()))
    first = [each[timed] for each in runs[contenders(name)[0]][:rounds]]
    for who in runs if rounds else ():
        own = runs[who][:rounds]
        yield [
            name,
            who,
            rounds,
            f"{median(each['train_seconds'] for each in own):.1f}",
            "" if who == contenders(name)[0] else ratios(first, [each[timed] for each in own]),
            f"{median(each['process_seconds'] for each in own):.1f}",
            f"{max(each['peak_gb'] for each in own):.2f}",
            f"{mean(each['accuracy'] for each in own):.2%}",
        ]


def main() -> None:
    names = [*CASES, *whole_process.CASES]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data_dir", type=Path, required=True, help="holds ag_news, chnsenticorp, ...")
    parser.add_argument("--cases", nargs="*", choices=names, default=names, help="with none, only prints the log")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--log", type=Path, default=Path("runs/benchmark.jsonl"))
    options = parser.parse_args()

    record, here = Record(options.log), machine()
    with ProcessPoolExecutor(1) as scorer:
        for seed, name in product(range(options.rounds), options.cases):
            for who in contenders(name):
                key = {"case": name, "who": who, "seed": seed, "machine": here}
                if not record.find(key):
                    record.add(key | run(name, who, seed, options.data_dir, scorer))

    records = record.matching({"machine": here})
    tables: dict[str, Any] = TABLES | {"Whole processes": whole_process.CASES}
    for title, cases in tables.items():
        if rows := [row for name in cases for row in table_rows(records, name)]:
            print(f"### {title}\n")
            print_table(HEADER, rows)
    print(here)


if __name__ == "__main__":
    main()
