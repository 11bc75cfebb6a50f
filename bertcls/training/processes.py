"""Working with the other processes of a launcher. A process on its own gets by without torch."""

import gc
import os
import sys
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

from bertcls.errors import UserError


def launched() -> bool:
    """Whether a launcher started several processes, which may not have met yet."""
    return int(os.environ.get("WORLD_SIZE", "1")) > 1


def join(flags: Mapping[str, Any]) -> None:
    """Meets the launcher's other processes. On a CPU, each would otherwise train a model of its own."""
    if launched():
        from accelerate import PartialState

        from bertcls.training.hardware import device_type

        PartialState(
            cpu=device_type(flags.get("use_cpu", False)) == "cpu",
            backend=flags.get("ddp_backend"),
            timeout=timedelta(seconds=flags.get("ddp_timeout", 1800)),
        )


def _group() -> Any:
    distributed = sys.modules.get("torch.distributed")
    return distributed if distributed and distributed.is_available() and distributed.is_initialized() else None


def count() -> int:
    return _group().get_world_size() if _group() else 1


def index() -> int:
    return _group().get_rank() if _group() else 0


def is_main() -> bool:
    return not launched() or os.environ.get("RANK", "0") == "0"


def gather[T](value: T) -> list[T]:
    """Every process's `value`, in their order."""
    values = [value] * count()
    if _group():
        _group().all_gather_object(values, value)
    return values


def on_main[T](work: Callable[[], T]) -> T:
    """Runs `work` in the main process alone. All get its result, or its `UserError`."""
    if not _group():
        return work()
    outcome: list[Any] = [None]
    if is_main():
        try:
            outcome = [work()]
        except UserError as error:
            outcome = [error]
    _group().broadcast_object_list(outcome)
    if isinstance(outcome[0], UserError):
        raise outcome[0]
    return outcome[0]


def disband() -> None:
    """From here on, each process is on its own."""
    if _group():
        gc.collect()  # A finished Trainer holds on to the group.
        _group().barrier()
        _group().destroy_process_group()
