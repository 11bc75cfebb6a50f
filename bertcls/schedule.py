"""How long and how fast to train where the user does not say. docs/speed.md has the measurements behind it."""

import math
from collections.abc import Mapping
from typing import Any

from bertcls.settings import Settings

FEWEST_EPOCHS, USUAL_EPOCHS, MOST_EPOCHS = 1.5, 3, 20
FEWEST_STEPS = 100
ENOUGH_ROWS = 4_000
"""From here on, batches are large and epochs fewest."""
LONGEST_IN_LARGE_BATCHES = 128
"""With longer texts, a large batch is no faster and needs too much memory."""
BASE_RATE, BASE_SIZE = 5e-5, 768 * 12
"""BERT-base's learning rate, and its width times its depth."""
HIGHEST_RATE, HEAD_RATE = 2e-4, 3e-3
HIGHEST_GENTLE_RATE = 1e-4
"""For a head that starts from class means, and for classes of few pairs. A faster encoder would overfit them."""
FEW_PAIRS = 2_000


def with_schedule(
    settings: Settings,
    train_rows: int,
    encoder_size: int,
    processes: int = 1,
    new_head: bool = True,
    class_pairs: bool = False,
) -> Settings:
    """Fills in the batch size, epochs, learning rates and dropout. `encoder_size` is width times depth."""
    training = dict(settings.training)
    short = (settings.max_length or math.inf) <= LONGEST_IN_LARGE_BATCHES
    undivided = processes == 1 and training.get("gradient_accumulation_steps", 1) == 1
    training.setdefault("per_device_train_batch_size", 32 if short and undivided and train_rows >= ENOUGH_ROWS else 16)
    epochs = _epochs(train_rows, steps_an_epoch(training, train_rows, processes))
    brief = epochs == FEWEST_EPOCHS and not training.keys() & {"num_train_epochs", "max_steps"}
    few_pairs = class_pairs and train_rows < FEW_PAIRS
    highest = HIGHEST_GENTLE_RATE if few_pairs or settings.head_start == "class_means" else HIGHEST_RATE
    rate = float(f"{min(highest, BASE_RATE * BASE_SIZE / encoder_size):.1g}")
    head_rate = training.get("learning_rate", HEAD_RATE if new_head and not few_pairs else rate)
    own = {
        "encoder_dropout": not brief,  # Such a run ends before it overfits, so dropout would only slow its learning.
        "head_learning_rate": head_rate,
    }
    training.setdefault("num_train_epochs", epochs)
    training.setdefault("learning_rate", rate)
    unset = {name: value for name, value in own.items() if getattr(settings, name) is None}
    return settings.override(**training, **unset)


def _epochs(train_rows: int, steps: int) -> float:
    """Few rows get more epochs, or they would end before learning."""
    by_rows = min(USUAL_EPOCHS, FEWEST_EPOCHS * max(1, ENOUGH_ROWS / train_rows))
    return min(MOST_EPOCHS, math.ceil(2 * max(by_rows, FEWEST_STEPS / steps)) / 2)


def rows_a_step(training: Mapping[str, Any], processes: int) -> int:
    return training["per_device_train_batch_size"] * training.get("gradient_accumulation_steps", 1) * processes


def steps_an_epoch(training: Mapping[str, Any], train_rows: int, processes: int) -> int:
    return count_steps(train_rows, rows_a_step(training, processes), training.get("dataloader_drop_last", False))


def count_steps(rows: int, rows_a_step: int, drop_last: bool) -> int:
    return max(1, (math.floor if drop_last else math.ceil)(rows / rows_a_step))
