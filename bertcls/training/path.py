"""The one place that decides how a run computes, from the hardware and the model."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import torch

from bertcls.model import BertclsModel
from bertcls.training import hardware


@dataclass(frozen=True)
class ComputePath:
    """What was chosen, and why. The defaults are the plain path."""

    device: str
    reason: str
    name: str = "plain"
    precision: str = "fp32"
    tf32: bool = False
    batches: str = "random"
    optimizer: str = "adamw_torch"
    threads: int | None = None

    def training_arguments(self) -> dict[str, Any]:
        return {
            "use_cpu": self.device == "cpu",
            "bf16": self.precision == "bf16",
            "fp16": self.precision == "fp16",
            "tf32": self.tf32 or None,
            "train_sampling_strategy": self.batches,
            "optim": self.optimizer,
        }

    def autocast(self) -> torch.autocast:
        half = torch.float16 if self.precision == "fp16" else torch.bfloat16
        return torch.autocast(self.device, half, enabled=self.precision != "fp32")

    @contextmanager
    def applied(self, model: BertclsModel) -> Iterator[None]:
        """Inside, `model` computes on this path. It leaves as the plain model, with the weights it learned."""
        if self.threads:
            torch.set_num_threads(self.threads)
        # accelerate reads this before any argument, and a config file may have set it for other hardware.
        os.environ.pop("ACCELERATE_MIXED_PRECISION", None)
        yield

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def choose_path(model: BertclsModel, flags: Mapping[str, Any], plain: bool = False) -> ComputePath:
    """The fastest path that is known to be right here. `flags` are the user's `TrainingArguments`, and win."""
    device = hardware.device_type(flags.get("use_cpu", False))
    precision, reason = _precision(device, flags, plain)
    if plain:
        return ComputePath(device, "--plain was given", precision=precision)
    return ComputePath(
        device,
        reason,
        name="grouped",
        precision=precision,
        tf32=device == "cuda" and torch.cuda.get_device_capability() >= (8, 0),
        batches="group_by_length",
        optimizer="adamw_torch_fused",
        threads=hardware.cpu_threads() if device == "cpu" else None,
    )


def _precision(device: str, flags: Mapping[str, Any], plain: bool) -> tuple[str, str]:
    for half in ("bf16", "fp16"):
        if flags.get(half):
            return half, f"--{half} was given"
    if plain:
        best, reason = "fp32", "--plain was given"
    elif device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        best, reason = "bf16", "the GPU has bf16"
    elif device == "cuda" and torch.cuda.get_device_capability() >= (7, 0):
        best, reason = "fp16", "the GPU has fp16 but no bf16"
    elif device == "cpu" and hardware.cpu_has("avx512_bf16", "amx_bf16"):
        best, reason = "bf16", "the CPU has bf16"
    else:
        best, reason = "fp32", "half precision is not known to be faster on this device"
    return ("fp32", f"--{best} was turned off") if flags.get(best) is False else (best, reason)
