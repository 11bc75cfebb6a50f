"""The Hugging Face Trainer, changed only in its batches, its optimizer, its validation and its checkpoints."""

import math
import time
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.utils.data import DataLoader
from transformers import PrinterCallback, ProgressCallback, Trainer, TrainerCallback, TrainerControl, TrainingArguments
from transformers.trainer import OPTIMIZER_NAME, SCHEDULER_NAME

from bertcls.checkpoints import Checkpoints
from bertcls.engine.rows import Rows
from bertcls.errors import Interrupted, UserError
from bertcls.log import log
from bertcls.model import BertclsModel
from bertcls.training import hardware, processes, signals
from bertcls.training.batching import FILLER, TrainingBatches, tensors
from bertcls.training.fast.graphs import Graphs
from bertcls.training.optimizing import STOCK, Optimizing
from bertcls.training.progress import Progress
from bertcls.training.saving import weight_bytes
from bertcls.training.scoring import logits_together
from bertcls.training.selection import Selection, validations
from bertcls.training.validation import validation_scores

NAN_BATCHES = 10
"""fp16 overflows now and then and recovers. This many bad batches in a row will not."""
NO_ROW = -100
"""The Trainer counts a step's rows as the labels that are not this."""


class _AlreadyDone(Exception):
    """A resumed run has no step left, but the Trainer's loop would take one before it looks."""


class ClassifierTrainer(Trainer):
    """Call `fit`. It resumes if it can, and leaves the best weights in the model."""

    control: TrainerControl

    def __init__(
        self,
        model: BertclsModel,
        args: TrainingArguments,
        train_rows: Rows,
        validation_rows: Rows,
        selection: Selection,
        checkpoints: Checkpoints,
        keep_best: bool = True,
        optimizing: Optimizing = STOCK,
        graphs: Graphs | None = None,
    ) -> None:
        self.progress = Progress(selection.metric)
        super().__init__(
            model,
            args,
            data_collator=partial(_numbered_batch, train_rows),
            train_dataset=train_rows,
            eval_dataset=validation_rows,
            compute_loss_func=_ShareOfLoss(model, train_rows, args),
            callbacks=[self.progress, _Schedule(self)],
        )
        self.remove_callback(ProgressCallback)
        self.remove_callback(PrinterCallback)
        self.selection, self.checkpoints, self.keep_best = selection, checkpoints, keep_best
        self.optimizing, self.graphs = optimizing, graphs
        self.best_weights: dict[str, Tensor] = {}
        self.logits_by_step: dict[int, np.ndarray] = {}
        """Of the best and the latest validation, which saves running one again to calibrate."""
        self.step_batches: list[dict[str, Tensor]] = []
        self.rows_at_once = args.per_device_train_batch_size
        self.last_loss = torch.zeros(())
        self.nan_batches = 0
        self.started = time.perf_counter()

    def fit(self, seconds_so_far: float = 0) -> dict[str, Any]:
        """Trains, and returns what `results.json` records of it."""
        latest = processes.on_main(self.checkpoints.latest)
        self.started = time.perf_counter() - seconds_so_far
        if latest:
            if not all(processes.gather(latest.folder.exists())):
                raise UserError(f"Some processes cannot see {latest.folder}. Copy it to every machine.")
            log.info(f"Resuming from step {latest.name}.")
            self.started -= latest.notes["train_seconds"]
            if (latest.folder / "best.safetensors").exists():
                self.best_weights = {k: v.clone() for k, v in load_file(latest.folder / "best.safetensors").items()}
        try:
            with suppress(_AlreadyDone):
                self.train(resume_from_checkpoint=str(latest.folder) if latest else None)
        except Interrupted:
            self.save_checkpoint()
            raise
        finally:
            self.progress.close()
            self._free_graphs()
        self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False)

        history, steps = self.state.log_history, self.state.global_step
        best_step = self.selection.best_step(history) if self.keep_best else None
        if best_step not in (None, steps):
            self.model.load_state_dict(self.best_weights)
        return {
            "train_seconds": time.perf_counter() - self.started,
            "steps": steps,
            "best_step": steps if best_step is None else best_step,
            "stopped_early": self.selection.reason_to_stop(history) if steps < self.state.max_steps else None,
            "history": [entry for entry in history if "train_runtime" not in entry],
        }

    def get_train_dataloader(self) -> DataLoader:
        args = self.args
        batches: TrainingBatches = TrainingBatches(
            self.train_dataset.lengths,
            args.per_device_train_batch_size,
            seed=args.seed,
            epoch=lambda: self.state.global_step // batches.steps,
            order=args.train_sampling_strategy,
            accumulation=args.gradient_accumulation_steps,
            processes=processes.count(),
            process=processes.index(),
            drop_last=args.dataloader_drop_last,
        )
        return DataLoader(
            self.train_dataset,
            batch_sampler=batches,
            collate_fn=self.data_collator,
            num_workers=args.dataloader_num_workers,
            pin_memory=args.dataloader_pin_memory,
        )

    def training_step(self, model: nn.Module, inputs: dict[str, Tensor], num_items_in_batch: Any = None) -> Tensor:
        """When memory runs out, redoes the step so far in smaller pieces. Its gradient stays the same."""
        self._stop_if_nan()
        self.step_batches.append(inputs)
        batches = [inputs]
        while True:
            try:
                with signals.immediate():  # The weights are still those of the step before.
                    self.last_loss = self._accumulate(model, batches, num_items_in_batch)
                return self.last_loss
            except RuntimeError as error:
                if self.rows_at_once == 1 or not hardware.is_out_of_memory(error):
                    raise
            self.rows_at_once = (self.rows_at_once + 1) // 2
            log.warning(f"Out of memory. Going on with {self.rows_at_once} rows at once and the same batch size.")
            model.zero_grad()
            self._free_graphs()
            batches = self.step_batches

    def _stop_if_nan(self) -> None:
        """Reads the loss one batch late, so that the CPU prepares the update while a GPU is still at work."""
        self.nan_batches = 0 if math.isfinite(self.last_loss) else self.nan_batches + 1
        if self.nan_batches >= NAN_BATCHES:
            raise UserError(
                f"The loss has been NaN for {NAN_BATCHES} batches, at step {self.state.global_step}. Train with a "
                "lower --learning_rate (2e-5 is usual), or in fp32 with --plain."
            )

    def _free_graphs(self) -> None:
        if self.graphs:
            self.graphs.clear()

    def _accumulate(self, model: nn.Module, batches: list[dict[str, Tensor]], rows_in_step: Any) -> Tensor:
        """Adds up the gradients of `batches`, and returns the loss of the last."""
        direct = partial(super().training_step, model)
        run = partial(self.graphs.run, direct) if self.graphs else direct
        for batch in batches:
            losses = []
            starts = range(0, len(batch["labels"]), self.rows_at_once)
            for start in starts:
                piece = {name: value[start : start + self.rows_at_once] for name, value in batch.items()}
                last = batch is batches[-1] and start == starts[-1]
                with nullcontext() if last else self.accelerator.no_sync(model):
                    losses.append(run(piece, rows_in_step))
        return torch.stack(losses).sum()

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        decaying = self.get_decay_parameter_names(self.model)
        self.optimizer_cls_and_kwargs = self.optimizing.class_and_options(self.model, self.args, decaying)
        return super().create_optimizer(model)

    def _clip_grad_norm(self, model: nn.Module) -> Any:
        return None if self.optimizing.fast else super()._clip_grad_norm(model)

    def _get_grad_norm(self, model: nn.Module, grad_norm: Any = None) -> Any:
        """Called at every step, with or without clipping."""
        if self.optimizing.fast:
            return self.optimizer.optimizer.clip(self.args.max_grad_norm)
        return super()._get_grad_norm(model, grad_norm)

    def floating_point_ops(self, inputs: dict[str, Tensor]) -> int:
        """Not reported. The stock count walks every module at every step."""
        return 0

    def evaluate(self, *_: Any, **__: Any) -> dict[str, float]:
        history, step = self.state.log_history, self.state.global_step
        logits = logits_together(self.model, self.eval_dataset, "Validating")
        scores = validation_scores(self.model, logits, self.eval_dataset.targets)
        metrics = {f"eval_{name}": value for name, value in scores.items()}
        self.log(metrics)
        best = self.selection.best_step(history)
        self.logits_by_step = {at: kept for at, kept in self.logits_by_step.items() if at == best} | {step: logits}
        if self.keep_best and best == step and step < self.state.max_steps:
            self.best_weights = {name: value.to("cpu", copy=True) for name, value in self.model.state_dict().items()}
        if self.selection.reason_to_stop(history):
            self.control.should_training_stop = True
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def _load_optimizer_and_scheduler(self, checkpoint: str | None) -> None:
        """transformers 5.17 asks for the device `cpu:0` when there are several processes, which torch refuses."""
        for part, name in ((self.optimizer, OPTIMIZER_NAME), (self.lr_scheduler, SCHEDULER_NAME)) if checkpoint else ():
            part.load_state_dict(torch.load(f"{checkpoint}/{name}", map_location="cpu", weights_only=True))

    def _save_checkpoint(self, *_: Any, **__: Any) -> None:
        if not self.control.should_training_stop:  # Or else the model itself is about to be saved.
            self.save_checkpoint()

    def save_checkpoint(self) -> None:
        """In the Trainer's format, so that it loads it, but without the pickled arguments."""
        if not processes.is_main() or not math.isfinite(self.last_loss):
            return
        notes = {"train_seconds": time.perf_counter() - self.started}
        size = checkpoint_bytes(self.model)
        with self.checkpoints.writing(str(self.state.global_step), size, notes) as folder:
            save_file(self.model.state_dict(), folder / "model.safetensors")
            if self.best_weights:
                save_file(self.best_weights, folder / "best.safetensors")
            self._save_optimizer_and_scheduler(str(folder))
            self._save_scaler(str(folder))
            self.state.save_to_json(str(folder / "trainer_state.json"))
        self.checkpoints.keep_newest(self.args.save_total_limit)


def checkpoint_bytes(model: BertclsModel) -> int:
    """The current and the best weights, and AdamW's two moments."""
    return 2 * weight_bytes(model) + 2 * weight_bytes(model, trained_only=True)


def _numbered_batch(rows: Rows, numbers: list[int]) -> dict[str, Tensor]:
    """Its `labels` are row numbers, so that the Trainer counts rows whatever shape and values the real ones have."""
    return tensors(rows, numbers) | {"labels": torch.tensor([NO_ROW if row == FILLER else row for row in numbers])}


class _ShareOfLoss:
    """Every row of a step weighs the same, however the step is dealt out to processes and batches."""

    def __init__(self, model: BertclsModel, rows: Rows, args: TrainingArguments) -> None:
        weights = None if rows.weights is None else torch.tensor(rows.weights, dtype=torch.float32, device=args.device)
        self.row_losses = partial(model.row_losses, weights=weights, smoothing=args.label_smoothing_factor)
        labels = rows.targets.astype(np.float32) if rows.targets.dtype == float else rows.targets  # MPS has no fp64.
        self.labels = torch.tensor(labels, device=args.device)

    def __call__(self, outputs: Any, numbers: Tensor, num_items_in_batch: Tensor) -> Tensor:
        losses = self.row_losses(outputs.logits, self.labels[numbers.clamp(min=0)])
        return (losses * (numbers != NO_ROW)).sum() / num_items_in_batch


class _Schedule(TrainerCallback):
    """What happens between steps, so that a run can stop at any of them and go on unchanged."""

    def __init__(self, trainer: ClassifierTrainer) -> None:
        self.trainer = trainer

    def on_train_begin(self, args: TrainingArguments, state: Any, control: Any, **_: Any) -> None:
        """A signal may have come between a step and its validation."""
        step, last = state.global_step, state.global_step >= state.max_steps
        state.compute_steps(args, state.max_steps)  # Or the checkpoint's --save_steps would win.
        if not step:
            return
        args.eval_on_start = False
        due = args.eval_strategy != "no" and (last or step % state.eval_steps == 0) and args.eval_delay <= step
        if due and all(entry["step"] != step for entry in validations(state.log_history)):
            self.trainer._evaluate(None, None)
        if last or self.trainer.selection.reason_to_stop(state.log_history):
            raise _AlreadyDone

    def on_step_begin(self, args: TrainingArguments, state: Any, control: Any, **_: Any) -> None:
        """Dropout depends on the step and the process alone, so no random state needs saving."""
        seeds = np.random.SeedSequence([args.seed, state.global_step, processes.index()])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        self.trainer.step_batches.clear()

    def on_step_end(self, args: TrainingArguments, state: Any, control: Any, **_: Any) -> None:
        signals.stop_if_asked()
        if args.save_strategy != "no" and self.trainer.checkpoints.is_due():
            control.should_save = True
