"""The sections of a report on one model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bertcls.data.table import cell_text
from bertcls.reports import charts, uncertainty
from bertcls.reports.card import shown_settings
from bertcls.reports.findings import Findings
from bertcls.reports.page import Block, Cases, Chart, Code, Page, Section, Table
from bertcls.reports.reading import baseline_title, capital
from bertcls.reports.summary import advice, summary
from bertcls.reports.views import view_of
from bertcls.schedule import rows_a_step
from bertcls.wording import counted

LENGTH_RANGES = 5
FAULTS = {
    "repeated_texts": "Rows that repeat an earlier text",
    "conflicting_labels": "Texts with more than one label",
    "test_seen_in_training": "Test rows whose text is also in training",
    "blank_texts": "Rows skipped for a blank text",
    "blank_labels": "Rows skipped for a blank label",
    "nested_left_out": "Rows left out as part of a held-out text",
    "missing_numbers": "Missing numbers",
    "validation_blank_texts": "Validation rows skipped for a blank text",
    "validation_blank_labels": "Validation rows skipped for a blank label",
    "validation_unknown_labels": "Validation rows of classes that training lacks",
    "test_blank_texts": "Test rows skipped for a blank text",
    "test_unlabelled": "Test rows without a label",
    "test_unknown_labels": "Test rows of classes that training lacks",
}
FAULTS_ALWAYS_SHOWN = ("repeated_texts", "conflicting_labels", "test_seen_in_training")


def model_page(found: Findings, job: str, title: str, subtitle: str) -> Page:
    sections, figures = [_learning(found), _faults(found.results), _settings(found.results)], []
    if len(found.labels):
        sections[:0] = [_scores(found), view_of(found.task).section(found), _mistakes(found), _trust(found)]
        metrics, calibration = found.task.metrics.items(), found.results["calibration"]
        baseline = "tfidf" if "tfidf" in found.baselines else "majority"
        figures = [
            *((metric.show(found.results["test"][key]), metric.title) for key, metric in metrics),
            (found.metric.show(found.baseline_score(baseline)), baseline_title(found.task, baseline)),
            *([(f"{calibration['after']['error']:.1%}", "calibration error")] if calibration else []),
        ]
    return Page(
        job, title, subtitle, summary(found), advice(found), figures, [each for each in sections if each.blocks]
    )


def _scores(found: Findings) -> Section:
    metrics = found.task.metrics.values()

    def row(name: str, answers: np.ndarray, labels: np.ndarray) -> list[str]:
        shown = (map(metric.show, uncertainty.interval(metric, answers, labels)) for metric in metrics)
        return [name, *(f"{score} ({low.rstrip('%')} to {high.rstrip('%')})" for score, low, high in shown)]

    rows = [row("This model", found.answers, found.labels)]
    if found.results.get("test_unseen"):
        unseen = found.unseen
        rows.append(row("This model, on texts not seen in training", found.answers[unseen], found.labels[unseen]))
    rows += [
        row(baseline_title(found.task, name), own, found.labels) for name, own in reversed(found.baselines.items())
    ]
    table = Table([counted(len(found.labels), "test row"), *(capital(metric.title) for metric in metrics)], rows)
    macro = " Macro-F1 counts every label the same, however rare." if "macro_f1" in found.task.metrics else ""
    return Section("Scores", [table, f"In brackets are 95% intervals.{macro}"])


def _mistakes(found: Findings) -> Section:
    view, shown = view_of(found.task), len(found.mistakes)
    if not found.errors:
        return Section("Mistakes", [f"There are no {view.wrong_rows(found.task)}."])
    which = "These are all" if shown == found.errors else f"This is a varied choice of {shown} of the {found.errors:,}"
    unchecked = "" if "tfidf" in found.baselines else " Training rows were not at hand, so none is named as a cause."
    cases = Cases(found.mistakes, view.all_groups, coloured=True)
    return Section("Mistakes", [f"{which} {view.wrong_rows(found.task)}.{unchecked}", cases])


def _trust(found: Findings) -> Section:
    figures = [_by_length(found)]
    if not (calibration := found.results["calibration"]):
        return Section("Text length", [figures])
    before, after = calibration["before"], calibration["after"]
    lines = {"Before calibration": before["bins"], "After": after["bins"]}
    effect = (
        f"A temperature of {calibration['temperature']:.2f}, fitted on validation rows, took it from "
        f"{before['error']:.1%} to {after['error']:.1%}."
    )
    if calibration["temperature"] == 1:
        lines, effect = {"This model": after["bins"]}, f"It is {after['error']:.1%}, with no temperature fitted."
    figures.append(Chart("calibration", "The share right, by confidence", charts.calibration(lines)))
    gap = (
        "The calibration error is the mean gap between confidence and the share right, which agree on the dotted line."
    )
    return Section("Text length and calibration", [figures, f"{gap} {effect}"])


def _by_length(found: Findings) -> Chart:
    whole = found.lengths[~found.cut]
    shares = np.linspace(0, 1, LENGTH_RANGES + 1)[1:]
    tops = np.unique(np.quantile(whole, shares, method="lower")) if len(whole) else whole
    ranges = np.where(found.cut, len(tops), np.searchsorted(tops, found.lengths))
    scores = {}
    for at in np.unique(ranges):
        lengths = found.lengths[ranges == at]
        span = "–".join(map(str, dict.fromkeys([lengths.min(), lengths.max()])))
        scores["cut" if at == len(tops) else span] = found.score(ranges == at)
    title, figures = f"{capital(found.metric.title)} by text length", np.array(list(scores.values()))
    told = ", ".join(f"{name}: {found.metric.show(own[0])}" for name, own in scores.items())
    svg = charts.by_length(title, list(scores), figures[:, 0].tolist(), figures[:, 1:].tolist(), found.metric.is_share)
    return Chart("length", f"{title} in tokens. {told}", svg)


def series(history: list[dict[str, Any]], key: str) -> charts.Points:
    entries = [entry for entry in history if key in entry and "step" in entry]
    return [entry["step"] for entry in entries], [entry[key] for entry in entries]


def _learning(found: Findings) -> Section:
    results, metric, key = found.results, found.metric, next(iter(found.task.metrics))
    history = results.get("history", [])
    blocks: list[Block] = []
    losses = {"Training": series(history, "loss"), "Validation": series(history, "eval_loss")}
    told = []
    if losses := {name: points for name, points in losses.items() if points[0]}:
        figures = [Chart("loss", "Loss by step", charts.curves("Loss", losses))]
        if len((scores := series(history, f"eval_{key}"))[0]) > 1:
            title = f"Validation {metric.title}"
            figures.append(Chart("validation", f"{title} by step", charts.curves(title, {"": scores}, metric.is_share)))
        blocks.append(figures)
        told.append(f"The model has the weights of step {results['best_step']:,} of {results['steps']:,}.")
        told += [f"Training stopped early: {results['stopped_early']}."] if results["stopped_early"] else []
    elif results["settings"].get("freeze_encoder"):
        told.append("There are no learning curves: the encoder was frozen, and the head fitted to convergence.")
    if validation := results.get("validation"):
        rows = counted(results["rows"]["validation"], "validation row")
        told.append(f"Its {metric.title} on {rows} is {metric.show(validation[key])}.")
    return Section("Learning curves", [*blocks, " ".join(told)] if told else [])


def _faults(results: Mapping[str, Any]) -> Section:
    data, limit = results["data"], results["settings"]["max_length"]
    rows = [
        [title, f"{data[key]:,}"]
        for key, title in FAULTS.items()
        if data.get(key) or (key in data and key in FAULTS_ALWAYS_SHOWN)
    ]
    names = {"train": "Training", "validation": "Validation", "test": "Test"}
    rows += [
        [f"{names[split]} texts cut at {limit} tokens", f"{count:,} of {results['rows'][split]:,}"]
        for split, count in data["cut"].items()
    ]
    return Section("Faults in the data", [Table(["Fault", "Count"], rows)])


def _settings(results: Mapping[str, Any]) -> Section:
    settings = results["settings"]
    facts = {"model_name_or_path": settings["model_name_or_path"]} | shown_settings(settings)
    if "per_device_train_batch_size" in facts:
        facts["batch_size in all"] = rows_a_step(settings, results["hardware"]["processes"])
    if "hardware" in results:
        hardware = results["hardware"]
        facts |= {
            "Training time": f"{results['train_seconds']:,.0f} s",
            "Hardware": f"{hardware['name']}, {counted(hardware['threads'], 'thread')}, {results['path']['precision']}",
            "Versions": ", ".join(f"{name} {version}" for name, version in results["versions"].items()),
        }
    rows = [[name, cell_text(value)] for name, value in facts.items()]
    return Section(
        "Settings", [Table(["Setting", "Value"], rows, text_columns=2), "To repeat this:", Code(results["command"])]
    )
