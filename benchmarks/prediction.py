"""`bertcls predict` on a file against plain ONNX Runtime int8, as whole processes, and both against fp32.

    python -m benchmarks.prediction MODEL FILE [--rounds 3] [--reference PLAIN.csv]

FILE is a CSV file with the model's text columns. `--reference` keeps the slow output of `predict --plain`.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.measuring import machine, measure, print_table, ratios
from bertcls import Classifier
from bertcls.data.pairs import parts
from bertcls.exporting.checking import from_data
from bertcls.tasks.base import Task


def answers_in(file: Path, task: Task) -> np.ndarray:
    return task.from_cells(pd.read_csv(file, dtype=str, keep_default_na=False)["prediction"].tolist())


def agreement(answers: np.ndarray, reference: np.ndarray, task: Task) -> str:
    if task.has_classes:
        return f"{np.mean(answers == reference):.2%}"
    return f"off by {np.abs(answers - reference).mean() / task.config['target_scale']:.2%} of the spread"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--reference", type=Path)
    flags = parser.parse_args()
    classifier = Classifier(flags.model)
    task, texts = classifier.task, from_data(flags.file, classifier.columns, 10**9).texts
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source, output, reference = folder / "in.csv", folder / "out.csv", flags.reference or folder / "plain.csv"
        names = ["text", "text_pair"] if classifier.columns.pair else ["text"]
        pd.DataFrame(map(parts, texts), columns=names).to_csv(source, index=False)
        columns = [f"--{name}_column={name}" for name in names]
        ours = ("-m", "bertcls", "predict", flags.model, "--input", source, *columns)
        if not reference.exists():
            measure(*ours, "--output", reference, "--plain")
        baseline = flags.model, folder, source
        measure("-m", "benchmarks.onnx_baseline", "prepare", *baseline)
        commands = (*ours, "--output", output), ("-m", "benchmarks.onnx_baseline", "predict", *baseline)
        rounds = [[measure(*command)[1] for command in commands] for _ in range(flags.rounds)]
        wanted, found = (
            answers_in(reference, task),
            (answers_in(output, task), task.decide(np.load(folder / "logits.npy"))),
        )

    seconds = [[each[who]["process_seconds"] for each in rounds] for who in (0, 1)]
    row = [
        f"{len(texts):,}",
        ratios(seconds[1], seconds[0]),
        " / ".join(f"{len(texts) / median(own):.1f}" for own in seconds),
        " / ".join(f"{max(each[who]['peak_gb'] for each in rounds):.2f}" for who in (0, 1)),
        " / ".join(agreement(own, wanted, task) for own in found),
    ]
    print_table(["Rows", "Speed", "Texts a second", "Peak GB", "Agreement with fp32"], [row])
    print("Pairs read bertcls / ONNX Runtime int8.", machine())


if __name__ == "__main__":
    main()
