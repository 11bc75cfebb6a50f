"""Time and peak memory of whole commands, on small and large inputs.

    python -m benchmarks.scale --model runs/demo

The rows are made up from the words of the bundled sample.
"""

import argparse
import csv
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import machine, measure, print_table

SAMPLE = Path(__file__).parents[1] / "examples/tickets.csv"
PREPARE = """
import sys
from pathlib import Path
from bertcls import Settings
from bertcls.data.corpus import prepare
from bertcls.training.loading import load_tokenizer
from bertcls.training.tokenizing import Tokenizer
corpus, tokenizer = prepare(Settings(sys.argv[1])), load_tokenizer(Path(sys.argv[2]))
for split in (corpus.train, corpus.validation, corpus.test):
    Tokenizer(tokenizer).cached(split.texts, sys.argv[3])
"""


def write_rows(path: Path, count: int, words_a_text: int) -> Path:
    words: dict[str, list[str]] = {}
    with SAMPLE.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            words.setdefault(row["label"], []).extend(row["text"].split())
    chance = random.Random(0)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        for _ in range(count):
            label = chance.choice(list(words))
            length = chance.randint(words_a_text // 2, 3 * words_a_text // 2)
            writer.writerow([" ".join(chance.choices(words[label], k=length)), label])
    return path


def commands(model: Path, scratch: Path) -> Iterator[tuple[str, int, list[object]]]:
    bertcls: list[object] = ["-m", "bertcls"]
    yield "`--help`", 0, [*bertcls, "--help"]
    for rows in (100_000, 1_000_000):
        yield "`inspect`", rows, [*bertcls, "inspect", write_rows(scratch / "long.csv", rows, 25)]
    for rows in (20_000, 200_000):
        data = write_rows(scratch / "long.csv", rows, 25)
        yield "Read, split and tokenize", rows, ["-c", PREPARE, data, model, scratch]
    yield "`predict TEXT`", 1, [*bertcls, "predict", model, "Where is my parcel?"]
    yield "`tokens`", 1, [*bertcls, "tokens", model, "Where is my parcel?"]
    yield "`explain`", 1, [*bertcls, "explain", model, "Where is my parcel?"]
    for kind in ("onnx", "onnx-int8"):
        yield (
            f"`export --format {kind}`",
            0,
            [*bertcls, "export", model, "--format", kind, "--output_dir", scratch / kind],
        )
    for rows in (200, 10_000):
        data, output = write_rows(scratch / "short.csv", rows, 8), scratch / "out.csv"
        yield "`predict --input`", rows, [*bertcls, "predict", model, "--input", data, "--output", output]
        yield "`evaluate`", rows, [*bertcls, "evaluate", model, data]
        yield "`audit`", rows, [*bertcls, "audit", data, "--output", output]
        frozen = ["--freeze_encoder", "--model_name_or_path", model, "--output_dir", scratch / f"frozen{rows}"]
        yield "`train --freeze_encoder`", rows, [*bertcls, "train", data, *frozen, "--cache_dir", scratch]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", type=Path, required=True, help="the folder of a finished run")
    table = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, rows, command in commands(parser.parse_args().model, Path(scratch)):
            cost = measure(*command)[1]
            table.append([name, f"{rows:,}", f"{cost['process_seconds']:.2f}", f"{cost['peak_gb']:.2f}"])
    print_table(["Command", "Rows", "Seconds", "Peak GB"], table)
    print(machine())


if __name__ == "__main__":
    main()
