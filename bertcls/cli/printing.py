"""Results, as they appear on standard output."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from bertcls.run_folder import REPORT

MOST_CLASSES_LISTED = 30
WORDS_LISTED = 10
FOR, AGAINST = (241, 162, 95), (136, 180, 228)


def as_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False))


def run(results: dict[str, Any]) -> None:
    from bertcls.reports import reading

    folder = results["settings"]["output_dir"]
    if results["test"]:
        _table([f"{reading.scored_rows(results):,} test rows", *reading.headings(results)], reading.comparison(results))
    else:
        print("No test row has a label, so there are no scores.")
    if warning := reading.verdict(results):
        print(warning)
    print(
        f"\nTrained in {results['train_seconds']:,.0f} s. The model, results.json and predictions.csv are in {folder}"
    )
    if REPORT in results["files"]:
        print(f"The report is {Path(folder) / REPORT}")
    if "url" in results:
        print(f"Pushed to {results['url']}")
    print("Load it with:")
    print(f"  import bertcls.model; from transformers import AutoModel; model = AutoModel.from_pretrained({folder!r})")


def comparison(found: dict[str, Any]) -> None:
    from bertcls.reports.comparison_text import conclusion, tables

    for table in tables(found):
        _table(table.header, table.rows, table.text_columns)
        print()
    print(_plain(" ".join(conclusion(found))))
    if found["winner"]:
        print(f"Its best run is {found['variants'][found['winner']]['best_run']}")
    print(f"The report is {Path(found['output_dir']) / REPORT}")


def explanation(found: dict[str, Any]) -> None:
    """The table says the same as the colours, which a pipe does not get."""
    from rich.console import Console
    from rich.text import Text

    from bertcls.data.words import Word, pieces_of

    words = [Word(word["start"], word["end"], word["contribution"]) for word in found["words"]]
    pieces = pieces_of(found["text"], words, found["cut"])

    def style(strength: float | None) -> str:
        if strength is None or abs(strength) < 0.1:
            return "dim" if strength is None else ""
        shade = (round(255 + abs(strength) * (full - 255)) for full in (FOR if strength > 0 else AGAINST))
        return "black on rgb({},{},{})".format(*shade)

    print(f"{_answer(found)}\n")
    Console().print(Text.assemble(*((_plain(re.sub(r"\s", " ", text)), style(strength)) for text, strength in pieces)))
    cut = " The dim part was cut off, and not read." if found["cut"] else ""
    effect = (
        "raise the number, blue and - lower it"
        if found["confidence"] is None
        else "count for the prediction, blue and - against it"
    )
    print(f"\nOrange and + {effect}.{cut}\n")
    strongest = sorted(found["words"], key=lambda word: -abs(word["contribution"]))[:WORDS_LISTED]
    _table(["Word", "Contribution"], ((word["word"], f"{word['contribution']:+.3f}") for word in strongest))


def audit(found: dict[str, Any], output: str) -> None:
    print(f"{found['suspects']:,} of {found['rows']:,} labels are more likely wrong than right.")
    if found["pairs"]:
        print()
        rows = ((each["label"], each["suggested_label"], f"{each['rows']:,}") for each in found["pairs"])
        _table(["Label", "Suggested", "Rows"], rows, text_columns=2)
    print(f"\nAll rows are in {output}, most suspect first.")


def export(found: dict[str, Any]) -> None:
    print(
        f"Agreement with the model: {found['agreement']:.2%} on {found['texts']:,} texts. "
        f"No logit differs by more than {found['largest_difference']:.2g}."
    )
    print(f"The export is in {found['output_dir']} ({found['format']}, {found['bytes'] / 1e6:,.1f} MB).")


def scores(result: dict[str, Any]) -> None:
    from bertcls.reports import reading
    from bertcls.tasks import TASKS

    metrics = next(task.metrics for task in TASKS.values() if task.metrics.keys() == result.keys() - {"per_class"})
    line = ", ".join(f"{metric.title} {metric.show(result[key])}" for key, metric in metrics.items())
    print(reading.capital(line))
    if "per_class" in result:
        print()
        _table(["Label", "Precision", "Recall", "F1", "Rows"], reading.class_rows(result["per_class"]))


def predictions(rows: Iterable[dict[str, Any]], json_lines: bool) -> None:
    """One line a row. A blank text gets an empty one."""
    for row in rows:
        if json_lines:
            as_json(row)
        else:
            print(_answer(row))
    print(end="", flush=True)


def _answer(row: dict[str, Any]) -> str:
    prediction, confidence = row["prediction"], row["confidence"]
    if confidence is None:
        return "" if prediction is None else f"{prediction:.7g}"
    return f"{_plain(', '.join(prediction) if isinstance(prediction, list) else prediction)}\t{confidence:.3f}"


def inspection(found: dict[str, Any]) -> None:
    splits = ", ".join(f"{count:,} {name}" for name, count in found["splits"].items())
    classes = f" ({len(found['labels']):,} classes)" if found["labels"] else ""
    _facts(
        {
            "Rows": splits if len(found["splits"]) > 1 else f"{found['rows']:,}",
            "Columns": ", ".join(found["columns"]),
            "Text": " + ".join(found["text_columns"])
            + (f", paired with {pair}" if (pair := found["text_pair_column"]) else ""),
            "Label": f"{', '.join(found['tag_columns']) or found['label_column']}{classes}",
            "Task": found["task"],
            "Characters": ", ".join(f"{name} {count:,}" for name, count in found["lengths"].items()),
            "Duplicates": f"{found['duplicates']:,} rows repeat an earlier text",
            "Conflicts": f"{found['conflicts']:,} texts have more than one label",
            "Blanks": f"{found['blank_texts']:,} texts, {found['blank_labels']:,} labels",
        }
    )
    counts = sorted(found["labels"].items(), key=lambda item: -item[1])
    rows = [(name, f"{count:,}", f"{count / found['rows']:.1%}") for name, count in counts]
    if (more := len(rows) - MOST_CLASSES_LISTED) > 0:
        rows[MOST_CLASSES_LISTED - 5 : -5] = [(f"({more:,} more, see --json)", "", "")]
    if rows:
        print()
        _table(["Class", "Rows", "Share"], rows)


def tokens(found: dict[str, Any]) -> None:
    def words(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{token} = {number}" for token, number in value.items())
        return (" ".join(map(str, value)) or "(none)") if isinstance(value, list) else str(value)

    _facts({name: words(found[name]) for name in sorted(found, key=lambda name: name != "tokens")})


def _plain(text: str) -> str:
    """Control characters in a user's label would drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def _facts(facts: dict[str, str]) -> None:
    width = max(map(len, facts))
    for name, value in facts.items():
        print(f"{name:<{width}}  {_plain(value)}")


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    columns = (
        Column(name, justify="left" if index < text_columns else "right", overflow="fold")
        for index, name in enumerate(header)
    )
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(_plain, row))
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200).print(table)
