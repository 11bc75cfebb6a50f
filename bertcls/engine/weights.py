"""A saved model's weights where they lie in its file. The safetensors library would copy each, and not say where."""

import json
from pathlib import Path

import numpy as np

from bertcls.errors import UserError


class SavedWeights(dict[str, np.ndarray]):
    """The file has a header's length, that header in JSON, and the tensors. They must be in fp32."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            whole = np.memmap((folder / "model.safetensors").resolve(), np.uint8, "r")
            start = 8 + int(whole[:8].view("<u8")[0])
            for name, entry in json.loads(whole[8:start].tobytes()).items():
                if entry.get("dtype") == "F32":
                    self[name] = whole[start:][slice(*entry["data_offsets"])].view("<f4").reshape(entry["shape"])
        except (OSError, ValueError) as error:
            raise UserError(f"The model in {folder} cannot be read: {error}") from None

    def __missing__(self, name: str) -> np.ndarray:
        raise UserError(f"{self.folder} lacks some of the model's weights in fp32, such as {name}.")


def place_of(array: np.ndarray) -> tuple[Path, int] | None:
    """The file and the offset of one of those weights. None for any other array."""
    if not (isinstance(array, np.memmap) and isinstance(array.base, np.memmap) and array.filename):
        return None
    return Path(array.filename), array.ctypes.data - array.base.ctypes.data
