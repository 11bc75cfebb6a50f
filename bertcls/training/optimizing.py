"""Which optimizer the Trainer builds, and how fast each weight learns."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from transformers import Trainer, TrainingArguments

from bertcls.model import BertclsModel


@dataclass(frozen=True)
class Optimizing:
    fast: bool = False
    """Our `AdamW` in place of the one that `--optim` names."""
    head_rate: float | None = None
    """A new head has far to go. At the encoder's rate, it is what holds a short run back."""

    def class_and_options(
        self, model: BertclsModel, args: TrainingArguments, decaying: Collection[str]
    ) -> tuple[Any, dict[str, Any]]:
        """For the Trainer's `optimizer_cls_and_kwargs`. An optimizer that groups the weights itself still does."""
        kind, options = Trainer.get_optimizer_cls_and_kwargs(args, model)
        if self.fast:
            from bertcls.training.fast.adamw import AdamW

            kind = AdamW
        if self.head_rate not in (None, args.learning_rate) and not options.keys() & {"model", "optimizer_dict"}:
            options.setdefault("params", self._groups(model, args, decaying))
        return kind, options

    def _groups(self, model: BertclsModel, args: TrainingArguments, decaying: Collection[str]) -> list[dict[str, Any]]:
        """The encoder's come first, since the Trainer logs the first group's rate."""
        groups: dict[tuple[Any, float], list[Any]] = {}
        for name, weight in model.named_parameters():
            if weight.requires_grad:
                rate = args.learning_rate if name.startswith("encoder.") else self.head_rate
                groups.setdefault((rate, args.weight_decay if name in decaying else 0.0), []).append(weight)
        return [{"params": weights, "lr": rate, "weight_decay": decay} for (rate, decay), weights in groups.items()]


STOCK = Optimizing()
