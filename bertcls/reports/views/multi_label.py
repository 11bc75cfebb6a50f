"""The report on tags: each one's scores, and which are missed or added."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
from scipy.special import expit

from bertcls.reports import charts
from bertcls.reports.findings import Findings
from bertcls.reports.page import Block, Chart, Section
from bertcls.reports.views.base import RARE, View, class_table
from bertcls.tasks.base import Task
from bertcls.tasks.multi_label import MultiLabel
from bertcls.wording import shorten

MOST_TAGS_DRAWN = 60
NEAR_TIE = 0.1
"""Between a tag's probability and its threshold."""


class TagsView(View):
    all_groups = "All kinds of mistake"

    def section(self, found: Findings) -> Section:
        missed, added = found.labels & ~found.answers, found.answers & ~found.labels
        drawn = np.sort(np.argsort(-(missed | added).sum(axis=0), kind="stable")[:MOST_TAGS_DRAWN])
        counts = missed[:, drawn].T.astype(np.float32) @ added[:, drawn]
        counts += np.diag((found.labels & found.answers)[:, drawn].sum(axis=0))
        svg = charts.confusion(counts.astype(int), [found.names[tag] for tag in drawn])
        blocks: list[Block] = [
            [Chart("confusion", "Which tag is given in place of which", svg, len(drawn) > charts.MOST_CLASSES_IN_FULL)],
            "Off the diagonal are the rows in which one tag was missed and another added.",
        ]
        return Section("Confusion and tags", [*blocks, *class_table(found.results["test"]["per_class"], "Tag", True)])

    def observations(self, found: Findings) -> Iterator[str]:
        yield (
            f"It gets all tags right on {found.right.mean():.1%} of the rows, and gives a row "
            f"{found.answers.sum(axis=1).mean():.2f} tags on average, against {found.labels.sum(axis=1).mean():.2f}."
        )

    def remedies(self, found: Findings) -> Iterator[str]:
        test = found.results["test"]
        weak = {name: own["f1"] for name, own in test["per_class"].items() if own["rows"] > 4}
        if weak and weak[name := min(weak, key=weak.__getitem__)] < test["macro_f1"] - 0.1:
            yield f"The tag “{shorten(name)}” has an F1 of only {weak[name]:.0%}. Add training rows of it."

    def group(self, task: Task, label: Any, answer: Any, names: Sequence[str]) -> str:
        kinds = {"missed": label & ~answer, "added": answer & ~label}
        return ", ".join(f"{kind} {shorten(names[tags.argmax()])}" for kind, tags in kinds.items() if tags.any())

    def causes(self, task: Task, label: Any, logits: np.ndarray, training: np.ndarray | None) -> Iterator[str]:
        if label[len(logits) :].any():
            yield "The model lacks one of these tags."
        probabilities, thresholds = expit(logits), cast(MultiLabel, task).thresholds
        for tag in np.flatnonzero(task.decide(logits) != label[: len(logits)])[:3]:
            name = shorten(task.names[tag])
            if label[tag] and training is not None and (rows := np.count_nonzero(training[:, tag])) < RARE:
                yield f"Only {rows} of the training rows have “{name}”."
            if abs(probabilities[tag] - thresholds[tag]) <= NEAR_TIE:
                yield f"A near tie: “{name}” had {probabilities[tag]:.0%}, and is given from {thresholds[tag]:.0%}."
