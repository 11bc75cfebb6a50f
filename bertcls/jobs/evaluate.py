"""Score a saved model on labelled rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bertcls.data.columns import choose_columns, names_in
from bertcls.data.examples import Split, read_labelled, read_rows
from bertcls.data.sources import open_table
from bertcls.errors import UserError
from bertcls.files import refuse_export
from bertcls.jobs.classifier import Classifier
from bertcls.jobs.outcome import calibration
from bertcls.log import log, progress_bar
from bertcls.reports.command import evaluating_command
from bertcls.reports.page import in_the_way, write_page
from bertcls.settings import Column
from bertcls.tasks.base import Predictions
from bertcls.wording import counted


def evaluate(
    model: str | Path | Classifier,
    data: Any,
    *,
    text_column: Column | Sequence[Column] | None = None,
    text_pair_column: Column | None = None,
    label_column: Column | Sequence[Column] | None = None,
    numeric_columns: Sequence[Column] = (),
    encoding: str | None = None,
    cache_dir: str | Path | None = None,
    report: str | Path | None = None,
    plain: bool = False,
) -> dict[str, Any]:
    """The same scores as `test` in `results.json`. Of data with several splits, the test split is scored.

    `report` names an HTML file to write. Its Markdown form and figures go beside it.
    """
    page = None if report is None else _check_report(Path(report).expanduser())
    classifier = Classifier.of(model, cache_dir, plain)
    if page:
        refuse_export(classifier.folder)
    names = names_in(text_column, text_pair_column, label_column, numeric_columns, classifier.columns.text_names)
    table = open_table(data, encoding=encoding, cache_dir=cache_dir, names=names)
    rows = read_rows(table)
    columns = choose_columns(
        table,
        text_column=text_column,
        text_pair_column=text_pair_column,
        label_column=label_column,
        numeric_columns=numeric_columns,
        trained_on=classifier.columns,
        rows=rows,
    )
    log.info(f"{table.name}: {counted(len(rows), 'row')}; {columns}.")
    split = read_labelled(table, columns, classifier.task, rows)
    if not split.labelled.any():
        raise UserError(f"Scoring needs labels, but {table.name} has none. Set --label_column, or use `predict`.")

    with progress_bar("Scoring", len(split), "text") as bar:
        predicted = classifier.classify(split.texts, split.numbers, bar.update, exact=not classifier.task.has_classes)
    cut = classifier.report_cut()
    result = classifier.task.scores(predicted.answers[split.labelled], split.labels[split.labelled], split.label_names)
    if page:
        flags = {
            "text_column": list(columns.text),
            "text_pair_column": columns.pair,
            "label_column": columns.label or list(columns.tags),
            "numeric_columns": list(columns.numeric),
        }
        command = evaluating_command(classifier.name, data, flags | {"encoding": encoding, "report": str(page)})
        faults = {"test_blank_texts": len(rows) - len(split), "cut": {"test": cut}}
        results = {"command": command, "test": result, "data": faults}
        _write_report(page, results, classifier, split, predicted, Path(table.name).name)
    return result


def _check_report(path: Path) -> Path:
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise UserError(f"--report should name an .html file, but is {path}.")
    if not path.parent.is_dir():
        raise UserError(f"There is no folder {path.parent} to write {path.name} in. Create it first.")
    if others := in_the_way(path, "evaluate"):
        raise UserError(f"The report would replace {others[0]}, which `evaluate` did not write. Give it another name.")
    return path


def _write_report(
    path: Path, results: dict[str, Any], classifier: Classifier, split: Split, predicted: Predictions, data_name: str
) -> None:
    from bertcls.jobs.diagnosis import diagnose
    from bertcls.reports.sections import model_page

    (model, tokenizer), task = classifier.loaded, classifier.task
    repeats, conflicts = split.repeats()
    results["data"] |= {
        "repeated_texts": repeats,
        "conflicting_labels": conflicts,
        "test_unlabelled": int((~split.labelled).sum()),
        "test_unknown_labels": int(task.beyond_the_model(split.labels).sum()),
    }
    settings = {"task": task.name, "pooling": model.config.pooling, "max_length": tokenizer.max_length}
    results |= {
        "settings": settings | {"model_name_or_path": classifier.name},
        "rows": {"test": len(split)},
        "calibration": calibration(task, predicted, split),
    }
    found = diagnose(results, split, tokenizer(split.texts), predicted, model, tokenizer)
    title = f"{Path(classifier.name).name or 'The model'} on {data_name}"
    write_page(model_page(found, "evaluate", title, counted(len(split), "row")), path)
    log.info(f"The report is {path}.")
