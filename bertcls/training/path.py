"""The one place that decides how a run computes, from the hardware and the model."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

import torch
from transformers.utils import enable_tf32

from bertcls.engine import suitability
from bertcls.errors import UserError
from bertcls.model import BertclsModel
from bertcls.settings import Settings
from bertcls.training import hardware, processes
from bertcls.training.encoder import encoder_layers
from bertcls.training.fast import allocator, first_token, graphs
from bertcls.training.fast.products import PRODUCTS

NOT_IN_A_GRAPH = (
    *("torch_compile", "torch_compile_backend", "torch_compile_mode", "torch_empty_cache_steps"),
    *("gradient_checkpointing", "activation_checkpointing", "neftune_noise_alpha", "use_liger_kernel", "debug"),
)
"""Flags that add work to a pass which a replay might skip."""


@dataclass(frozen=True)
class ComputePath:
    """What was chosen, and why. The defaults are the plain path."""

    device: str
    reason: str
    precision: str = "fp32"
    """`fp32`, `bf16`, `fp16`, or one of `PRODUCTS` for integer products among fp32 operations."""
    tf32: bool = False
    batches: str = "random"
    optimizer: str = "adamw_torch"
    threads: int | None = None
    shortcuts: tuple[str, ...] = ()
    """Which of the modules in `fast` apply, and `onnxruntime` where the engine may encode."""

    def __str__(self) -> str:
        grouped = ["batches grouped by length"] if self.batches == "group_by_length" else []
        return f"{', '.join([self.precision, *grouped, *self.shortcuts])} ({self.reason})"

    def training_arguments(self) -> dict[str, Any]:
        return {
            "use_cpu": self.device == "cpu",
            "bf16": self.precision == "bf16",
            "fp16": self.precision == "fp16",
            "tf32": self.tf32 or None,
            "train_sampling_strategy": self.batches,
            "optim": self.optimizer,
        }

    def for_all_tokens(self) -> "ComputePath":
        """For when the encoder's output serves other poolings than the model's."""
        return replace(self, shortcuts=tuple(name for name in self.shortcuts if name != "first_token"))

    def autocast(self) -> torch.autocast:
        half = torch.float16 if self.precision == "fp16" else torch.bfloat16
        return torch.autocast(self.device, half, enabled=self.precision in ("bf16", "fp16"))

    @contextmanager
    def applied(self, model: BertclsModel) -> Iterator[None]:
        """Inside, `model` computes on this path. It leaves as the plain model, with the weights it learned."""
        if self.device == "cuda":
            enable_tf32(self.tf32)
        # accelerate reads this before any argument, and a config file may have set it for other hardware.
        os.environ.pop("ACCELERATE_MIXED_PRECISION", None)
        unused = first_token.find(model) if "first_token" in self.shortcuts else []
        with ExitStack() as stack:
            if self.threads:
                stack.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(self.threads)
            if "allocator" in self.shortcuts:
                stack.enter_context(allocator.pages_kept())
            if {"dropout", "adamw"} & set(self.shortcuts):
                self._apply_kernels(model, stack)
            if "graphs" in self.shortcuts:
                stack.enter_context(graphs.one_attention_kernel())
            stack.enter_context(first_token.only(unused))
            yield

    def _apply_kernels(self, model: BertclsModel, stack: ExitStack) -> None:
        from bertcls.training.fast import adamw, dropout, gelu, int8, kernels

        kernels.share_threads()
        product = PRODUCTS.get(self.precision)
        if "adamw" in self.shortcuts:
            stack.enter_context(adamw.sparse_embeddings(model.encoder))
        if "dropout" in self.shortcuts:
            half = product and best_precision("cpu")[0] == "bf16"
            stack.enter_context(dropout.applied(model.encoder, torch.bfloat16 if half else torch.float32))
        if product:
            stack.enter_context(int8.applied(encoder_layers(model.encoder) or model.encoder, product))
            stack.enter_context(gelu.applied(model.encoder))

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"shortcuts": list(self.shortcuts)}


def choose_path(model: BertclsModel, settings: Settings) -> ComputePath:
    """The fastest path that is known to be right here. The user's own `TrainingArguments` win."""
    flags = settings.training
    device = hardware.device_type(flags.get("use_cpu", False))
    precision, reason = _precision(device, flags, settings.plain)
    path = ComputePath(device, reason, precision)
    if not settings.plain:
        tf32 = device == "cuda" and torch.cuda.get_device_capability() >= (8, 0) and flags.get("tf32", True)
        path = replace(path, tf32=tf32, batches="group_by_length", optimizer="adamw_torch_fused")
        if device == "cpu":
            path = _on_cpu(path, model, settings)
        elif device == "cuda" and settings.cuda_graphs and not settings.freeze_encoder:
            path = _on_gpu(path, model, flags)
    batches, optimizer = flags.get("train_sampling_strategy", path.batches), flags.get("optim", path.optimizer)
    return replace(path, batches=batches, optimizer=optimizer)


def choose_scoring_path(model: BertclsModel, plain: bool = False) -> ComputePath:
    """For the test and for prediction: fp32 and exact shortcuts, so the answers are the saved model's."""
    path = ComputePath(model.device.type, "scoring")
    if plain or path.device != "cpu":
        return path
    return replace(path, threads=hardware.cpu_threads(), shortcuts=tuple(_exact_shortcuts(model)))


def best_precision(device: str) -> tuple[str, str]:
    """Among the Trainer's own, with the reason."""
    if device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return "bf16", "the GPU has bf16"
    if device == "cuda" and torch.cuda.get_device_capability() >= (7, 0):
        return "fp16", "the GPU has fp16 but no bf16"
    if device == "cpu" and hardware.cpu_has("avx512_bf16", "amx_bf16"):
        return "bf16", "the CPU has bf16"
    return "fp32", "half precision is not known to be faster on this device"


def _precision(device: str, flags: Mapping[str, Any], plain: bool) -> tuple[str, str]:
    if flags.get("fp16") and device == "cpu":
        raise UserError("--fp16 needs a GPU, but this run is on the CPU. Leave it out.")
    for half in ("bf16", "fp16"):
        if flags.get(half):
            return half, f"--{half} was given"
    best, reason = ("fp32", "--plain was given") if plain else best_precision(device)
    return ("fp32", f"--{best} was turned off") if flags.get(best) is False else (best, reason)


def _on_cpu(path: ComputePath, model: BertclsModel, settings: Settings) -> ComputePath:
    path = replace(path, threads=hardware.cpu_threads())
    flags = settings.training
    if flags.get("torch_compile"):
        return replace(path, reason=f"{path.reason}; --torch_compile was given")
    shortcuts = _exact_shortcuts(model)
    if settings.freeze_encoder:
        encoder, unasked = model.config.encoder_config, settings.int8 and not flags.keys() & {"bf16", "fp16"}
        if unasked and suitability.can_run(encoder) and suitability.is_wide(encoder):
            shortcuts.append("onnxruntime")
            path = replace(path, reason=f"{path.reason}; many texts are encoded in int8")
    else:
        no_kernels = _why_no_kernels()
        no_int8 = no_kernels or _why_no_int8(model, settings)
        if no_int8:
            path = replace(path, reason=f"{path.reason}; no int8, as {no_int8}")
        else:
            precision, reason = _integer_precision()
            path = replace(path, precision=precision, reason=reason)
        if not no_kernels and path.precision != "bf16":
            shortcuts.append("dropout")
        # Of the backends, gloo alone adds up sparse gradients.
        usual = flags.get("optim", path.optimizer) == path.optimizer and flags.get("ddp_backend") in (None, "gloo")
        if not no_kernels and usual:
            shortcuts.append("adamw")
    return replace(path, shortcuts=tuple(shortcuts))


def _on_gpu(path: ComputePath, model: BertclsModel, flags: Mapping[str, Any]) -> ComputePath:
    obstacles = {
        "they have run on NVIDIA's GPUs only": torch.version.hip,
        "they have run in one process only": processes.count() > 1,
        "this kind of encoder may not allow them": model.encoder.config.model_type not in graphs.FAMILIES,
        "numeric columns are scaled from the CPU": model.config.numeric_columns,
        "--optim was given": flags.get("optim", path.optimizer) not in (path.optimizer, "adamw_torch", "sgd"),
        **{f"--{name} was given": flags.get(name) for name in NOT_IN_A_GRAPH},
    }
    if obstacle := next(filter(obstacles.get, obstacles), None):
        return replace(path, reason=f"{path.reason}; no graphs, as {obstacle}")
    return replace(path, shortcuts=("graphs",))


def _exact_shortcuts(model: BertclsModel) -> list[str]:
    applies = {"allocator": allocator.is_available(), "first_token": model.config.pooling in ("cls", "pooler")}
    return [name for name, holds in applies.items() if holds]


def _why_no_kernels() -> str | None:
    if not allocator.is_available():
        return "its kernels have run on Linux only"
    try:
        from bertcls.training.fast import kernels, rounding  # noqa: F401
    except (ImportError, RuntimeError) as error:  # The latter where no folder can hold its cache.
        return f"Numba did not load: {error}"
    return None if kernels.share_threads() else "Numba has no OpenMP here"


def _why_no_int8(model: BertclsModel, settings: Settings) -> str | None:
    if not settings.int8:
        return "--int8 was turned off"
    if settings.training.keys() & {"bf16", "fp16"}:
        return "a precision was given"
    if not hardware.cpu_has("avx2"):
        return "the CPU lacks AVX2"
    if hardware.cpu_has("amx_bf16"):
        return "it is not known to beat AMX"
    if model.encoder.config.hidden_size < suitability.NARROWEST_FOR_INT8:
        return "the encoder is too narrow to gain"
    if not PRODUCTS[_integer_precision()[0]].is_exact():
        return "torch's integer product failed a check"
    return None


def _integer_precision() -> tuple[str, str]:
    if hardware.cpu_has("avx512_vnni"):
        return "int8", "the CPU has VNNI"
    return "int7", "the CPU has AVX2 but no AVX-512 VNNI"
