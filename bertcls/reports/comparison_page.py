"""The report of a comparison. The report of its best run follows it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bertcls.data.examples import Split
from bertcls.reports import charts
from bertcls.reports.comparing import NO_DIFFERENCE, Runs
from bertcls.reports.comparison_text import conclusion, tables
from bertcls.reports.page import Block, Case, Cases, Chart, Code, Page, Section
from bertcls.reports.sections import series
from bertcls.tasks.base import Task
from bertcls.wording import counted, shorten

ROWS_SHOWN = 100
CHARACTERS_SHOWN = 600
NARROW = 0.02
METHOD = (
    "Scores are the mean and standard deviation over seeds, on the same rows. Each difference is paired by row and "
    "seed. Its interval covers the chance in both, and allows for the number of differences."
)

Answers = Mapping[str, Sequence[np.ndarray]]


def comparison_page(
    comparison: Mapping[str, Any], runs: Runs, answers: Answers, task: Task, test: Split, detail: Page
) -> Page:
    variants, seeds, rows, key = (comparison[name] for name in ("variants", "seeds", "rows", "metric"))
    metric, scores = task.metrics[key], {name: own["test"][key] for name, own in variants.items()}
    title, values = f"Test {metric.title} by seed", {name: own["values"] for name, own in scores.items()}
    svg = charts.seeds(title, values, comparison["baselines"]["tfidf"][key], metric.is_share)
    figures = [Chart("seeds", title, svg)]
    losses = {name: series(own[0]["history"], "loss") for name, own in runs.items()}
    if all(steps for steps, _ in losses.values()) and len(losses) <= len(charts.COLOURS):
        title = f"Training loss, seed {seeds[0]}"
        figures.append(Chart("losses", title, charts.curves(title, losses)))
    sections = [
        Section("Comparison", [*tables(comparison), METHOD, figures, "To repeat this:", Code(comparison["command"])]),
        *([Section("Where they disagree", _disagreements(answers, task, test))] if len(variants) > 1 else []),
        Section(f"In detail: {detail.title}", [" ".join(detail.summary), "All that follows is of this one run."]),
        *detail.sections,
    ]
    best = sorted(scores.items(), key=lambda item: item[0] != comparison["winner"])[:4]
    return Page(
        "compare",
        Path(comparison["output_dir"]).resolve().name,
        f"{counted(len(variants), 'variant')} × {counted(len(seeds), 'seed')} · "
        f"{rows['train']:,} training rows · {rows['test']:,} test rows",
        conclusion(comparison),
        [*_advice(comparison), *detail.advice[:1]],
        [(metric.show(own["mean"]), f"test {metric.title}: {name}") for name, own in best],
        sections,
    )


def _advice(comparison: Mapping[str, Any]) -> list[str]:
    winner, differences = comparison["winner"], comparison["differences"]
    advice = (
        [f"Take {Path(comparison['variants'][winner]['best_run']).name}, the winner's best run on validation rows."]
        if winner
        else []
    )
    if differences and all(each["verdict"] == NO_DIFFERENCE for each in differences):
        narrow = all(max(each["high"], -each["low"]) <= NARROW for each in differences)
        advice.append(
            "The choice matters little here, so the simplest or fastest will do as well."
            if narrow
            else "The intervals are too wide to tell. Add test rows or seeds."
        )
    return advice


def _disagreements(answers: Answers, task: Task, test: Split) -> list[Block]:
    typical, firmness = zip(*(_typical(task, own) for own in answers.values()), strict=True)
    differing = np.flatnonzero(~np.all([task.right(own, typical[0]) for own in typical], axis=0))
    if not len(differing):
        return ["They give the same answer on every test row."]
    right = {name: task.right(own, test.labels) for name, own in zip(answers, typical, strict=True)}

    def case(row: int) -> Case:
        winners = " and ".join(name for name in answers if right[name][row]) or "none"
        shown = {"Label": test.labels[row]} if test.labelled[row] else {}
        shown |= {name: own[row] for name, own in zip(answers, typical, strict=True)}
        facts = {name: shorten(task.show(own, test.label_names)) for name, own in shown.items()}
        group = f"Right: {winners}" if test.labelled[row] else "Unlabelled"
        return Case(group, facts | {"Test row": f"{row + 1}"}, [(shorten(test.texts[row], CHARACTERS_SHOWN), 0)])

    firmest = differing[np.argsort(-np.sum(firmness, axis=0)[differing], kind="stable")[:ROWS_SHOWN]]
    which = "" if len(firmest) == len(differing) else f" These are the {len(firmest)} on which the seeds agree most."
    return [
        f"They disagree on {len(differing):,} of the {len(test):,} test rows, going by the answer that most seeds "
        f"give.{which}",
        Cases(list(map(case, firmest)), "Whichever is right"),
    ]


def _typical(task: Task, by_seed: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the answer that most seeds agree with, and how many do."""
    agreeing = np.array([np.sum([task.right(own, other) for other in by_seed], axis=0) for own in by_seed])
    return np.array(by_seed)[agreeing.argmax(axis=0), np.arange(agreeing.shape[1])], agreeing.max(axis=0)
