"""Timing a process, and printing a table with the machine that it was measured on."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

RESULTS = Path(__file__).parent / "results"
DESCRIBE_MACHINE = """
import json, torch, transformers
from bertcls.training import hardware
versions = {"torch": torch.__version__, "transformers": transformers.__version__}
print(json.dumps(hardware.describe(hardware.device_type()) | versions))
"""


class Record:
    """The finished runs of a long benchmark, one a line."""

    def __init__(self, file: Path) -> None:
        self.file = file

    def matching(self, run: dict[str, Any]) -> list[dict[str, Any]]:
        lines = self.file.read_text(encoding="utf-8").splitlines() if self.file.exists() else []
        return [entry for entry in map(json.loads, lines) if run.items() <= entry.items()]

    def find(self, run: dict[str, Any]) -> dict[str, Any] | None:
        return next(iter(self.matching(run)), None)

    def add(self, entry: dict[str, Any]) -> dict[str, Any]:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with self.file.open("a", encoding="utf-8") as file:
            print(json.dumps(entry), file=file)
        return entry


def measure(*command: object, **environment: str) -> tuple[str, dict[str, float]]:
    """Runs Python with these arguments. Returns its output, and its time and peak memory with start-up.

    Keep the caller small: on Linux, a child's peak is at least its parent's size.
    """
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        arguments = [sys.executable, *map(str, command)]
        process = subprocess.Popen(arguments, stdout=output, stderr=errors, env=os.environ | environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(errors.read())
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return output.read(), {"process_seconds": seconds, "peak_gb": peak_bytes / 1e9}


def ratios(reference: Sequence[float], own: Sequence[float]) -> str:
    """The median of the rounds' ratios, and their range."""
    each = [theirs / ours for theirs, ours in zip(reference, own, strict=True)]
    return f"{median(each):.2f}" + (f" ({min(each):.2f} to {max(each):.2f})" if len(each) > 1 else "")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()


def machine() -> str:
    facts = json.loads(measure("-c", DESCRIBE_MACHINE)[0])
    return "; ".join(f"{name}: {value}" for name, value in facts.items())
