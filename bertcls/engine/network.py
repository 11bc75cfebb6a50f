"""`BertclsModel` as an ONNX graph, for the encoders in `families`. Batches are padded on the right."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bertcls.engine.families import known
from bertcls.engine.graph import Graph, Value

HIDDEN = -1e30
"""The attention score of padding."""
MPNET_BUCKET_STARTS = [1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 23, 32, 46, 64, 91]
"""The distances at which MPNet's next learned bias begins. Each direction has 16."""


class Network:
    """Writes the model into `graph`. Between layers, all tokens of a batch are the rows of one matrix."""

    def __init__(self, graph: Graph, config: Mapping[str, Any], typed: bool) -> None:
        if not (found := known(config["encoder_config"])):
            raise ValueError(f"No graph is written for {config['encoder_config']['model_type']} encoders.")
        self.graph, self.op, self.config, (self.family, self.encoder) = graph, graph.op, config, found
        self.width, self.heads = self.encoder["hidden_size"], self.encoder["num_attention_heads"]
        self.ids = graph.input("input_ids", np.int64, "texts", "tokens")
        self.real = graph.cast(graph.input("attention_mask", np.int64, "texts", "tokens"), bool)
        self.types = graph.input("token_type_ids", np.int64, "texts", "tokens") if typed else graph.value(0)
        self.texts = self.op("Shape", self.ids, end=1)

    def states(self) -> None:
        """Makes the encoder's last hidden state the output."""
        self.graph.output("states", self._by_text(self._encoded(False), self.width), "texts", "tokens", self.width)

    def logits(self) -> None:
        op, config = self.op, self.config
        features = self._pooled()
        if columns := config.get("numeric_columns"):
            numbers = self.graph.input("numeric_features", np.float32, "texts", len(columns))
            standard = op("Div", op("Sub", numbers, config["numeric_mean"]), config["numeric_scale"])
            features = op("Concat", features, op("Where", op("IsNaN", standard), 0.0, standard), axis=1)
        scale = config.get("target_scale", 1.0) / config.get("calibration_temperature", 1.0)
        scaled = op("Mul", self.graph.dense(features, "classifier"), scale)
        self.graph.output("logits", op("Add", scaled, config.get("target_mean", 0.0)), "texts", len(config["id2label"]))

    def _pooled(self) -> Value:
        op, pooling = self.op, self.config["pooling"]
        if pooling in ("cls", "pooler"):
            first = self._encoded(first_token_only=True)
            return first if pooling == "cls" else op("Tanh", self.graph.dense(first, "encoder.pooler.dense"))
        states = self._by_text(self._encoded(False), self.width)
        scores: Any = 0.0
        if pooling == "attention":
            scores = op("MatMul", states, self.graph.weights["pooling.score.weight"][0])
        shares = op("Unsqueeze", op("Softmax", op("Where", self.real, scores, HIDDEN)), [1])
        return op("Squeeze", op("MatMul", shares, states), [1])

    def _encoded(self, first_token_only: bool) -> Value:
        states, bias, layers = self._embedded(), self._attention_bias(), self.encoder["num_hidden_layers"]
        for index in range(layers):
            name = f"encoder.{self.family.layer}.{index}."
            states = self._layer(states, bias, name, first_token_only and index == layers - 1)
        return states

    def _embedded(self) -> Value:
        op, weights = self.op, self.graph.weights

        def looked_up(table: str, ids: Value) -> Value:
            return op("Gather", weights[f"encoder.embeddings.{table}_embeddings.weight"], ids)

        total = looked_up("word", self.ids)
        if self.encoder.get("type_vocab_size"):
            total = op("Add", total, looked_up("token_type", self.types))
        positions = self._places()
        if self.family.counts_from_padding:
            padding = self.encoder["pad_token_id"]
            counted = self.graph.cast(op("Not", op("Equal", self.ids, padding)), np.int64)
            positions = op("Add", op("Mul", op("CumSum", counted, 1), counted), padding)
        total = op("Flatten", op("Add", total, looked_up("position", positions)), axis=2)
        states = self._normed(total, "encoder.embeddings.LayerNorm")
        narrow = self.encoder["model_type"] == "electra" and self.encoder["embedding_size"] != self.width
        return self.graph.dense(states, "encoder.embeddings_project") if narrow else states

    def _attention_bias(self) -> Value:
        """Broadcasts to (texts, heads, tokens, tokens)."""
        op = self.op
        bias = op("Unsqueeze", op("Where", self.real, 0.0, HIDDEN), [1, 2])
        if self.encoder["model_type"] != "mpnet":
            return bias
        learned = self.graph.weights["encoder.encoder.relative_attention_bias.weight"]
        far = self.encoder["max_position_embeddings"]
        distances = np.arange(-far, far)
        buckets = np.searchsorted(MPNET_BUCKET_STARTS, abs(distances), side="right") + 16 * (distances > 0)
        places = self._places()
        ahead = op("Sub", op("Add", places, far), op("Unsqueeze", places, [1]))
        return op("Add", bias, op("Gather", learned[buckets].T, ahead, axis=1))

    def _layer(self, states: Value, bias: Value, name: str, first_token_only: bool) -> Value:
        op, family = self.op, self.family

        def linear(rows: Value, part: str) -> Value:
            return self.graph.linears(rows, name + part)[0]

        def by_head(rows: Value) -> Value:
            return op("Transpose", self._by_text(rows, self.heads, self.width // self.heads), perm=(0, 2, 1, 3))

        if first_token_only:
            key, value = self.graph.linears(states, *(name + part for part in family.query_key_value[1:]))
            states, bias = op("Gather", self._by_text(states, self.width), 0, axis=1), op("Slice", bias, [0], [1], [-2])
            query = linear(states, family.query_key_value[0])
        else:
            query, key, value = self.graph.linears(states, *(name + part for part in family.query_key_value))
        scores = op("MatMul", by_head(query), op("Transpose", by_head(key), perm=(0, 1, 3, 2)))
        shares = op("Softmax", op("Add", op("Mul", scores, (self.width // self.heads) ** -0.5), bias))
        read = op("Transpose", op("MatMul", shares, by_head(value)), perm=(0, 2, 1, 3))
        mixed = linear(op("Reshape", read, [-1, self.width]), family.mix)
        states = self._normed(op("Add", mixed, states), name + family.mix_norm)
        fed = linear(op("Gelu", linear(states, family.widen)), family.narrow)
        return self._normed(op("Add", fed, states), name + family.last_norm)

    def _places(self) -> Value:
        return self.op("Range", 0, self.op("Gather", self.op("Shape", self.ids), 1), 1)

    def _by_text(self, rows: Value, *features: int) -> Value:
        """As (texts, tokens, *features)."""
        return self.op("Reshape", rows, self.op("Concat", self.texts, [-1, *features], axis=0))

    def _normed(self, rows: Value, name: str) -> Value:
        gain, shift = (self.graph.weights[f"{name}.{part}"] for part in ("weight", "bias"))
        return self.op("LayerNormalization", rows, gain, shift, epsilon=self.encoder["layer_norm_eps"])
