"""The report on classes: the confusion matrix, and which class is taken for which."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.special import softmax

from bertcls.reports import charts
from bertcls.reports.findings import Findings
from bertcls.reports.page import Block, Chart, Section, Table
from bertcls.reports.uncertainty import wilson
from bertcls.reports.views.base import RARE, View, class_table
from bertcls.tasks.base import Task
from bertcls.wording import counted, shorten

MOST_CLASSES_DRAWN = 80
PAIRS_LISTED = 10
NEAR_TIE = 0.6
"""The right label's probability over the prediction's."""
SURE = 0.9


class ClassesView(View):
    all_groups = "All class pairs"

    def section(self, found: Findings) -> Section:
        per_class, names = found.results["test"]["per_class"], found.names
        many = len(per_class) > charts.MOST_CLASSES_IN_FULL
        drawn = _most_confused(found) if many else np.union1d(found.labels, found.answers)
        counts = _matrix(list(zip(found.labels, found.answers, strict=True)), len(names), drawn).toarray()
        svg = charts.confusion(counts, [names[index] for index in drawn])
        blocks: list[Block] = [[Chart("confusion", "The confusion matrix", svg, wide=many)]]
        if many:
            which = f" These are the {len(drawn)} classes with the most errors." if len(drawn) < len(per_class) else ""
            blocks.append(f"Classes that are confused stand close together, and the numbers count errors.{which}")
            pairs = [
                [shorten(names[label]), shorten(names[answer]), f"{rows:,}"]
                for (label, answer), rows in _confusions(found).most_common(PAIRS_LISTED)
            ]
            blocks += [Table(["Label", "Most often taken for", "Rows"], pairs, text_columns=2)] if pairs else []
        return Section("Confusion and classes", [*blocks, *class_table(per_class, "Class", weakest_first=many)])

    def observations(self, found: Findings) -> Iterator[str]:
        for (label, answer), rows in _confusions(found).most_common(1):
            if rows > 1:
                yield (
                    f"Its most common mistake is to take “{shorten(found.names[label])}” for "
                    f"“{shorten(found.names[answer])}”: {rows:,} of its {found.errors:,} errors."
                )

    def remedies(self, found: Findings) -> Iterator[str]:
        weak = {
            name: own["recall"]
            for name, own in found.results["test"]["per_class"].items()
            if own["rows"] > 4 and wilson(own["recall"], own["rows"])[1] < found.right.mean() - 0.05
        }
        if weak:
            name = min(weak, key=weak.__getitem__)
            yield f"It finds only {weak[name]:.0%} of the class “{shorten(name)}”. Add training rows of it."
        sure = np.count_nonzero(~found.right & (found.confidence >= SURE) & ~found.task.beyond_the_model(found.labels))
        if conflicts := found.results["data"]["conflicting_labels"]:
            yield f"The data has {counted(conflicts, 'text')} with more than one label. Check it with bertcls audit."
        elif sure >= max(3, 0.15 * found.errors):
            yield f"It is at least {SURE:.0%} sure of {sure:,} of its errors. Check the labels with bertcls audit."

    def group(self, task: Task, label: Any, answer: Any, names: Sequence[str]) -> str:
        return f"{shorten(names[label])} → {shorten(names[answer])}"

    def causes(self, task: Task, label: Any, logits: np.ndarray, training: np.ndarray | None) -> Iterator[str]:
        if label >= len(logits):
            yield "The model has no such class."
            return
        if training is not None and (rows := np.count_nonzero(training == label)) < RARE:
            yield f"Only {rows} of the training rows have this label."
        probabilities = softmax(logits)
        if probabilities[label] >= NEAR_TIE * probabilities.max():
            yield f"A near tie: the right label had {probabilities[label]:.0%}."


def _confusions(found: Findings) -> Counter[tuple[int, int]]:
    return Counter(zip(found.labels[~found.right].tolist(), found.answers[~found.right].tolist(), strict=True))


def _matrix(pairs: Sequence[tuple[int, int]], size: int, kept: np.ndarray) -> Any:
    places = np.array(pairs, int).reshape(-1, 2).T
    return coo_matrix((np.ones(len(pairs), int), places), (size, size)).tocsr()[kept][:, kept]


def _most_confused(found: Findings) -> np.ndarray:
    """In an order that brings the commonest confusions near the diagonal."""
    errors = Counter(np.concatenate([found.labels[~found.right], found.answers[~found.right]]).tolist())
    present = np.union1d(found.labels, found.answers)
    chosen = np.sort(sorted(present, key=lambda index: -errors[index])[:MOST_CLASSES_DRAWN])
    strong = [pair for pair, _ in _confusions(found).most_common(len(chosen))]
    return chosen[reverse_cuthill_mckee(_matrix(strong, len(found.names), chosen))]
