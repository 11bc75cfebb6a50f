"""Tokenizing for training, and the choice of how much of a text to keep."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from tokenizers import Encoding
from transformers import PreTrainedTokenizerBase

from bertcls.data.pairs import Pair, parts
from bertcls.engine.rows import Rows
from bertcls.engine.tokenizing import CHUNK, BareTokenizer
from bertcls.log import progress_bars_off

COVERED_SHARE = 0.99
SHORTEST_DEFAULT = 32
LENGTH_SAMPLE = 2_000
UNLIMITED = 10**7
"""The `model_max_length` of a tokenizer whose model cuts the texts itself."""


class Tokenizer(BareTokenizer):
    """With the `stock` one of transformers, which training saves and which knows the special tokens."""

    def __init__(self, stock: PreTrainedTokenizerBase, ends: Sequence[int] = ()) -> None:
        super().__init__(
            stock.backend_tokenizer, stock.pad_token_id, stock.model_input_names, ends, stock.model_max_length
        )
        self.stock = stock

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        """Each call of `stock` sets the backend's truncation anew."""
        if not texts:
            return []
        return self.stock(list(map(parts, texts)), truncation=True, return_attention_mask=False).encodings

    def cached(self, texts: Sequence[str], cache_dir: str | Path | None) -> Rows:
        """Through `datasets.map`, done once for the same texts and tokenizer."""
        import datasets

        if not texts:
            return self(texts)
        folder = Path(cache_dir or datasets.config.HF_DATASETS_CACHE).expanduser() / "bertcls"
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)  # Token ids give the texts away.
        key = self._cache_key(texts)
        with progress_bars_off(datasets.utils.logging):
            encoded = datasets.Dataset(pa.table({"row": np.arange(len(texts))}), fingerprint=key).map(
                lambda chunk: self._table([texts[row] for row in chunk["row"]]),
                batched=True,
                batch_size=CHUNK,
                remove_columns="row",
                cache_file_name=str(folder / f"{key}.arrow"),
                new_fingerprint=key,
            )
        return self._as_rows(encoded.data.table)

    def _cache_key(self, texts: Sequence[str]) -> str:
        rules = json.loads(self.stock.backend_tokenizer.to_str())
        rules |= {"padding": None, "truncation": None}  # These two hold whatever the last call asked for.
        options = [self.max_length, list(self.ends), self.stock.truncation_side, self.stock.model_input_names]
        return hashlib.sha256(json.dumps([rules, options, list(map(parts, texts))]).encode()).hexdigest()[:32]


def survey(tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], limit: int) -> tuple[int, float]:
    """A round `max_length` that holds nearly all texts whole, and the share of single texts that pass `limit`."""
    sample = texts[:: max(1, len(texts) // LENGTH_SAMPLE)]
    encoded = tokenizer(list(map(parts, sample)), truncation=True, max_length=limit + 1)
    lengths = np.array(list(map(len, encoded["input_ids"])))
    covering = np.quantile(lengths, COVERED_SHARE, method="higher")
    too_long = 0.0 if any(isinstance(text, Pair) for text in sample) else float(np.mean(lengths > limit))
    return min(limit, max(SHORTEST_DEFAULT, int(np.ceil(covering / 16)) * 16)), too_long
