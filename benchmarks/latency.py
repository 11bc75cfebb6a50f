"""One text: from the command line, and from a loaded model beside `pipeline`.

python -m benchmarks.latency MODEL
"""

import sys
import time
from collections.abc import Callable
from statistics import median

from benchmarks.measuring import machine, measure, print_table, ratios

TEXTS = {
    "short": "Where is my parcel?",
    "long": "Shares of the carmaker fell sharply on Monday after it warned that higher prices for steel, a strike at "
    "two of its plants and weak demand in Europe would cut this year's profit by about a third, its second such "
    "warning since March.",
}
ROUNDS, CALLS = 5, 10


def seconds_a_call(call: Callable[[str], object], text: str) -> float:
    call(text)
    started = time.perf_counter()
    for _ in range(CALLS):
        call(text)
    return (time.perf_counter() - started) / CALLS


def main(model: str) -> None:
    costs = [measure("-m", "bertcls", "predict", model, TEXTS["long"])[1] for _ in range(ROUNDS)]
    seconds = sorted(cost["process_seconds"] for cost in costs)
    print(
        f"Command line: {median(seconds):.2f} s ({seconds[0]:.2f} to {seconds[-1]:.2f}), {costs[0]['peak_gb']:.2f} GB\n"
    )

    from transformers import pipeline

    import bertcls.model

    loaded = bertcls.Classifier(model)
    calls = (lambda text: bertcls.predict(loaded, text), pipeline("text-classification", model, device="cpu"))
    table = []
    for name, text in TEXTS.items():
        ours, stock = zip(*([seconds_a_call(call, text) for call in calls] for _ in range(ROUNDS)), strict=True)
        table.append([name, ratios(stock, ours), f"{1e3 * median(ours):.1f} / {1e3 * median(stock):.1f}"])
    print_table(["Text", "Speed", "ms, bertcls / pipeline"], table)
    print(machine())


if __name__ == "__main__":
    main(sys.argv[1])
