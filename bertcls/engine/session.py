"""Running a graph over batches of rows."""

import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from bertcls.engine.rows import Rows

# Unless this is set when it loads, ONNX Runtime reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

if TYPE_CHECKING:
    from bertcls.engine.graph import Graph

MOST_BYTES_INLINE = 1_024
_ERRORS_ONLY = 3


class Session:
    """`threads` work on each batch, and `workers` batches run at once. Many batches gain more from the latter."""

    def __init__(
        self, model: bytes | Path, threads: int, workers: int = 1, constants: Mapping[str, np.ndarray] | None = None
    ) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, _ERRORS_ONLY
        options.add_session_config_entry("session.force_spinning_stop", "1")
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in (constants or {}).values()]
        if constants:
            options.add_external_initializers(list(constants), values)  # The session copies them.
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self.inputs = [entry.name for entry in self._session.get_inputs()]
        self.workers = workers

    @classmethod
    def of_graph(cls, graph: "Graph", threads: int, workers: int = 1) -> Self:
        large = {name: array for name, array in graph.constants.items() if array.nbytes > MOST_BYTES_INLINE}
        return cls(graph.model(apart=large).SerializeToString(), threads, workers, large)

    def run(self, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        return self._session.run(None, {name: inputs[name] for name in self.inputs})

    def over(self, rows: Rows, batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """The first output of each batch, in order."""

        def first_output(batch: np.ndarray) -> np.ndarray:
            return self.run(rows.batch(batch))[0]

        pool = ThreadPoolExecutor(self.workers)
        try:
            yield from (pool.map if self.workers > 1 else map)(first_output, batches)
        finally:
            pool.shutdown(cancel_futures=True)
