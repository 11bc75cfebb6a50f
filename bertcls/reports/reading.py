"""A run's scores in plain words."""

from typing import Any

BASELINES = {"majority": "Majority class", "tfidf": "TF-IDF and a linear model"}


def verdict(results: dict[str, Any]) -> str | None:
    """A sentence for when the model is no better than a baseline that takes seconds to train."""
    unbeaten = [
        {"majority": "always guessing the majority class", "tfidf": "TF-IDF with a linear model"}[name]
        for name, scores in results["baselines"].items()
        if scores["accuracy"] >= results["test"]["accuracy"]
    ]
    return f"This model did not beat {' or '.join(unbeaten)} in test accuracy." if unbeaten else None


def comparison(results: dict[str, Any]) -> list[tuple[str, str, str]]:
    """Name, accuracy and macro-F1 of the model and of what it should be compared with."""
    named = {
        "This model": results["test"],
        "This model, on texts not seen in training": results["test_unseen"],
        **{BASELINES[name]: scores for name, scores in results["baselines"].items()},
    }
    return [(name, f"{each['accuracy']:.1%}", f"{each['macro_f1']:.1%}") for name, each in named.items() if each]


def scored_rows(results: dict[str, Any]) -> int:
    return results["rows"]["test"] - results["data"]["test_unlabelled"]
