"""Passes over memory that would each take torch several, compiled by Numba and cached on disk.

Numba needs no C compiler, and shares torch's OpenMP threads. Every loop gives the same bytes for any number
of threads. Magnitudes are compared as integers, which vectorises and lets NaN through to the loss.
"""

import numba
import numpy as np
import torch
from numba import float32, int8, int32, prange, uint32

STRIPES = 16
MAGNITUDE = int32(0x7FFFFFFF)
TINY = float32(1e-30)

_inline = numba.njit(forceinline=True)
_kernel = numba.njit(parallel=True, cache=True, error_model="numpy", fastmath={"contract"})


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
    return values.detach().contiguous().view(-1, values.shape[-1]).numpy()


@_inline
def _bits(value: float) -> np.int32:
    return np.float32(value).view(np.int32)


@_inline
def _from_bits(bits: int) -> np.float32:
    return np.int32(bits).view(np.float32)


@_inline
def _magnitude(value: float) -> int:
    return int32(_bits(value) & MAGNITUDE)


@_inline
def _noise(index: int, seed: int) -> int:
    """32 random bits for a position, so that no mask needs storing."""
    bits = uint32(uint32(uint32(index) ^ uint32(seed)) * uint32(0x9E3779B1))
    bits = uint32(uint32(bits ^ uint32(bits >> uint32(15))) * uint32(0x85EBCA6B))
    bits = uint32(uint32(bits ^ uint32(bits >> uint32(13))) * uint32(0xC2B2AE35))
    return uint32(bits ^ uint32(bits >> uint32(16)))


@_inline
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = float32(0)
    for index in range(len(coefficients)):
        total = total * x + coefficients[index]
    return total


@_kernel
def dropout(values: np.ndarray, out: np.ndarray, share: float, seed: int) -> None:
    """Both are (rows, columns)."""
    threshold, kept = uint32(share * 2.0**32), float32(1 / (1 - share))
    columns = values.shape[1]
    for i in prange(len(values)):
        source, target, start = values[i], out[i], uint32(i * columns)
        for j in range(columns):
            target[j] = source[j] * (kept if _noise(start + uint32(j), seed) >= threshold else float32(0))


@_kernel
def times_s_curve(
    factors: np.ndarray, values: np.ndarray, coefficients: tuple[float, ...], reach: float, out: np.ndarray
) -> None:
    """`factors * (1/2 + t * P(t * t))`, where `t` is `values / reach`, held between -1 and 1."""
    inverse = float32(1 / reach)
    for i in prange(len(values)):
        factor, source, target = factors[i], values[i], out[i]
        for j in range(len(source)):
            t = min(max(source[j] * inverse, float32(-1)), float32(1))
            target[j] = factor[j] * (float32(0.5) + t * _polynomial(coefficients, t * t))


@_kernel
def survey_columns(values: np.ndarray, row_factors: np.ndarray, maxima: np.ndarray, sums: np.ndarray) -> None:
    """For each stripe of rows, each column's largest scaled magnitude and its plain sum. Both start as zeros."""
    rows, stripes = len(values), len(maxima)
    for stripe in prange(stripes):
        largest, total = maxima[stripe], sums[stripe]
        for i in range(stripe * rows // stripes, (stripe + 1) * rows // stripes):
            source, factor = values[i], row_factors[i]
            for j in range(len(source)):
                largest[j] = max(largest[j], _magnitude(source[j] * factor))
                total[j] += source[j]


@_kernel
def quantize_rows(values: np.ndarray, column_factors: np.ndarray, out: np.ndarray, scales: np.ndarray) -> None:
    """`values * column_factors` is about `out * scales[:, None]`."""
    for i in prange(len(values)):
        source, target, largest = values[i], out[i], int32(0)
        for j in range(len(source)):
            largest = int32(max(largest, _magnitude(source[j] * column_factors[j])))
        scale = _from_bits(largest) / float32(127) + TINY
        scales[i], inverse = scale, float32(1) / scale
        for j in range(len(source)):
            target[j] = int8(int32(np.rint(source[j] * column_factors[j] * inverse)))


@_kernel
def quantize_dithered(values: np.ndarray, row_factors: np.ndarray, column_factors: np.ndarray, out: np.ndarray) -> None:
    """Rounds up or down by chance, so that many small values still add up to their true sum."""
    columns = values.shape[1]
    for i in prange(len(values)):
        source, target, factor = values[i], out[i], row_factors[i]
        start, seed = uint32(i * columns), _bits(source[0])
        for j in range(columns):
            chance = float32(int32(_noise(start + uint32(j), seed) >> uint32(8))) * float32(2.0**-24)
            target[j] = int8(int32(np.floor(source[j] * factor * column_factors[j] + chance)))


@_kernel
def rescale(sums: np.ndarray, row_scales: np.ndarray, column_scales: np.ndarray, bias: np.ndarray) -> None:
    """Turns int32 `sums` into the bits of fp32 values, in place."""
    for i in prange(len(sums)):
        row, scale = sums[i], row_scales[i]
        for j in range(len(row)):
            row[j] = _bits(float32(row[j]) * scale * column_scales[j] + bias[j])
