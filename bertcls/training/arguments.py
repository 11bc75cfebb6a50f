"""From the user's flags to `TrainingArguments`."""

import math
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from transformers import TrainingArguments

from bertcls.errors import UserError, did_you_mean
from bertcls.log import log
from bertcls.settings import Settings
from bertcls.tasks.base import Task
from bertcls.training import processes
from bertcls.training.batching import ORDERS
from bertcls.training.path import ComputePath

LOWER_IS_BETTER = ("loss", "rmse")
MOST_STEPS_BETWEEN_VALIDATIONS = 500
MOST_STEPS_WHEN_STOPPING_EARLY = 100
VALIDATIONS_TO_WATCH = 5
"""Where they choose nothing."""
POINTS_ON_THE_LOSS_CURVE = 50

_SHARDED = "the model is not sharded. Use `accelerate launch` for several GPUs"
REFUSED = {
    "deepspeed": _SHARDED,
    "fsdp": _SHARDED,
    "parallelism_config": _SHARDED,
    "save_only_model": "such a checkpoint cannot be resumed. Use --save_strategy no to save space",
    "ignore_data_skip": "a resumed run always goes on with the next rows",
    "resume_from_checkpoint": "the same command with the same --output_dir resumes by itself",
    "hub_revision": "the model is pushed to the main branch",
}
WITHOUT_EFFECT = {
    "auto_find_batch_size": "a batch that does not fit is always split",
    "enable_jit_checkpoint": "SIGTERM always saves a checkpoint",
    "hub_private_repo": "a model is private unless --public is given",
    **dict.fromkeys(["hub_strategy", "hub_always_push"], "the model is pushed once, when it is finished"),
    **dict.fromkeys(["bf16_full_eval", "fp16_full_eval"], "the test is scored in fp32, as users of the model will"),
    **dict.fromkeys(["label_names", "remove_unused_columns", "length_column_name"], "bertcls makes the batches"),
    **dict.fromkeys(["per_device_eval_batch_size", "eval_accumulation_steps"], "scoring batches go by tokens"),
    **dict.fromkeys(
        ["prediction_loss_only", "batch_eval_metrics", "include_for_metrics", "eval_do_concat_batches"],
        "validation always gives the task's metrics and the loss",
    ),
    "save_on_each_node": "the main process writes all files",
    "average_tokens_across_devices": "the loss is always the mean over all rows of a step",
}


def check_flags(settings: Settings, task: Task) -> None:
    """Refuses what no run could follow, and names what this one will not."""
    flags = settings.training
    if settings.target_accuracy and "accuracy" not in task.metrics:
        raise UserError(f"The task is {task.name}, which has no accuracy to reach. Leave out --target_accuracy.")
    if not task.has_classes and (settings.class_weights not in (None, "none") or settings.head_start == "class_means"):
        flag = "--head_start class_means" if settings.head_start == "class_means" else "--class_weights"
        raise UserError(f"{flag} needs classes or tags, but the task is {task.name}. Leave it out.")
    known = {entry.name: entry.default for entry in fields(TrainingArguments)}
    for name, value in flags.items():
        if name not in known:
            nearest = did_you_mean(name, [*known, *(entry.name for entry in fields(Settings))], "--")
            raise UserError(f"Unknown flag --{name}.{nearest}")
        if name in REFUSED and value:
            raise UserError(f"--{name} is not supported: {REFUSED[name]}.")
        if name in WITHOUT_EFFECT:
            log.info(f"--{name} has no effect: {WITHOUT_EFFECT[name]}.")
    for name, choices in (("metric_for_best_model", (*task.metrics, "loss")), ("train_sampling_strategy", ORDERS)):
        if name in flags and str(flags[name]).removeprefix("eval_") not in choices:
            raise UserError(f"--{name} is {flags[name]!r}. Choose from: {', '.join(choices)}.")


def build_arguments(settings: Settings, path: ComputePath, steps_an_epoch: int, validates: bool) -> TrainingArguments:
    """The path's choices, then the user's flags. Validating and saving are always counted in steps."""
    flags = {name: value for name, value in settings.training.items() if name not in WITHOUT_EFFECT}
    chooses = flags.pop("load_best_model_at_end", True)  # Ours to carry out, with or without checkpoints.
    stops_early = bool(settings.target_accuracy or settings.early_stopping_patience)
    steps = total_steps(flags, steps_an_epoch)
    apart = steps_an_epoch if chooses or stops_early else max(steps_an_epoch, math.ceil(steps / VALIDATIONS_TO_WATCH))
    defaults = {
        "output_dir": str(Path(settings.output_dir or "")),
        "eval_strategy": "steps",
        "eval_steps": min(apart, MOST_STEPS_WHEN_STOPPING_EARLY if stops_early else MOST_STEPS_BETWEEN_VALIDATIONS),
        "save_strategy": "steps",
        "save_steps": 0,  # By the clock alone.
        "save_total_limit": 2,
        "logging_steps": max(1, steps // POINTS_ON_THE_LOSS_CURVE),
        "logging_nan_inf_filter": False,
        "metric_for_best_model": "loss",
        "greater_is_better": not flags.get("metric_for_best_model", "loss").endswith(LOWER_IS_BETTER),
        "disable_tqdm": False,
        "log_level_replica": "error",
        "dataloader_pin_memory": path.device == "cuda",
        "ddp_find_unused_parameters": False,
        "ddp_broadcast_buffers": False,  # So that a process can retry a forward pass alone.
    }
    chosen = defaults | path.training_arguments() | flags
    chosen["use_cpu"] = path.device == "cpu"
    for what in ("eval", "save"):
        if chosen[f"{what}_strategy"] == "epoch":
            chosen |= {f"{what}_strategy": "steps", f"{what}_steps": steps_an_epoch}
    if not validates:
        chosen["eval_strategy"] = "no"
    if stops_early and chosen["eval_strategy"] == "no":
        fix = "Drop --eval_strategy no." if validates else "Add rows, or give --validation_file."
        raise UserError(f"Stopping early needs validation, but this run has none. {fix}")
    try:
        arguments = TrainingArguments(**chosen)
    except (ValueError, TypeError) as error:
        raise UserError(f"The Trainer refuses these settings: {error}") from None
    if arguments.n_gpu > 1 and processes.count() == 1:
        log.info(f"Using 1 of {arguments.n_gpu} GPUs. Start with `accelerate launch` to use them all.")
        arguments._n_gpu = 1
    return arguments


def total_steps(flags: Mapping[str, Any], steps_an_epoch: int) -> int:
    max_steps = flags.get("max_steps", -1)
    return max_steps if max_steps > 0 else math.ceil(flags["num_train_epochs"] * steps_an_epoch)
