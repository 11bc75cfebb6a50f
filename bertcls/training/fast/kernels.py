"""What our kernels share: passes over memory that would each take torch several.

Numba compiles them and caches them on disk. It needs no C compiler, and shares torch's OpenMP threads.
Every loop gives the same bytes for any number of threads.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from numba import uint32

_ONLY_PRANGE = dict.fromkeys(["comprehension", "reduction", "inplace_binop", "setitem", "numpy", "fusion"], False)
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}

inline = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Numba empties the options that it is given, so each kernel gets a copy."""
    return numba.njit(function, parallel=dict(_ONLY_PRANGE), cache=True, **_OPTIONS)


def share_threads() -> bool:
    """False where Numba has no OpenMP. Threads of its own would fight with torch's for the cores."""
    threads = torch.get_num_threads()
    numba.config.THREADING_LAYER = "omp"
    try:
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    except ValueError:
        return False
    finally:
        torch.set_num_threads(threads)
    return numba.threading_layer() == "omp"


def matrix(values: torch.Tensor) -> np.ndarray:
    """As the kernels take it: (all else, last dimension), in the same memory if that is contiguous."""
    return values.contiguous().numpy(force=True).reshape(-1, values.shape[-1])


@inline
def noise(index: int, seed: int) -> int:
    """32 random bits for a position, so that no mask needs storing."""
    bits = uint32(uint32(uint32(index) ^ uint32(seed)) * uint32(0x9E3779B1))
    bits = uint32(uint32(bits ^ uint32(bits >> uint32(15))) * uint32(0x85EBCA6B))
    bits = uint32(uint32(bits ^ uint32(bits >> uint32(13))) * uint32(0xC2B2AE35))
    return uint32(bits ^ uint32(bits >> uint32(16)))
