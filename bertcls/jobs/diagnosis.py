"""Asks a model about its mistakes, and gathers what its report needs."""

from pathlib import Path
from typing import Any

import numpy as np

from bertcls.data.corpus import Corpus
from bertcls.data.examples import Split
from bertcls.data.words import Reading
from bertcls.engine.rows import Rows
from bertcls.log import log
from bertcls.model import BertclsModel
from bertcls.reports.findings import Findings
from bertcls.reports.mistakes import Mistakes
from bertcls.reports.page import Page
from bertcls.reports.sections import model_page
from bertcls.tasks import task_of
from bertcls.tasks.base import Predictions
from bertcls.training.explaining import read
from bertcls.training.loading import token_limit
from bertcls.training.path import choose_scoring_path
from bertcls.training.tokenizing import Tokenizer
from bertcls.wording import counted

EXPLAINED_SHARE = 0.006
"""Of the tokens that a run went through. Explaining one takes as long as training on three or four."""
FEWEST_TOKENS, MOST_TOKENS = 800, 20_000


def run_page(
    results: dict[str, Any],
    corpus: Corpus,
    rows: Rows,
    predicted: Predictions,
    model: BertclsModel,
    tokenizer: Tokenizer,
    brief: bool = False,
) -> Page:
    """A `brief` one explains the fewest mistakes, for a run that shared its slow work with others."""
    settings = results["settings"]
    found = diagnose(results, corpus.test, rows, predicted, model, tokenizer, corpus, 0 if brief else EXPLAINED_SHARE)
    subtitle = (
        f"{Path(settings['model_name_or_path']).name} with {settings['pooling']} pooling · "
        f"{counted(results['rows']['train'], 'training row')}"
    )
    return model_page(found, "train", Path(settings["output_dir"]).absolute().name, subtitle)


def diagnose(
    results: dict[str, Any],
    test: Split,
    rows: Rows,
    predicted: Predictions,
    model: BertclsModel,
    tokenizer: Tokenizer,
    corpus: Corpus | None = None,
    share: float = EXPLAINED_SHARE,
) -> Findings:
    """Without the `corpus` that trained the model, the only baseline is the best constant for the test itself."""
    task, scored = task_of(vars(model.config)), test.labelled
    answers, labels = task.aligned(predicted.answers, test.labels), test.labels[scored]
    near = corpus.baselines if corpus and scored.any() else None
    if near:
        baselines = {name: task.aligned(own[scored], labels) for name, own in near.answers.items()}
    else:
        baselines = {"majority": np.repeat([task.constant(labels)], len(labels), axis=0)} if scored.any() else {}

    epochs = max((entry.get("epoch", 0.5) for entry in results.get("history", [])), default=0)
    work = rows.lengths.sum() * (1 + epochs * results["rows"].get("train", 0) / max(1, len(test)))
    numbered = corpus is not None or not results["data"]["test_blank_texts"]
    mistakes = Mistakes(task, test, answers, predicted.confidence, near, numbered)
    chosen = mistakes.choose(rows.lengths, np.clip(share * work, FEWEST_TOKENS, MOST_TOKENS))
    return Findings(
        results=results,
        task=task,
        names=test.label_names,
        labels=labels,
        answers=answers[scored],
        confidence=predicted.confidence[scored],
        lengths=rows.lengths[scored],
        cut=rows.cut[scored],
        unseen=~corpus.seen_in_training[scored] if corpus else scored[scored],
        baselines=baselines,
        mistakes=list(map(mistakes.case, chosen, _readings(model, tokenizer, test, chosen))),
        token_limit=token_limit(model.encoder),
    )


def _readings(model: BertclsModel, tokenizer: Tokenizer, test: Split, rows: np.ndarray) -> list[Reading]:
    numbers = None if test.numbers is None else test.numbers[rows]
    try:
        with choose_scoring_path(model).for_all_tokens().applied(model):
            return read(model, tokenizer, [test.texts[row] for row in rows], numbers, test.labels[rows])
    except RuntimeError as error:  # Such as too little memory, which must not cost a trained model.
        log.warning(f"The report lists no mistakes, because explaining them failed: {error}")
        return []
