"""Large jobs that change no weight go from a torch model to the engine."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

import numpy as np

from bertcls.engine import suitability
from bertcls.engine.rows import Rows
from bertcls.log import progress_bar
from bertcls.model import BertclsModel
from bertcls.tasks import task_of
from bertcls.tasks.base import Predictions
from bertcls.training import processes, signals

if TYPE_CHECKING:
    from bertcls.engine.model import Model


def pays(model: BertclsModel, rows: Rows) -> bool:
    encoder, alone = model.config.encoder_config, model.device.type == "cpu" and processes.count() == 1
    return alone and suitability.can_run(encoder) and suitability.int8_pays(encoder, rows)


def engine_model(model: BertclsModel, typed: bool, output: Literal["logits", "states"] = "logits") -> "Model":
    """It shares the weights of `model`, which must be on the CPU."""
    from bertcls.engine.model import Model

    return Model(vars(model.config), {name: own.numpy() for name, own in model.state_dict().items()}, typed, output)


def predicted(model: BertclsModel, rows: Rows, title: str) -> Predictions:
    """With the answers of fp32."""
    from bertcls.engine.scorers import Scorer

    task, scorer = task_of(vars(model.config)), Scorer(engine_model(model, "token_type_ids" in rows.tokens))
    with progress_bar(title, len(rows), "text") as bar, signals.immediate():
        return task.predictions(scorer(rows, bar.update, exact=not task.has_classes), len(rows))


def states(model: BertclsModel, rows: Rows, batches: list[np.ndarray]) -> Iterator[np.ndarray]:
    """The last hidden state of each batch, in int8."""
    return engine_model(model, "token_type_ids" in rows.tokens, "states").rounded(rows).over(rows, batches)
