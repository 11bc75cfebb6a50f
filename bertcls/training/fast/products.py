"""The integer matrix product, for each kind of CPU. Both come from oneDNN, through torch."""

from abc import ABC, abstractmethod

import numpy as np
import torch


class Product(ABC):
    levels: int
    """One of the two operands must keep within this. The other has all 8 bits."""

    @abstractmethod
    def __call__(self, left: np.ndarray, right: np.ndarray, left_is_narrow: bool = False) -> np.ndarray:
        """The sums, in int32 or fp32."""

    def is_exact(self) -> bool:
        """Tries the largest operands, since a sum that saturates raises no error."""
        signs = np.random.default_rng(0).choice(np.array([-1, 1], np.int8), (40, 64))
        wide, narrow = signs * 127, signs * self.levels
        wanted = wide.astype(np.int32) @ narrow.T
        try:
            return all(np.array_equal(sums, wanted) for sums in (self(wide, narrow.T), self(narrow, wide.T, True)))
        except (AttributeError, RuntimeError):  # A torch that was built without the operator.
            return False


class EightBitProduct(Product):
    """For AVX-512 VNNI. Without it, `torch._int_mm` is far slower than fp32."""

    levels = 127

    def __call__(self, left: np.ndarray, right: np.ndarray, left_is_narrow: bool = False) -> np.ndarray:
        return torch._int_mm(torch.from_numpy(left), torch.from_numpy(right)).numpy()


class SevenBitProduct(Product):
    """For AVX2, which adds pairs of products in 16 bits. They fit if one operand keeps to 7 bits."""

    levels = 63

    def __call__(self, left: np.ndarray, right: np.ndarray, left_is_narrow: bool = False) -> np.ndarray:
        zero = self.levels + 1 if left_is_narrow else 128
        unsigned = torch.from_numpy(left).contiguous().view(torch.uint8) + zero
        packed = torch.ops.onednn.qlinear_prepack(torch.from_numpy(right.T).contiguous(), None)  # It ignores strides.
        scales, zeros = torch.ones(right.shape[1]), torch.zeros(right.shape[1], dtype=torch.long)
        return torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, zero, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
        ).numpy()


PRODUCTS = {"int8": EightBitProduct(), "int7": SevenBitProduct()}
