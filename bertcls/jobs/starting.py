"""The model that a run starts from, and the rows that it learns."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bertcls.data.corpus import Corpus
from bertcls.engine.rows import Rows
from bertcls.errors import UserError
from bertcls.log import log
from bertcls.model import BertclsModel
from bertcls.settings import CLASS_WEIGHTS, Settings
from bertcls.training.building import build_model, set_bias
from bertcls.training.loading import token_limit
from bertcls.training.tokenizing import UNLIMITED, Tokenizer, survey

MANY_LONG_TEXTS = 0.1
FEW_ROWS, FEW_ROWS_A_CLASS = 10_000, 51
FEWEST_ROWS_TO_CHOOSE = 1_000
"""With fewer validation rows, an early checkpoint that scores best mostly does so by luck."""


def for_the_rows(settings: Settings, corpus: Corpus, began: Mapping[str, Any]) -> Settings:
    """Fills in what the training labels decide. The values that a resumed run `began` with win."""
    task, labels = corpus.task, corpus.train.labels
    if corpus.columns.pair and settings.truncation == "head_tail":
        raise UserError("--truncation head_tail is for single texts. Of a pair, the longer text loses its end.")
    few = len(labels) < max(FEW_ROWS, FEW_ROWS_A_CLASS * len(task.names))
    plain_texts = not (corpus.columns.pair or corpus.columns.numeric)
    own_schedule = settings.freeze_encoder or settings.training.keys() & {"num_train_epochs", "max_steps"}
    by_means = few and task.has_classes and plain_texts and not own_schedule
    stops_early = settings.target_accuracy or settings.early_stopping_patience
    chooses = bool(own_schedule or stops_early or len(corpus.validation) >= FEWEST_ROWS_TO_CHOOSE)
    chosen = {
        "load_best_model_at_end": settings.training.get("load_best_model_at_end", chooses),
        "head_start": settings.head_start or ("class_means" if by_means else "random"),
        "class_weights": settings.class_weights or ("sqrt" if task.is_unbalanced(labels) else "none"),
        "metric_for_best_model": settings.training.get("metric_for_best_model", task.selection_metric(labels)),
        "truncation": settings.truncation,
        # A number that was learned under dropout comes out biased without it.
        "encoder_dropout": settings.encoder_dropout if task.has_classes else bool(settings.encoder_dropout),
    }
    return settings.override(task=task.name, **{name: began.get(name, value) for name, value in chosen.items()})


def starting_model(settings: Settings, base: Path, corpus: Corpus) -> tuple[BertclsModel, Tokenizer, bool]:
    """The model, its tokenizer, and whether its head is new."""
    task, train, columns = corpus.task, corpus.train, corpus.columns
    model, stock, new_head = build_model(
        base,
        settings,
        task.names,
        train.numbers,
        problem_type=task.problem_type,
        **task.config,
        **task.scaling(train.labels),
        **columns.as_config(),
    )
    if new_head and train.numbers is not None:
        from bertcls.training.heads import start_from_numbers  # Training need not wait for scikit-learn.

        start_from_numbers(model, train.numbers, train.labels)
    elif new_head:
        set_bias(model, task.starting_bias(train.labels))

    limit = token_limit(model.encoder)
    if settings.max_length and settings.max_length > limit:
        raise UserError(f"--max_length is {settings.max_length}, but this encoder reads at most {limit} tokens.")
    covering, too_long = survey(stock, train.texts, limit)
    length = stock.model_max_length = settings.max_length or covering
    if columns.pair and length < (fewest := stock.num_special_tokens_to_add(pair=True) + 2):
        raise UserError(f"--max_length must be at least {fewest} to keep a token of both texts, but is {length}.")
    if settings.truncation == "head_tail" or (settings.truncation is None and too_long >= MANY_LONG_TEXTS):
        model.config.kept_ends = [length - length // 2, length // 2]
        stock.model_max_length = UNLIMITED
    return model, Tokenizer(stock, model.config.kept_ends), new_head


def tokenized(tokenizer: Tokenizer, corpus: Corpus, settings: Settings) -> list[Rows]:
    """Training, validation and test. The test rows go without their labels, so nothing in training can look at them."""
    train, validation, test = (
        replace(tokenizer.cached(split.texts, settings.cache_dir), numbers=split.numbers, labels=labels)
        for split, labels in (
            (corpus.train, corpus.train.labels),
            (corpus.validation, corpus.validation.labels),
            (corpus.test, None),
        )
    )
    if power := CLASS_WEIGHTS[settings.class_weights or "none"]:
        train.weights = corpus.task.weights(corpus.train.labels, power)
        log.info(
            f"Class weights: {settings.class_weights}, from {train.weights.min():.2g} to {train.weights.max():.2g}. "
            "--class_weights none turns them off."
        )

    ids = train.tokens["input_ids"]
    words = len(ids) - len(train) * tokenizer.stock.num_special_tokens_to_add(bool(corpus.columns.pair))
    if (unknown := np.count_nonzero(ids == tokenizer.stock.unk_token_id)) > 0.1 * words:
        log.warning(f"The encoder does not know {unknown / words:.0%} of the tokens. Is it made for this language?")
    return [train, validation, test]
