"""When the engine applies. Asking imports none of it."""

import platform
import shutil
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from bertcls.engine.families import known
from bertcls.engine.rows import Rows

NARROWEST_FOR_INT8 = 256
MANY_TOKENS = 10_000
"""Fewer are scored before int8, or a GPU, would be ready."""


def can_run(encoder_config: Mapping[str, Any]) -> bool:
    return known(encoder_config) is not None and find_spec("onnxruntime") is not None


def is_much(rows: Rows) -> bool:
    return bool(rows.lengths.sum() >= MANY_TOKENS)


def is_wide(encoder_config: Mapping[str, Any]) -> bool:
    found = known(encoder_config)
    return found is not None and found[1]["hidden_size"] >= NARROWEST_FOR_INT8


def int8_pays(encoder_config: Mapping[str, Any], rows: Rows) -> bool:
    return is_much(rows) and is_wide(encoder_config)


def may_have_gpu() -> bool:
    """By its driver's tools. Only torch can tell for certain, and it takes seconds to load."""
    apple = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    return apple or any(map(shutil.which, ("nvidia-smi", "rocm-smi", "amd-smi", "xpu-smi")))
