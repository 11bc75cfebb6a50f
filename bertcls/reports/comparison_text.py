"""A comparison's figures as tables and sentences, for the terminal and for the page."""

from collections.abc import Mapping
from typing import Any

from bertcls.reports.comparing import NO_DIFFERENCE
from bertcls.reports.page import Table
from bertcls.reports.reading import baseline_title, kind_of


def tables(comparison: Mapping[str, Any]) -> list[Table]:
    """The scores, then the differences, if there are any."""
    task, main = kind_of(comparison), comparison["metric"]
    metrics = task.metrics
    unit, digits, factor = ("Points", 2, 100) if metrics[main].is_share else ("Difference", 4, 1)

    def cell(own: Mapping[str, Any], split: str, key: str) -> str:
        if split not in own:
            return ""
        mean, sd = own[split][key]["mean"], own[split][key]["sd"]
        return metrics[key].show(mean, 2) + ("" if sd is None else f" ± {metrics[key].show(sd, 2).rstrip('%')}")

    columns = [("validation", main), *(("test", key) for key in metrics)]
    scores = [
        [name, *(cell(own, *column) for column in columns), f"{own['train_seconds']['mean']:,.0f} s"]
        for name, own in comparison["variants"].items()
    ]
    scores += [
        [baseline_title(task, name), "", *(metric.show(own[key], 2) for key, metric in metrics.items()), ""]
        for name, own in reversed(comparison["baselines"].items())
    ]
    differences = []
    for each in comparison["differences"]:
        mean, low, high = (f"{factor * each[key]:+.{digits}f}" for key in ("mean", "low", "high"))
        p = "<0.001" if each["p"] < 0.001 else f"{each['p']:.3f}"
        differences.append([f"{each['first']} minus {each['second']}", each["verdict"], mean, f"{low} to {high}", p])
    found = [
        Table(["", *(f"{split.title()} {metrics[key].title}" for split, key in columns), "Time"], scores),
        Table([f"Test {metrics[main].title}", "Verdict", unit, "95% interval", "p"], differences, text_columns=2),
    ]
    return [table for table in found if table.rows]


def conclusion(comparison: Mapping[str, Any]) -> list[str]:
    winner, differences = comparison["winner"], comparison["differences"]
    if not differences:
        return ["There is one variant, so only its seeds differ."]
    if winner is None:
        return ["There are no validation rows, so no winner is named."]
    own = {each["second"]: each for each in differences if each["first"] == winner}
    ahead, behind = (
        [name for name, each in own.items() if each["verdict"] != NO_DIFFERENCE and sign * each["mean"] > 0]
        for sign in (1, -1)
    )
    level = [name for name in own if name not in ahead + behind]
    parts = {
        "it is clearly better than": ahead,
        "it is clearly worse than": behind,
        f"there is {NO_DIFFERENCE} from": level,
    }
    told = "; ".join(f"{phrase} {' and '.join(map('“{}”'.format, names))}" for phrase, names in parts.items() if names)
    sentences = [f"The winner on validation rows is “{winner}”.", f"On the test rows, {told}."]
    if also := comparison["also_differing"]:
        sentences.append(
            f"Their defaults also made the variants differ in {', '.join(also)}. Set a flag to hold it fixed."
        )
    if len(comparison["seeds"]) == 1:
        sentences.append("With one seed, the intervals leave out the luck of training.")
    return sentences
