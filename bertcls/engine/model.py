"""One model's weights, as the graphs and sessions that run them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from bertcls.cores import usable_cores
from bertcls.engine.graph import Graph
from bertcls.engine.int8 import Features, Int8Graph, levels_here
from bertcls.engine.network import Network
from bertcls.engine.rows import Rows
from bertcls.engine.session import Session

SAMPLE_TOKENS, FEWEST_SAMPLE_ROWS = 768, 3


@dataclass
class Model:
    """`config` is a `BertclsConfig` as a dict, with an encoder that `families` knows."""

    config: Mapping[str, Any]
    weights: Mapping[str, np.ndarray]
    typed: bool
    """Whether the tokenizer gives `token_type_ids`."""
    output: Literal["logits", "states"] = "logits"
    _rounded: Session | None = field(default=None, init=False)

    @cached_property
    def exact(self) -> Session:
        """For the quickest answer to a few texts."""
        return Session(self.graph(), usable_cores())

    @cached_property
    def exact_in_bulk(self) -> Session:
        return Session(self.graph(), 1, usable_cores())

    def rounded(self, rows: Rows) -> Session:
        """In int8. The first call's `rows` prepare it."""
        self._rounded = self._rounded or Session(self.int8_graph(rows, levels_here()), 1, usable_cores())
        return self._rounded

    def graph(self) -> Graph:
        return self._written(Graph(self.weights))

    def int8_graph(self, rows: Rows, levels: int) -> Graph:
        return self._written(Int8Graph(self.weights, self._features(rows), levels))

    def _written(self, graph: Graph) -> Graph:
        getattr(Network(graph, self.config, self.typed), self.output)()
        return graph

    def _features(self, rows: Rows) -> dict[str, Features]:
        """What the linear layers read on rows of all lengths. They go one by one, so that no padding counts."""
        graph = self.graph()
        for name, value in graph.linear_inputs.items():
            graph.output(f"{name}.largest", graph.op("ReduceMax", graph.op("Abs", value), [0], keepdims=0), name)
            graph.output(f"{name}.mean", graph.op("ReduceMean", value, [0], keepdims=0), name)
        count = max(FEWEST_SAMPLE_ROWS, int(SAMPLE_TOKENS / rows.lengths.mean()))
        sample = np.argsort(rows.lengths, kind="stable")[((np.arange(count) + 0.5) * len(rows) / count).astype(int)]
        session = Session(graph, usable_cores(), brief=True)
        found = list(zip(*(session.run(rows.batch([row]))[1:] for row in sample), strict=True))
        shares = (rows.lengths[sample] / rows.lengths[sample].sum()).astype(np.float32)
        return {
            name: Features(np.max(largest, axis=0), shares @ np.array(means))
            for name, largest, means in zip(graph.linear_inputs, found[::2], found[1::2], strict=True)
        }
