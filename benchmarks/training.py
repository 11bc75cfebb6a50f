"""Training time beside the stock Trainer's, on the same rows and steps.

    python -m benchmarks.training --data_dir DATA --cases agnews chnsenticorp

Contenders take turns, each in its own process, with a new seed each round. Finished runs are kept in
`--log` and not repeated, so delete that file to measure anew.
"""

import argparse
import json
import tempfile
from itertools import product
from pathlib import Path
from statistics import mean, median
from typing import Any

from benchmarks.cases import CASES
from benchmarks.measuring import measure, print_table

REFERENCE = "best_stock"
OTHERS = ("bertcls", "bertcls_no_int8", "best_stock_compiled", "stock_defaults", "tutorial")
Runs = dict[tuple[str, str, int], dict[str, Any]]


def run(case: str, who: str, seed: int, data_dir: Path) -> dict[str, Any]:
    record: dict[str, Any] = {"case": case, "who": who, "seed": seed}
    with tempfile.TemporaryDirectory() as folder:
        for job in (who, "score"):
            output, cost = measure("-m", "benchmarks.contenders", job, case, seed, data_dir, folder)
            record = cost | record | json.loads(output.splitlines()[-1])
    return record


def summary(runs: Runs, case: str, who: str, seeds: range) -> list[str]:
    own = [runs[case, who, seed] for seed in seeds]
    ratios = [runs[case, REFERENCE, each["seed"]]["train_seconds"] / each["train_seconds"] for each in own]
    return [
        case,
        who,
        f"{median(each['train_seconds'] for each in own):.1f}",
        f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        f"{median(each['process_seconds'] for each in own):.0f}",
        f"{max(each['peak_gb'] for each in own):.2f}",
        f"{mean(each['accuracy'] for each in own):.2%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data_dir", type=Path, required=True, help="holds ag_news, chnsenticorp, ...")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--contenders", nargs="+", choices=OTHERS, default=["bertcls"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--log", type=Path, default=Path("runs/benchmark.jsonl"))
    options = parser.parse_args()

    options.log.parent.mkdir(parents=True, exist_ok=True)
    options.log.touch()
    records = map(json.loads, options.log.read_text().splitlines())
    runs: Runs = {(each["case"], each["who"], each["seed"]): each for each in records}
    contenders, seeds = [REFERENCE, *options.contenders], range(options.rounds)
    for case, seed, who in product(options.cases, seeds, contenders):
        if (case, who, seed) not in runs:
            runs[case, who, seed] = run(case, who, seed, options.data_dir)
            with options.log.open("a") as log:
                print(json.dumps(runs[case, who, seed]), file=log)

    header = ["Case", "Contender", "Train s", "Speed over best stock", "Process s", "Peak GB", "Test accuracy"]
    print_table(header, (summary(runs, case, who, seeds) for case, who in product(options.cases, contenders)))


if __name__ == "__main__":
    main()
