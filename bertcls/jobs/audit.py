"""Rank the rows of a data set by how likely their label is wrong."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bertcls.data.added_columns import with_column
from bertcls.data.columns import names_in
from bertcls.data.corpus import read_training_table
from bertcls.data.examples import Split
from bertcls.data.language import language_of
from bertcls.data.sources import open_splits
from bertcls.data.splits import text_groups
from bertcls.data.writing import check_output, write_table
from bertcls.errors import UserError
from bertcls.files import is_ours
from bertcls.hub.models import fetch_model
from bertcls.log import log
from bertcls.settings import Column, Settings
from bertcls.tasks.single_label import SingleLabel
from bertcls.wording import counted, listing

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
OTHER_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FEWEST_TEXTS, MOST_ROWS, MOST_CELLS = 10, 500_000, 200_000_000
FEWEST_A_CLASS = 5
PAIRS_LISTED = 5


def audit(
    data: Any,
    output: str | Path,
    *,
    text_column: Column | Sequence[Column] | None = None,
    label_column: Column | None = None,
    task: str | None = None,
    model_name_or_path: str | Path | None = None,
    max_length: int = 128,
    seed: int = 42,
    encoding: str | None = None,
    cache_dir: str | Path | None = None,
) -> dict[str, Any]:
    """Writes the rows of `data` to `output`, most suspect first, with `suggested_label` and `suspicion` added.

    Returns how many `rows` were judged, how many are `suspects`, and their most common `pairs` of labels. Of data
    with several splits, the training split is audited.
    """
    check_output(output, data)
    settings = Settings(text_column=text_column, label_column=label_column, max_length=max_length, task=task).override(
        seed=seed
    )
    tables = open_splits(data, encoding=encoding, cache_dir=cache_dir, names=names_in(text_column, label_column))
    everything, columns, kind = read_training_table(tables.get("train") or next(iter(tables.values())), settings)
    if columns.pair or not isinstance(kind, SingleLabel):
        found = "pairs of texts" if columns.pair else f"labels for {kind.name}"
        raise UserError(
            f"An audit needs single texts with one class each, but found {found}. Check the column flags and --task."
        )
    judged = everything.has_input() & everything.labelled
    split = everything.where(judged)
    groups = text_groups(split.texts)
    _check(split, groups, kind.counts(split.labels, kind.names))
    if blank := len(everything) - len(split):
        log.warning(f"Not judged, and listed last: {counted(blank, 'row')} with a blank text or label.")

    name = model_name_or_path or (ENGLISH_ENCODER if language_of(split.texts) == "en" else OTHER_ENCODER)
    log.info(f"Encoder: {name}.")
    folder = fetch_model(name, cache_dir=cache_dir)
    if is_ours(folder):
        log.warning("If this model was trained on these rows, it has learned their wrong labels and will defend them.")

    from bertcls.data.suspicion import suspect
    from bertcls.training.embedding import embed

    embeddings = embed(folder, split.texts, max_length)
    suggested, suspicion = np.zeros(len(everything), np.int64), np.full(len(everything), -1.0)
    suggested[judged], suspicion[judged] = suspect(embeddings, split.labels, groups, np.random.default_rng(seed))
    ranked = with_column(everything.rows, "suggested_label", kind.as_cells(suggested, ~judged))
    ranked = with_column(ranked, "suspicion", pa.array(suspicion.round(6), mask=~judged))
    write_table(output, ranked.take(np.argsort(-suspicion, kind="stable")).to_batches())

    names, changed = split.label_names, judged & (suggested != everything.labels)
    pairs = Counter(zip(everything.labels[changed], suggested[changed], strict=True)).most_common(PAIRS_LISTED)
    return {
        "rows": len(split),
        "suspects": int(changed.sum()),
        "pairs": [{"label": names[old], "suggested_label": names[new], "rows": rows} for (old, new), rows in pairs],
    }


def _check(split: Split, groups: np.ndarray, counts: dict[str, int]) -> None:
    sizes = {name: count for name, count in counts.items() if count}
    texts = len(np.unique(groups))
    if texts < FEWEST_TEXTS or len(sizes) < 2:
        raise UserError(
            f"An audit needs {FEWEST_TEXTS} different texts in at least two classes, but found {texts} in "
            f"{len(sizes)}. Add rows, or check --text_column and --label_column."
        )
    if len(split) > (most := min(MOST_ROWS, MOST_CELLS // len(sizes))):
        raise UserError(
            f"With {len(sizes):,} classes, an audit takes up to {most:,} rows, but there are {len(split):,}. "
            "Audit the file in random parts."
        )
    if rare := [repr(name) for name, count in sizes.items() if count < FEWEST_A_CLASS]:
        log.warning(f"These classes have under {FEWEST_A_CLASS} rows, so even right ones look wrong: {listing(rare)}.")
