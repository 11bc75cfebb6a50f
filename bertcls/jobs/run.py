"""The part of `train` that needs torch: from prepared rows to a finished folder."""

import platform
import time
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bertcls import defaults, run_folder
from bertcls.checkpoints import FINAL, Checkpoints
from bertcls.data.added_columns import with_predictions
from bertcls.data.corpus import Corpus
from bertcls.data.writing import write_table
from bertcls.engine.rows import Rows
from bertcls.jobs.outcome import score_test
from bertcls.jobs.shared import Shared
from bertcls.jobs.starting import for_the_rows, starting_model, tokenized
from bertcls.log import log, quiet_libraries
from bertcls.model import BertclsModel
from bertcls.reports.card import model_card
from bertcls.reports.page import write_page
from bertcls.schedule import with_schedule
from bertcls.settings import Settings
from bertcls.tasks import task_of
from bertcls.tasks.base import Predictions
from bertcls.training import handover, hardware, processes, signals
from bertcls.training.arguments import check_flags
from bertcls.training.fitting import fit
from bertcls.training.loading import load_classifier
from bertcls.training.path import choose_scoring_path
from bertcls.training.saving import save_model, weight_bytes
from bertcls.training.scoring import predict_together
from bertcls.training.state_cache import Store
from bertcls.training.tokenizing import Tokenizer
from bertcls.wording import counted


@quiet_libraries()
def run(
    settings: Settings,
    base: Path,
    corpus: Corpus,
    origin: dict[str, Any],
    checkpoints: Checkpoints,
    shared: Shared | None,
) -> dict[str, Any]:
    """Every process calls this. The main one alone tokenizes and writes.

    `base` holds the starting model. `origin` goes into `results.json` as it is.
    """
    check_flags(settings, corpus.task)
    if settings.freeze_encoder and processes.count() > 1:
        log.info("A frozen encoder's head is fitted by the main process alone.")
        processes.disband()
        if not processes.is_main():
            return {"settings": {}}

    # A resumed run keeps the defaults that it began with, which a later version may have changed.
    began = processes.on_main(checkpoints.resolved_at_start)
    settings = for_the_rows(settings, corpus, began)
    model, tokenizer, new_head = starting_model(settings, base, corpus)
    train, validation, test = processes.on_main(lambda: tokenized(tokenizer, corpus, settings))
    truncation = "head_tail" if tokenizer.ends else "head"
    settings = replace(settings, pooling=model.config.pooling, max_length=tokenizer.max_length, truncation=truncation)
    settings = settings if new_head else replace(settings, head_start=None)
    size = model.encoder.config.hidden_size * model.encoder.config.num_hidden_layers
    class_pairs = bool(corpus.columns.pair) and corpus.task.has_classes
    settings = with_schedule(settings, len(train), size, processes.count(), new_head, class_pairs).override(**began)
    checkpoints.resolved = defaults.resolved(settings)
    splits = {"train": train, "validation": validation, "test": test}
    counts = {name: len(rows) for name, rows in splits.items()}
    cut = {name: int(rows.cut.sum()) for name, rows in splits.items()}
    log.info(f"Model: {settings.model_name_or_path}, {settings.pooling} pooling.")
    log.info(f"Rows: {', '.join(f'{count:,} {name}' for name, count in counts.items())}.")
    kept = ", keeping their start and their end" if tokenizer.ends else ""
    log.info(f"max_length is {settings.max_length} tokens, which cuts {counted(sum(cut.values()), 'text')}{kept}.")

    processes.on_main(checkpoints.drop_unusable)  # Only now that the settings have proved sound.
    store = Store(shared.encoded(checkpoints.identity), shared.poolings) if shared and settings.freeze_encoder else None
    with signals.deferred():
        if trained := processes.on_main(lambda: checkpoints.read(FINAL)):
            log.info(f"Resuming after the last step, {trained.notes.get('steps', 0):,}: only the test is left.")
            outcome = trained.notes
            model = load_classifier(trained.folder).to(hardware.device_type(settings.training.get("use_cpu", False)))
        else:
            outcome = fit(model, train, validation, settings, checkpoints, store)
            processes.on_main(lambda: _stage(model, tokenizer, outcome, checkpoints))
        predicted = _test(model, test, settings, checkpoints, store)

    record = {
        "format_version": run_folder.FORMAT_VERSION,
        "task": corpus.task.name,
        "settings": defaults.as_record(settings),
        "rows": counts,
        "data": {"language": corpus.language, "labels": corpus.task.names, "cut": cut, **corpus.counts},
        **origin,
        "validation": None,
        **outcome,
        "versions": _versions(),
        "identity": checkpoints.identity,
    }
    return processes.on_main(lambda: _finish(record, corpus, test, predicted, model, tokenizer, checkpoints, store))


def _stage(model: BertclsModel, tokenizer: Tokenizer, outcome: dict[str, Any], checkpoints: Checkpoints) -> None:
    with checkpoints.writing(FINAL, weight_bytes(model), outcome) as folder:
        save_model(model, tokenizer.stock, folder)


def _test(
    model: BertclsModel, rows: Rows, settings: Settings, checkpoints: Checkpoints, store: Store | None
) -> Predictions:
    path = choose_scoring_path(model, settings.plain)
    if store:
        from bertcls.training.frozen import predict_stored

        with path.for_all_tokens().applied(model):
            return predict_stored(model, rows, path, checkpoints, store)
    if settings.int8 and not settings.plain and handover.pays(model, rows):
        return handover.predicted(model, rows, "Testing")
    with path.applied(model):
        return predict_together(model, rows, "Testing")


def _finish(
    record: dict[str, Any],
    corpus: Corpus,
    test: Rows,
    predicted: Predictions,
    model: BertclsModel,
    tokenizer: Tokenizer,
    checkpoints: Checkpoints,
    store: Store | None,
) -> dict[str, Any]:
    staged, task = checkpoints.path(FINAL), task_of(vars(model.config))
    results = record | score_test(task, corpus, predicted, record.get("collapsed", False))
    write_table(staged / run_folder.PREDICTIONS, with_predictions(corpus.test.rows, predicted, task).to_batches())
    (staged / "README.md").write_text(model_card(results, model.config.to_dict()), encoding="utf-8")
    started = time.perf_counter()
    from bertcls.jobs.diagnosis import run_page  # Only the main process needs matplotlib.

    write_page(
        run_page(results, corpus, test, predicted, model, tokenizer, brief=store is not None),
        staged / run_folder.REPORT,
    )
    results["report_seconds"] = time.perf_counter() - started
    run_folder.finish(checkpoints, results)
    return results


def _versions() -> dict[str, str]:
    packages = ("bertcls", "torch", "transformers", "accelerate", "datasets")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}
