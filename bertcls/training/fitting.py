"""From a model and its rows to trained weights, through the Trainer or with a frozen encoder."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from bertcls import schedule
from bertcls.checkpoints import Checkpoints
from bertcls.engine.rows import Rows
from bertcls.errors import Interrupted, UserError
from bertcls.log import log
from bertcls.model import BertclsModel
from bertcls.settings import Settings
from bertcls.training import hardware, processes
from bertcls.training.arguments import build_arguments, total_steps
from bertcls.training.class_means import start_from_class_means
from bertcls.training.encoder import switch_off_dropout
from bertcls.training.fast.graphs import Graphs
from bertcls.training.optimizing import Optimizing
from bertcls.training.path import ComputePath, choose_path
from bertcls.training.saving import weight_bytes
from bertcls.training.scoring import logits_together
from bertcls.training.selection import Selection
from bertcls.training.state_cache import Store
from bertcls.training.trainer import ClassifierTrainer, checkpoint_bytes
from bertcls.training.validation import calibrate


def fit(
    model: BertclsModel,
    train: Rows,
    validation: Rows,
    settings: Settings,
    checkpoints: Checkpoints,
    store: Store | None = None,
) -> dict[str, Any]:
    """Says what it will do, does it, and returns what `results.json` records of it."""
    started = time.perf_counter()
    path = choose_path(model, settings)
    path = path.for_all_tokens() if store else path
    with path.applied(model), _advice_on_memory():
        preparing = time.perf_counter() - started
        machine = hardware.describe(path.device) | {"processes": processes.count()}
        threads = f", {machine['threads']} threads" if path.device == "cpu" else ""
        each = f", in each of {processes.count()} processes" if processes.count() > 1 else ""
        log.info(f"Device: {path.device} ({machine['name']}){threads}{each}.")
        log.info(f"Path: {path}.")
        if settings.freeze_encoder:
            from bertcls.training.frozen import fit_frozen  # Fine-tuning gets by without scikit-learn.

            log.info(
                "Encoding each text once. The head is then fitted to convergence, so the learning rate, "
                "epochs, batch size and flags that stop early do not apply."
            )
            outcome, logits = fit_frozen(model, train, validation, path, checkpoints, store)
        else:
            outcome, logits = _fine_tune(model, train, validation, settings, path, checkpoints)
    outcome["train_seconds"] += preparing
    outcome |= calibrate(model, logits, validation.targets)
    return {**outcome, "path": path.as_dict(), "hardware": machine}


@contextmanager
def _advice_on_memory() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not hardware.is_out_of_memory(error):
            raise
        raise UserError(
            "The device is out of memory, and smaller batches do not help. "
            "Lower --max_length, add --freeze_layers, or choose a smaller model."
        ) from None


def _fine_tune(
    model: BertclsModel,
    train: Rows,
    validation: Rows,
    settings: Settings,
    path: ComputePath,
    checkpoints: Checkpoints,
) -> tuple[dict[str, Any], np.ndarray]:
    """What `results.json` records, and the kept weights' logits on the validation rows."""
    flags = settings.training
    rows_a_step = schedule.rows_a_step(flags, processes.count())
    steps_an_epoch = schedule.steps_an_epoch(flags, len(train), processes.count())
    arguments = build_arguments(settings, path, steps_an_epoch, validates=len(validation) > 0)
    steps = total_steps(flags, steps_an_epoch)
    head_rate = settings.head_learning_rate
    own_rate = "" if head_rate in (None, arguments.learning_rate) else f" and {head_rate:g} for the head"
    log.info(
        f"Steps: {steps:,} of {rows_a_step} rows ({steps / steps_an_epoch:.3g} passes over the data), "
        f"learning rate {arguments.learning_rate:g}{own_rate}."
    )

    # A new checkpoint is whole before the one before it goes.
    copies = 0 if arguments.save_strategy == "no" else 2
    processes.on_main(
        lambda: checkpoints.require_space(
            weight_bytes(model) + (copies - bool(copies and checkpoints.latest())) * checkpoint_bytes(model),
            ", or add --save_strategy no" if copies else "",
        )
    )
    selection = Selection(
        arguments.metric_for_best_model,
        arguments.greater_is_better,
        settings.target_accuracy,
        settings.early_stopping_patience,
    )
    keep_best = flags.get("load_best_model_at_end", True)
    if settings.encoder_dropout is False:
        log.info("The encoder's dropout is off. --encoder_dropout turns it on.")
        switch_off_dropout(model.encoder)
    started = time.perf_counter()
    if settings.head_start == "class_means" and not processes.on_main(checkpoints.latest):
        log.info("The head starts from each class's mean text.")
        start_from_class_means(model, train, path)
    starting = time.perf_counter() - started
    optimizing = Optimizing("adamw" in path.shortcuts, head_rate)
    graphs = Graphs(model, train) if "graphs" in path.shortcuts else None
    try:
        trainer = ClassifierTrainer(
            model, arguments, train, validation, selection, checkpoints, keep_best, optimizing, graphs
        )
        trainer.get_optimizer_cls_and_kwargs(arguments, model)
    except (ImportError, RuntimeError, ValueError) as error:  # Such as a package that --report_to or --optim needs.
        raise UserError(f"The Trainer refuses these settings: {error}") from error
    outcome = trainer.fit(starting)
    if outcome["stopped_early"]:
        log.info(f"Stopped at step {outcome['steps']:,}: {outcome['stopped_early']}.")
    if outcome["best_step"] != outcome["steps"]:
        log.info(f"Keeping the weights of step {outcome['best_step']:,}, which validated best.")
    if outcome["best_step"] in trainer.logits_by_step:
        return outcome, trainer.logits_by_step[outcome["best_step"]]
    try:
        with path.autocast():
            return outcome, logits_together(model, validation, "Calibrating")
    except Interrupted:
        trainer.save_checkpoint()
        raise
