"""The peak memory of `predict` on 10,000 and 1,000,000 made-up rows, with MiniLM's lower two layers.

python -m benchmarks.memory
"""

import tempfile
from pathlib import Path

from benchmarks.measuring import machine, measure, print_table
from benchmarks.scale import SAMPLE, write_rows
from benchmarks.whole_process import SAVE_SMALL_ENCODER


def main() -> None:
    table = []
    with tempfile.TemporaryDirectory() as scratch:
        encoder, run, data, output = (Path(scratch, name) for name in ("encoder", "run", "in.csv", "out.csv"))
        measure("-c", SAVE_SMALL_ENCODER, encoder)
        measure("-m", "bertcls", "train", SAMPLE, "--model_name_or_path", encoder, "--output_dir", run)
        for rows in (10_000, 1_000_000):
            cost = measure("-m", "bertcls", "predict", run, "--input", write_rows(data, rows, 4), "--output", output)[1]
            table.append([f"{rows:,}", f"{cost['process_seconds']:.1f}", f"{cost['peak_gb']:.2f}"])
    print_table(["Rows", "Seconds", "Peak GB"], table)
    print(machine())


if __name__ == "__main__":
    main()
