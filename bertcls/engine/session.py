"""Running a graph over batches of rows."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bertcls.engine.rows import Rows
from bertcls.engine.weights import place_of

# Unless this is set when it loads, ONNX Runtime reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

if TYPE_CHECKING:
    from bertcls.engine.graph import Graph

MOST_BYTES_INLINE = 1_024
_FATAL_ONLY = 4


class Session:
    """`threads` work on each batch, and `workers` batches run at once. Many batches gain more from the latter."""

    def __init__(self, model: "Graph | Path", threads: int, workers: int = 1, brief: bool = False) -> None:
        """A `brief` session skips the time and memory that rearranging its weights would take."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, _FATAL_ONLY
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.disable_prepacking", str(int(brief)))
        source = model if isinstance(model, Path) else _with_weights_apart(model, options)
        self._session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
        self.inputs = [entry.name for entry in self._session.get_inputs()]
        self.workers = workers

    def run(self, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        return self._session.run(None, {name: inputs[name] for name in self.inputs})

    def over(self, rows: Rows, batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """The first output of each batch, in order."""

        def first_output(batch: np.ndarray) -> np.ndarray:
            return self.run(rows.batch(batch))[0]

        if self.workers == 1:
            yield from map(first_output, batches)
            return
        with ThreadPoolExecutor(self.workers) as pool:
            running: deque[Future[np.ndarray]] = deque()  # `pool.map` would pile up results before a slow reader.
            for batch in batches:
                running.append(pool.submit(first_output, batch))
                if len(running) > 2 * self.workers:
                    yield running.popleft().result()
            yield from (each.result() for each in running)


def _with_weights_apart(graph: "Graph", options: onnxruntime.SessionOptions) -> bytes:
    """The runtime maps those that lie in a file, and copies the others from `graph` as the session starts."""
    large = {name: array for name, array in graph.constants.items() if array.nbytes > MOST_BYTES_INLINE}
    places = {name: place_of(array) for name, array in large.items()}
    for folder in {place[0].parent for place in places.values() if place}:
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder))
    if handed := [name for name, place in places.items() if not place]:
        options.add_external_initializers(
            handed, [onnxruntime.OrtValue.ortvalue_from_numpy(large[name]) for name in handed]
        )
    return graph.model(apart=large).SerializeToString()
