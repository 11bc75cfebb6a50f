"""The report's time and size on many test rows.

python -m benchmarks.report --model runs/demo
"""

import argparse
import random
import tempfile
from pathlib import Path

import pandas as pd

import bertcls
from benchmarks.measuring import machine, measure, print_table

WORDS = "parcel refund card late broken login twice price where please account order wrong never again".split()  # noqa: SIM905


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--rows", type=int, default=100_000)
    flags = parser.parse_args()
    chance, names = random.Random(0), bertcls.Classifier(flags.model).task.names
    # Random labels make most rows mistakes, and fill the whole confusion matrix.
    rows = [(" ".join(chance.choices(WORDS, k=chance.randint(2, 8))), chance.choice(names)) for _ in range(flags.rows)]
    with tempfile.TemporaryDirectory() as scratch:
        data, report = Path(scratch, "test.csv"), Path(scratch, "report.html")
        pd.DataFrame(rows, columns=["text", "label"]).to_csv(data, index=False)
        command = ["-m", "bertcls", "evaluate", flags.model, data]
        seconds = [f"{measure(*command, *more)[1]['process_seconds']:.1f}" for more in ([], ["--report", report])]
        print_table(
            ["Rows", "Evaluate s", "With a report", "MB"], [[flags.rows, *seconds, report.stat().st_size / 1e6]]
        )
    print(machine())


if __name__ == "__main__":
    main()
