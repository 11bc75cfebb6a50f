"""What the machine has, and how many of its cores to use."""

import os
import platform
from typing import Any

import torch

from bertcls.cores import usable_cores
from bertcls.training import processes


def device_type(use_cpu: bool = False) -> str:
    """`cuda`, `mps`, another of torch's accelerators, or `cpu`."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if use_cpu or accelerator is None or os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true"):
        return "cpu"
    return accelerator.type


def cpu_has(*features: str) -> bool:
    """Whether the CPU has any of `features`, and `ATEN_CPU_CAPABILITY` has not capped it below them."""
    cap = os.environ.get("ATEN_CPU_CAPABILITY")
    allowed = (name for name in features if cap not in ("default", "avx2") or name == cap)
    return any(torch.cpu.get_capabilities().get(name) for name in allowed)


def cpu_threads() -> int:
    """This process's share of the cores."""
    return usable_cores(min(processes.count(), int(os.environ.get("LOCAL_WORLD_SIZE", "1"))))


def is_out_of_memory(error: BaseException) -> bool:
    """MPS has no error class for it."""
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)


def describe(device: str) -> dict[str, Any]:
    """The hardware, as `results.json` and the benchmarks record it."""
    cpu = torch.cpu.get_capabilities().get("cpu_name") or platform.processor()
    return {
        "device": device,
        "name": torch.cuda.get_device_name() if device == "cuda" else cpu,
        "cpu_features": [name for name in ("avx2", "avx512_vnni", "avx512_bf16", "amx_bf16") if cpu_has(name)],
        "threads": torch.get_num_threads(),
        "system": f"{platform.system()} {platform.machine()}",
    }
