"""Which words of a text made a model answer as it did."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bertcls.data.added_columns import with_predictions
from bertcls.errors import UserError
from bertcls.jobs.classifier import Classifier


def explain(
    model: str | Path | Classifier,
    text: str,
    pair: str | None = None,
    *,
    numbers: Sequence[float] = (),
    cache_dir: str | Path | None = None,
) -> dict[str, Any]:
    """The `text`, its `prediction` and `confidence`, the `words` with their `contribution`, and whether it was `cut`.

    A positive contribution counts for the prediction. `numbers` are the values of the model's numeric columns.
    """
    classifier = Classifier.of(model, cache_dir)
    if not isinstance(text, str) or not text.strip():
        raise UserError(f"Explaining needs one text with words in it, but got {text!r}.")
    if pair is not None and not classifier.columns.pair:
        raise UserError("This model was trained on single texts, but got two. Put quotes around the text.")
    wanted = classifier.columns.numeric
    if len(numbers) != len(wanted):
        needs = f"needs a value for each of {', '.join(wanted)}" if wanted else "has no numeric columns"
        raise UserError(f"This model {needs}, but --numbers gives {len(numbers)}.")
    texts = [each.encode("utf-8", "replace").decode() for each in (text, pair) if each and each.strip()]
    text = classifier.as_text(texts if texts[1:] else texts[0])
    (reading,) = classifier.read([text], np.array([numbers], float) if wanted else None)
    predicted = classifier.task.predictions([(np.arange(1), reading.logits[None])], 1)
    words = [
        {"word": reading.spelling(word), "contribution": word.contribution, "start": word.start, "end": word.end}
        for word in reading.words
    ]
    (answer,) = with_predictions(pa.table({"text": [text]}), predicted, classifier.task).to_pylist()
    return answer | {"words": words, "cut": reading.cut}
