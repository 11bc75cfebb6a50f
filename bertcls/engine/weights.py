"""A saved model's weights where they lie in its file. The safetensors library would copy each, and not say where."""

import json
import os
from pathlib import Path

import numpy as np

from bertcls.errors import UserError


class _Mapped(np.memmap):
    """A file's bytes."""

    status: os.stat_result


class SavedWeights(dict[str, np.ndarray]):
    """The file has a header's length, that header in JSON, and the tensors. They must be in fp32."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            file = (folder / "model.safetensors").resolve()
            whole = _Mapped(file, np.uint8, "r")
            whole.status = file.stat()
            start = 8 + int(whole[:8].view("<u8")[0])
            for name, entry in json.loads(whole[8:start].tobytes()).items():
                if entry.get("dtype") == "F32":
                    self[name] = whole[start:][slice(*entry["data_offsets"])].view("<f4").reshape(entry["shape"])
        except (OSError, ValueError) as error:
            raise UserError(f"The model in {folder} cannot be read: {error}") from None

    def __missing__(self, name: str) -> np.ndarray:
        raise UserError(f"{self.folder} lacks some of the model's weights in fp32, such as {name}.")


def place_of(array: np.ndarray) -> tuple[Path, int] | None:
    """The file and the offset of one of those weights. None for any other array, or if the file has been replaced."""
    if not isinstance(whole := array.base, _Mapped):
        return None
    file = Path(str(whole.filename))
    return (
        (file, array.ctypes.data - whole.ctypes.data)
        if file.exists() and os.path.samestat(file.stat(), whole.status)
        else None
    )
