"""From fp32 to int8 and back, for the three products of a linear layer.

Magnitudes are compared as integers, which vectorises and lets NaN through to the loss. `levels` is the
largest integer that a value may become.
"""

import numpy as np
from numba import float32, int8, int32, prange, uint32

from bertcls.training.fast.kernels import inline, kernel, noise

OUTLIERS = 8
STRIPES = 8
"""Columns are surveyed in this many stripes of rows, whatever the number of threads."""
MAGNITUDE = int32(0x7FFFFFFF)
TINY = float32(1e-30)
Arrays = tuple[np.ndarray, ...]


@inline
def _bits(value: float) -> np.int32:
    return np.float32(value).view(np.int32)


@inline
def _from_bits(bits: int) -> np.float32:
    return np.int32(bits).view(np.float32)


@inline
def _magnitude(value: float) -> int:
    return int32(_bits(value) & MAGNITUDE)


@inline
def _round_row(row: np.ndarray, factors: np.ndarray, levels: int, out: np.ndarray) -> float:
    """Returns the scale with which `row * factors` is about `out * scale`."""
    largest = int32(0)
    for j in range(len(row)):
        largest = int32(max(largest, _magnitude(row[j] * factors[j])))
    scale = _from_bits(largest) / float32(levels) + TINY
    inverse = float32(1) / scale
    for j in range(len(row)):
        out[j] = int8(int32(np.rint(row[j] * factors[j] * inverse)))
    return scale


@inline
def _raise_maxima(maxima: np.ndarray, row: np.ndarray, factor: float) -> None:
    for j in range(len(row)):
        maxima[j] = max(maxima[j], _magnitude(row[j] * factor))


@inline
def _over_stripes(maxima: np.ndarray) -> np.ndarray:
    largest = maxima[0].view(np.float32)
    for stripe in range(1, STRIPES):
        _raise_maxima(maxima[0], maxima[stripe].view(np.float32), float32(1))
    return largest


@inline
def _stripe(stripe: int, rows: int) -> range:
    return range(stripe * rows // STRIPES, (stripe + 1) * rows // STRIPES)


@kernel
def round_input(values: np.ndarray) -> Arrays:
    """A few of an encoder's features are up to a hundred times the rest, and would use up the 8 bits.

    The largest are shrunk until they fit, and what that takes from them stays in fp32. Of the others'
    excess, half moves to the weights. In BERT-base, the two steps cut the error of the last hidden state
    from 12% to 4%. Dropout changes it by 40%. Returns the fields of `int8.Rounded`.
    """
    tokens, features = values.shape
    maxima = np.zeros((STRIPES, features), np.int32)
    for stripe in prange(STRIPES):
        for i in _stripe(stripe, tokens):
            _raise_maxima(maxima[stripe], values[i], float32(1))
    largest, outliers = _over_stripes(maxima), np.empty(OUTLIERS, np.intp)
    for k in range(OUTLIERS):
        outliers[k] = maxima[0].argmax()
        maxima[0, outliers[k]] = -1  # Below every magnitude.
    for feature in outliers:
        largest[feature] = 0

    mean = float32(largest.mean()) + TINY
    moved, spread = np.empty(features, np.float32), np.empty(features, np.float32)
    factors = np.empty(features, np.float32)
    for j in range(features):
        moved[j] = spread[j] = np.sqrt(max(largest[j] / mean, float32(1)))
        factors[j] = float32(1) / moved[j]
    for feature in outliers:
        factors[feature] = 0
    integers, scales = np.empty(values.shape, np.int8), np.empty(tokens, np.float32)
    rest = np.empty((tokens, OUTLIERS), np.float32)
    for i in prange(tokens):
        scales[i] = _round_row(values[i], factors, 127, integers[i])
        for k in range(OUTLIERS):
            rest[i, k] = values[i, outliers[k]]

    for k in range(OUTLIERS):
        j = outliers[k]
        for i in range(tokens):
            spread[j] = max(spread[j], abs(rest[i, k]) / scales[i] / float32(127))
        for i in range(tokens):
            integers[i, j] = int8(int32(np.rint(rest[i, k] / scales[i] / spread[j])))
            rest[i, k] -= rest[i, k] / spread[j]
    return integers, scales, spread, moved, outliers, rest


@kernel
def round_weights(weight: np.ndarray, moved: np.ndarray, outliers: np.ndarray, levels: int) -> Arrays:
    """`weight * moved` as integers and a scale a row, and the outliers' weights as (outliers, outputs)."""
    integers, scales = np.empty(weight.shape, np.int8), np.empty(len(weight), np.float32)
    exact = np.empty((OUTLIERS, len(weight)), np.float32)
    for i in prange(len(weight)):
        scales[i] = _round_row(weight[i], moved, levels, integers[i])
        for k in range(OUTLIERS):
            exact[k, i] = weight[i, outliers[k]]
    return integers, scales, exact


@kernel
def round_gradient(values: np.ndarray, input_scales: np.ndarray, weight_scales: np.ndarray, levels: int) -> Arrays:
    """The gradient (tokens, outputs) with a scale a row, then with a scale a column, then its column sums.

    The second is rounded up or down by chance, so that many small values still add up to their true sum.
    """
    tokens, outputs = values.shape
    by_rows, row_scales = np.empty(values.shape, np.int8), np.empty(tokens, np.float32)
    maxima, sums = np.zeros((STRIPES, outputs), np.int32), np.zeros((STRIPES, outputs), np.float32)
    for stripe in prange(STRIPES):
        total = sums[stripe]
        for i in _stripe(stripe, tokens):
            row = values[i]
            row_scales[i] = _round_row(row, weight_scales, 127, by_rows[i])
            _raise_maxima(maxima[stripe], row, input_scales[i])
            for j in range(outputs):
                total[j] += row[j]

    column_scales, inverse, column_sums = _over_stripes(maxima), np.empty(outputs, np.float32), sums[0].copy()
    for j in range(outputs):
        column_scales[j] = column_scales[j] / float32(levels - 1) + TINY  # Leaves room to round up.
        inverse[j] = float32(1) / column_scales[j]
        for other in range(1, STRIPES):
            column_sums[j] += sums[other, j]
    by_columns = np.empty(values.shape, np.int8)
    for i in prange(tokens):
        source, target, factor = values[i], by_columns[i], input_scales[i]
        start, seed = uint32(i * outputs), _bits(source[0])
        for j in range(outputs):
            chance = float32(int32(noise(start + uint32(j), seed) >> uint32(8))) * float32(2.0**-24)
            target[j] = int8(int32(np.floor(source[j] * factor * inverse[j] + chance)))
    return by_rows, row_scales, by_columns, column_scales, column_sums


@kernel
def rescale(sums: np.ndarray, row_scales: np.ndarray, column_scales: np.ndarray) -> None:
    """Turns `sums`, int32 or fp32, into scaled fp32 values in the same memory."""
    for i in prange(len(sums)):
        row, scale = sums[i], row_scales[i]
        for j in range(len(row)):
            row[j] = np.float32(float32(row[j]) * scale * column_scales[j]).view(sums.dtype.type)


@kernel
def rescale_and_add(
    sums: np.ndarray,
    row_scales: np.ndarray,
    column_scales: np.ndarray,
    bias: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
) -> None:
    """As `rescale`, plus `bias + left @ right`, where `right` has a row for each outlier."""
    for i in prange(len(sums)):
        row, scale = sums[i], row_scales[i]
        for j in range(len(row)):
            value = float32(row[j]) * scale * column_scales[j] + bias[j]
            for k in range(OUTLIERS):
                value += left[i, k] * right[k, j]
            row[j] = np.float32(value).view(sums.dtype.type)
