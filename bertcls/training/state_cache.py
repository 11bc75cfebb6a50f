"""A frozen encoder's output, computed once and kept in files.

The system keeps a file in memory while it fits. It only ever grows by whole batches, so an
interrupted run goes on from its end.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bertcls.engine.rows import Rows, sorted_batches
from bertcls.log import progress_bar
from bertcls.model import BertclsModel
from bertcls.model.pooling import Pooling
from bertcls.tasks.base import Scored
from bertcls.training import handover, signals
from bertcls.training.batching import tensors
from bertcls.training.path import ComputePath
from bertcls.training.scoring import tokens_a_batch


@dataclass(frozen=True)
class Store:
    """Where the files go, and the poolings of other runs that the same pass should serve."""

    folder: Path
    poolings: tuple[str, ...] = ()


@dataclass(frozen=True)
class _File:
    path: Path
    dtype: np.dtype
    offsets: np.ndarray
    """Where each batch starts, and where the last one ends."""

    @property
    def written(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    @property
    def whole_batches(self) -> int:
        return int(np.searchsorted(self.offsets, self.written, side="right")) - 1

    def read(self, index: int) -> np.ndarray:
        start, end = self.offsets[index : index + 2]
        return np.fromfile(self.path, self.dtype, (end - start) // self.dtype.itemsize, offset=start)


class StateCache:
    """One fp32 vector a text or, where the pooling has weights to learn, one a token: in fp16, unless `exact`."""

    def __init__(self, model: BertclsModel, rows: Rows, store: Store, name: str, exact: bool = False) -> None:
        self.model, self.rows = model, rows
        batch_tokens = tokens_a_batch(model.device)  # Another device lays the batches out differently.
        self.batches = sorted_batches(rows.lengths, batch_tokens)
        self.width = model.encoder.config.hidden_size
        self.files: dict[str, _File] = {}
        # A model that pools otherwise has no pooler.
        for pooling in (model.config.pooling, *(other for other in store.poolings if other != "pooler")):
            by_token = pooling == "attention"
            dtype = np.dtype(np.float16 if by_token and not exact else np.float32)
            vectors = [len(batch) * (rows.lengths[batch[0]] if by_token else 1) for batch in self.batches]
            offsets = np.cumsum([0, *vectors]) * self.width * dtype.itemsize
            self.files[pooling] = _File(store.folder / f"{name}.{pooling}.{batch_tokens}", dtype, offsets)

    @property
    def size(self) -> int:
        return sum(int(file.offsets[-1]) for file in self.files.values())

    @property
    def written(self) -> int:
        return sum(file.written for file in self.files.values())

    @torch.no_grad()
    def fill(self, path: ComputePath) -> None:
        pending = {pooling: file for pooling, file in self.files.items() if file.whole_batches < len(self.batches)}
        if not pending:
            return
        done = min(file.whole_batches for file in pending.values())
        left = self.batches[done:]
        self.model.eval()
        with ExitStack() as stack, progress_bar("Encoding", len(self.batches), "batch", done) as bar:
            opened = {pooling: stack.enter_context(file.path.open("ab")) for pooling, file in pending.items()}
            for pooling, file in pending.items():
                opened[pooling].truncate(int(file.offsets[done]))
            for batch, (last, pooler_output) in zip(left, self._encoded(left, path), strict=True):
                mask = self._mask(batch)
                for pooling, file in pending.items():
                    states = last if pooling == "attention" else Pooling(pooling, self.width)(last, mask, pooler_output)
                    opened[pooling].write(states.float().cpu().numpy().astype(file.dtype).tobytes())
                bar.update()
                signals.stop_if_asked()

    def _encoded(self, batches: list[np.ndarray], path: ComputePath) -> Iterator[tuple[Tensor, Tensor | None]]:
        """The last hidden state and any pooler's output."""
        model = self.model
        if "onnxruntime" in path.shortcuts and handover.pays(model, self.rows):
            for states in map(torch.from_numpy, handover.states(model, self.rows, batches)):
                yield states, model.encoder.pooler(states) if model.config.pooling == "pooler" else None
            return
        for batch in batches:
            inputs = tensors(self.rows, batch, model.device)
            with path.autocast():
                encoded = model.encoder(**{name: inputs[name] for name in ("attention_mask", *self.rows.tokens)})
            yield encoded.last_hidden_state, encoded.get("pooler_output")

    def _mask(self, batch: np.ndarray) -> Tensor:
        lengths = self.rows.lengths[batch, None]
        return torch.from_numpy(np.arange(lengths.max()) < lengths).to(self.model.device)

    def pooled(self, index: int) -> Tensor:
        """(texts, hidden) for `self.batches[index]`, through the model's pooling as it is now."""
        batch, device, pooling = self.batches[index], self.model.device, self.model.config.pooling
        states = torch.from_numpy(self.files[pooling].read(index)).to(device).float().view(len(batch), -1, self.width)
        if pooling != "attention":
            return states[:, 0]
        return self.model.pooling(states, self._mask(batch))

    def numbers(self, index: int) -> Tensor | None:
        numbers = self.rows.numbers
        return None if numbers is None else torch.from_numpy(numbers[self.batches[index]]).float()

    def features(self, index: int) -> Tensor:
        """The head's input."""
        return self.model.with_numbers(self.pooled(index), self.numbers(index))

    @torch.no_grad()
    def write_features(self, matrix: np.ndarray) -> None:
        """In the order of the rows."""
        for index, batch in enumerate(self.batches):
            matrix[batch] = self.features(index).cpu().numpy()

    @torch.no_grad()
    def scored(self) -> Scored:
        self.model.eval()
        for index, batch in enumerate(self.batches):
            yield batch, self.model.head(self.pooled(index), self.numbers(index)).cpu().numpy()
