"""The schedule that a run gets by default."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import bertcls
from bertcls import Settings, schedule
from bertcls.data.corpus import prepare
from bertcls.jobs.starting import for_the_rows
from bertcls.training.encoder import switch_off_dropout
from tests.support import tiny

BASE, MINILM, LARGE = 768 * 12, 384 * 6, 1024 * 24


def chosen(rows=5_000, size=BASE, processes=1, max_length=64, **flags):
    return schedule.with_schedule(Settings(max_length=max_length).override(**flags), rows, size, processes)


@pytest.mark.parametrize(
    ("given", "batch", "epochs", "dropout"),
    [
        ({"rows": 40}, 16, 20, True),
        ({"rows": 400}, 16, 4, True),
        ({"rows": 2_000}, 16, 3, True),
        ({"rows": 3_000}, 16, 2, True),
        ({"rows": 4_000}, 32, 1.5, False),
        ({"max_length": 256}, 16, 1.5, False),
        ({"processes": 8}, 16, 2.5, True),
        ({"gradient_accumulation_steps": 2}, 16, 1.5, False),
        ({"num_train_epochs": 3}, 32, 3, True),
        ({"max_steps": 10_000}, 32, 1.5, True),
        ({"per_device_train_batch_size": 8, "encoder_dropout": True}, 8, 1.5, True),
    ],
    ids=str,
)
def test_batches_epochs_and_dropout(given, batch, epochs, dropout):
    found = chosen(**given)
    assert (found.training["per_device_train_batch_size"], found.training["num_train_epochs"]) == (batch, epochs)
    assert found.encoder_dropout is dropout


@pytest.mark.parametrize(("size", "rate"), [(BASE, 5e-5), (MINILM, 2e-4), (LARGE, 2e-5), (64, 2e-4)])
def test_smaller_encoders_learn_faster(size, rate):
    assert chosen(size=size).training["learning_rate"] == rate


def test_few_pairs_learn_gently():
    rates = [schedule.with_schedule(Settings(), rows, MINILM, class_pairs=True) for rows in (500, 5_000)]
    assert [(own.training["learning_rate"], own.head_learning_rate) for own in rates] == [(1e-4, 1e-4), (2e-4, 3e-3)]


def test_a_trained_head_keeps_to_the_encoders_rate():
    assert schedule.with_schedule(Settings(), 5_000, BASE, new_head=False).head_learning_rate == 5e-5


@pytest.mark.parametrize("family", [*tiny.FAMILIES, "xlm"])
def test_dropout_can_be_switched_off(family):
    encoder, ids = tiny.encoder(family).train(), torch.arange(5, 25)[None]
    switch_off_dropout(encoder)
    assert encoder(ids).last_hidden_state.equal(encoder.eval()(ids).last_hidden_state)


def test_a_given_learning_rate_holds_for_the_head_too():
    assert [chosen(**flags).head_learning_rate for flags in ({}, {"learning_rate": 2e-5})] == [3e-3, 2e-5]


@settings(derandomize=True)
@given(st.integers(80, 10**7), st.integers(1, 8), st.sampled_from([32, 512]))
def test_a_run_has_enough_steps_unless_its_epochs_are_at_their_limit(rows, processes, max_length):
    training = chosen(rows, processes=processes, max_length=max_length).training
    epochs = training["num_train_epochs"]
    assert epochs * schedule.steps_an_epoch(training, rows, processes) >= 100 or epochs == 20


def test_a_default_run_learns_and_records_its_schedule(encoder, tmp_path):
    data = tiny.write_csv(tmp_path / "many.csv", tiny.reviews(6_000))
    results = bertcls.train(data, model_name_or_path=encoder, output_dir=tmp_path / "run")
    recorded = [results["settings"][name] for name in ("num_train_epochs", "head_learning_rate", "encoder_dropout")]
    assert recorded == [1.5, 3e-3, False] and results["steps"] == 203
    assert [entry["step"] for entry in results["history"] if "eval_loss" in entry] == [135, 203]
    assert [results["settings"][name] for name in ("head_start", "load_best_model_at_end")] == ["class_means", False]
    assert results["test"]["accuracy"] > 0.9
    assert '"hidden_dropout_prob": 0.1' in (tmp_path / "run/config.json").read_text()


def test_few_rows_keep_the_last_weights_and_a_gentler_rate(encoder, reviews, tmp_path):
    results = bertcls.train(reviews, model_name_or_path=encoder, output_dir=tmp_path)
    assert [results["settings"][name] for name in ("learning_rate", "load_best_model_at_end")] == [1e-4, False]
    assert results["best_step"] == results["steps"]
    assert sum("eval_loss" in entry for entry in results["history"]) == 5


def test_many_rows_start_from_a_random_head_and_choose_their_weights(tmp_path):
    given = Settings(tiny.write_csv(tmp_path / "many.csv", tiny.reviews(14_000)))
    found = for_the_rows(given, prepare(given), began={})
    assert (found.head_start, found.training["load_best_model_at_end"]) == ("random", True)
