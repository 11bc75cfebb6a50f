"""One progress bar with the time left, and a line for each validation."""

from typing import Any

from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from bertcls.log import log, progress_bar


class Progress(TrainerCallback):
    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self.bar = progress_bar("Training", state.max_steps, "step", state.global_step, args.disable_tqdm)

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.bar.update()

    def on_log(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **rest: Any) -> None:
        logs = rest["logs"]
        if "loss" in logs:
            self.bar.set_postfix_str(f"loss {logs['loss']:.3f}", refresh=False)
        if "eval_loss" in logs:
            log.info(
                f"Step {state.global_step:,}: validation accuracy {logs['eval_accuracy']:.1%}, "
                f"loss {logs['eval_loss']:.3f}"
            )

    def close(self) -> None:
        if hasattr(self, "bar"):
            self.bar.close()
