"""From texts to `Rows`, through the tokenizers library alone."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tokenizers

from bertcls.data.pairs import parts
from bertcls.engine.rows import Rows
from bertcls.errors import UserError

CHUNK = 1_000
_FIELDS = {"input_ids": "ids", "token_type_ids": "type_ids"}


@dataclass
class BareTokenizer:
    """Cuts texts as `pipeline(..., truncation=True)` and the model do between them."""

    backend: tokenizers.Tokenizer
    """It truncates, and does not pad."""
    pad_token_id: int
    input_names: Sequence[str]
    ends: Sequence[int]
    """The model's `kept_ends`."""
    limit: int
    """Where the backend truncates."""

    @property
    def max_length(self) -> int:
        return sum(self.ends) or self.limit

    @property
    def typed(self) -> bool:
        return "token_type_ids" in self.input_names

    def encode(self, texts: Sequence[str]) -> list[tokenizers.Encoding]:
        """Pass their lists through `kept`."""
        return self.backend.encode_batch(list(map(parts, texts)))

    def kept[T](self, tokens: list[T]) -> list[T]:
        return tokens[: self.ends[0]] + tokens[-self.ends[1] :] if len(tokens) > self.max_length else tokens

    def is_cut(self, encoding: tokenizers.Encoding) -> bool:
        return bool(encoding.overflowing) or len(encoding) > self.max_length

    def __call__(self, texts: Sequence[str]) -> Rows:
        chunks = (texts[start : start + CHUNK] for start in range(0, max(1, len(texts)), CHUNK))
        return self._as_rows(pa.concat_tables(map(self._table, chunks)))

    def _table(self, texts: Sequence[str]) -> pa.Table:
        encodings = self.encode(texts)
        columns = {
            name: pa.array([self.kept(getattr(each, field)) for each in encodings], pa.list_(pa.int32()))
            for name, field in _FIELDS.items()
            if name in self.input_names
        }
        return pa.table({**columns, "cut": pa.array(map(self.is_cut, encodings), pa.bool_())})

    def _as_rows(self, encoded: pa.Table) -> Rows:
        names = [name for name in encoded.column_names if name != "cut"]
        return Rows(
            tokens={name: pc.list_flatten(encoded[name]).to_numpy() for name in names},
            lengths=pc.list_value_length(encoded["input_ids"]).to_numpy().astype(np.int64),
            pad_token_id=self.pad_token_id,
            cut=encoded["cut"].to_numpy(),
        )


def saved_tokenizer(folder: Path, ends: Sequence[int], paired: bool) -> BareTokenizer | None:
    """Of a model that bertcls saved. None where only transformers knows whether a pair has token types."""
    try:
        options = json.loads((folder / "tokenizer_config.json").read_bytes())
        backend = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        backend.no_padding()
        backend.enable_truncation(options["model_max_length"], direction=options.get("truncation_side", "right"))
        pad_token_id = backend.encode(options["pad_token"], add_special_tokens=False).ids[0]
        backend.encode_special_tokens = options.get("split_special_tokens", False)
    except Exception as error:  # The tokenizers library raises this class itself.
        raise UserError(f"The tokenizer in {folder} cannot be read: {error}") from None
    names = options.get("model_input_names")
    if paired and not names:
        return None
    return BareTokenizer(backend, pad_token_id, names or ["input_ids"], ends, options["model_max_length"])
