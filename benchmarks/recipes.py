"""Runs the recipes to their end, and prints their scores beside the targets.

    python -m benchmarks.recipes --data_dir DATA [--sets sst2 mrpc]

Each finished run goes into `results/recipes.jsonl` and is not repeated. An unfinished one resumes.
"""

import argparse
from pathlib import Path
from typing import Any

import bertcls
from benchmarks.data_sets import recipe
from benchmarks.measuring import RESULTS, Record, print_table

TARGETS: dict[str, tuple[str, float | None]] = {
    "agnews": ("accuracy", 93.5),
    "chnsenticorp": ("accuracy", 95.0),
    "sst2": ("accuracy", 92.5),
    "banking77": ("accuracy", 93.5),
    "goemotions": ("macro_f1", 51.0),
    "mrpc": ("f1", 88.5),
    "stsb": ("pearson", 89.0),
    "bbc_news": ("accuracy", None),
}


def figures(results: dict[str, Any], metric: str) -> dict[str, Any]:
    test, tfidf = results["test"], results["baselines"]["tfidf"]
    return {
        "encoder": results["settings"]["model_name_or_path"],
        "seed": results["settings"]["seed"],
        "score": (test["per_class"]["paraphrase"] if metric == "f1" else test)[metric],
        "test": {key: test[key] for key in tfidf},
        "tfidf": tfidf,
        **{key: results[key] for key in ("validation", "rows", "train_seconds", "hardware", "versions")},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data_dir", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", choices=TARGETS, default=list(TARGETS))
    flags = parser.parse_args()
    record, table = Record(RESULTS / "recipes.jsonl"), []
    for name in flags.sets:
        metric, target = TARGETS[name]
        if not (found := record.find({"recipe": name})):
            found = record.add({"recipe": name} | figures(bertcls.train(recipe(name, flags.data_dir)), metric))
        score = 100 * found["score"]
        shown = metric if metric in found["tfidf"] else "accuracy"
        tfidf = f"{100 * found['tfidf'][shown]:.1f} {shown}"
        time = "{:.0f} min on {name}, {threads} threads".format(found["train_seconds"] / 60, **found["hardware"])
        outcome = f"{target} ({'met' if score >= target else 'missed'})" if target else "none"
        table.append([name, found["encoder"], f"{score:.2f} {metric}", outcome, found["seed"], time, tfidf])
    print_table(["Recipe", "Encoder", "Score", "Target", "Seed", "Training", "TF-IDF"], table)


if __name__ == "__main__":
    main()
