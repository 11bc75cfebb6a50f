"""A frozen encoder's output, computed once and kept in a file.

The system keeps the file in memory while it fits. It only ever grows by whole batches, so an
interrupted run goes on from its end.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bertcls.log import progress_bar
from bertcls.model import BertclsModel
from bertcls.training import signals
from bertcls.training.batching import sorted_batches
from bertcls.training.path import ComputePath
from bertcls.training.rows import Rows
from bertcls.training.scoring import tokens_a_batch


class StateCache:
    """One fp32 vector a text or, where the pooling has weights to learn, one fp16 vector a token."""

    def __init__(self, model: BertclsModel, rows: Rows, file: Path) -> None:
        self.model, self.rows = model, rows
        self.by_token = model.config.pooling == "attention"
        self.dtype = np.dtype(np.float16 if self.by_token else np.float32)
        batch_tokens = tokens_a_batch(model.device)
        self.file = file.with_suffix(f".{batch_tokens}")  # Another device lays the batches out differently.
        self.batches = sorted_batches(rows.lengths, batch_tokens)
        self.width = model.encoder.config.hidden_size
        vectors = [len(batch) * (rows.lengths[batch[0]] if self.by_token else 1) for batch in self.batches]
        self.offsets = np.cumsum([0, *vectors]) * self.width * self.dtype.itemsize

    @property
    def size(self) -> int:
        return int(self.offsets[-1])

    @property
    def written(self) -> int:
        return self.file.stat().st_size if self.file.exists() else 0

    @torch.no_grad()
    def fill(self, path: ComputePath) -> None:
        done = int(np.searchsorted(self.offsets, self.written, side="right")) - 1
        self.model.eval()
        bar = progress_bar("Encoding", len(self.batches), "batch", done)
        with self.file.open("ab") as file, bar:
            file.truncate(int(self.offsets[done]))
            for batch in self.batches[done:]:
                signals.stop_if_asked()
                file.write(self._encode(batch, path).cpu().numpy().astype(self.dtype).tobytes())
                bar.update()

    def pooled(self, index: int) -> Tensor:
        """(texts, hidden) for `self.batches[index]`, through the model's pooling as it is now."""
        batch, device = self.batches[index], self.model.device
        start, end = self.offsets[index : index + 2]
        values = np.fromfile(self.file, self.dtype, (end - start) // self.dtype.itemsize, offset=start)
        states = torch.from_numpy(values).to(device).float().view(len(batch), -1, self.width)
        if not self.by_token:
            return states[:, 0]
        mask = np.arange(states.shape[1]) < self.rows.lengths[batch, None]
        return self.model.pooling(states, torch.from_numpy(mask).to(device))

    def _encode(self, batch: np.ndarray, path: ComputePath) -> Tensor:
        inputs = {name: value.to(self.model.device) for name, value in self.rows.batch(batch).items()}
        mask = inputs["attention_mask"]
        with path.autocast():
            encoded = self.model.encoder(attention_mask=mask, **{name: inputs[name] for name in self.rows.tokens})
        if self.by_token:
            return encoded.last_hidden_state.float()
        return self.model.pooling(encoded.last_hidden_state, mask, encoded.get("pooler_output"))
