"""What the Trainer gets wrong without an error, and what keeps a run alive."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file
from transformers import Trainer, TrainingArguments

import bertcls
from bertcls import UserError
from bertcls.engine.rows import sorted_batches
from bertcls.model import BertclsModel
from bertcls.training.batching import FILLER, ORDERS, TrainingBatches
from bertcls.training.selection import validations
from tests.support import running, tiny


@pytest.fixture
def exact(tmp_path):
    """Flags under which equal gradients give equal weights: no dropout, no rounding, plain SGD."""
    base = tiny.save_encoder(tmp_path / "base", dropout=0.0)
    return {
        "model_name_or_path": base,
        "dropout": 0,
        "plain": True,
        "optim": "sgd",
        "max_grad_norm": 0,
        "learning_rate": 0.1,
        "num_train_epochs": 1,
    }


def assert_same_weights(first, second):
    torch.testing.assert_close(
        load_file(first / "model.safetensors"), load_file(second / "model.safetensors"), atol=2e-6, rtol=0
    )


def test_accumulation_equals_one_larger_batch(train, tmp_path, exact):
    """173 rows leave the last step uneven."""
    train(into="whole", per_device_train_batch_size=24, **exact)
    train(into="parts", per_device_train_batch_size=4, gradient_accumulation_steps=6, **exact)
    assert_same_weights(tmp_path / "whole", tmp_path / "parts")


def test_the_model_s_loss_is_not_multiplied_by_a_stock_trainer(trained, tmp_path):
    rows = [{"input_ids": [2, 5 + index, 3], "labels": index % 3} for index in range(8)]
    losses = []
    for size in (8, 2):
        model = BertclsModel.from_pretrained(trained)
        for module in model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0
        arguments = TrainingArguments(
            tmp_path,
            per_device_train_batch_size=size,
            gradient_accumulation_steps=8 // size,
            max_steps=1,
            use_cpu=True,
        )
        losses.append(Trainer(model, arguments, train_dataset=rows).train().training_loss)
    assert losses[0] == pytest.approx(losses[1], rel=1e-5)


def test_out_of_memory_splits_the_batch_and_changes_nothing(train, tmp_path, exact, monkeypatch, capsys):
    flags = exact | {"per_device_train_batch_size": 12, "gradient_accumulation_steps": 2}
    train(into="roomy", **flags)
    forward, calls = BertclsModel.forward, []

    def cramped(model, input_ids, **inputs):
        calls.append(1)
        if model.training and len(calls) > 3 and len(input_ids) > 4:  # First in the middle of a step.
            raise torch.OutOfMemoryError
        return forward(model, input_ids, **inputs)

    monkeypatch.setattr(BertclsModel, "forward", cramped)
    train(into="cramped", **flags)
    assert "Going on with 3 rows at once" in capsys.readouterr().err
    assert_same_weights(tmp_path / "roomy", tmp_path / "cramped")


@pytest.mark.parametrize("flags", [{"eval_strategy": "no"}, {"eval_strategy": "no", "max_steps": 5}, {"eval_steps": 4}])
def test_a_loss_that_stays_nan_stops_the_run_with_advice(train, tmp_path, flags):
    with pytest.raises(UserError, match="NaN.*lower --learning_rate"):
        train(learning_rate=1e30, warmup_steps=0, **flags)
    assert not (tmp_path / "run" / "model.safetensors").exists()


@pytest.mark.parametrize("flags", [{}, {"save_strategy": "no"}])
def test_the_best_weights_are_saved_layer_norms_included(train, tmp_path, flags):
    """Validation labels that contradict the training labels make an early step the best."""
    contrary = tiny.write_csv(tmp_path / "dev.csv", tiny.reviews(30, seed=4, labels=("fine", "good", "bad")))
    flags = flags | {"validation_file": contrary, "eval_steps": 5, "lr_scheduler_type": "constant"}
    results = train(metric_for_best_model="loss", **flags)
    best = min(validations(results["history"]), key=lambda entry: entry["eval_loss"])
    assert results["best_step"] == best["step"] < results["steps"]
    train(into="short", max_steps=best["step"], load_best_model_at_end=False, **flags)
    assert running.weights(tmp_path / "run") == running.weights(tmp_path / "short")
    assert bertcls.evaluate(tmp_path / "run", contrary)["accuracy"] == pytest.approx(best["eval_accuracy"], abs=0.07)


def test_target_accuracy_stops_at_the_first_validation_that_reaches_it(train):
    results = train(target_accuracy=0.9, pooling="mean", num_train_epochs=20)
    *before, last = (entry["eval_accuracy"] for entry in validations(results["history"]))
    assert last >= 0.9 > max(before, default=0) and results["steps"] < 220


def test_patience_stops_that_many_validations_after_the_best(train):
    results = train(early_stopping_patience=2, pooling="mean", eval_steps=5, num_train_epochs=20)
    accuracies = [entry["eval_accuracy"] for entry in validations(results["history"])]
    assert accuracies.index(max(accuracies)) == len(accuracies) - 3


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 300), st.integers(1, 9), st.integers(1, 3), st.integers(1, 3), st.sampled_from(ORDERS))
def test_every_row_is_in_one_batch_and_a_step_ignores_how_it_is_dealt_out(count, size, accumulation, processes, order):
    lengths = np.random.default_rng(count).integers(3, 60, count)
    shares = [
        list(TrainingBatches(lengths, size, 1, lambda: 0, order, accumulation, processes, process))
        for process in range(processes)
    ]
    steps = list(TrainingBatches(lengths, size * accumulation * processes, 1, lambda: 0, order))
    assert sorted(row for step in steps for row in step) == list(range(count))
    assert {len(share) for share in shares} == {len(steps) * accumulation}
    for index, step in enumerate(steps):
        dealt = [batch for share in shares for batch in share[index * accumulation : (index + 1) * accumulation]]
        assert sorted(row for batch in dealt for row in batch if row != FILLER) == sorted(step)
        assert max(map(len, dealt)) <= size


def test_padding_is_a_few_percent():
    lengths = np.random.default_rng(0).lognormal(4, 0.7, 5000).clip(4, 256).astype(int)
    for batches in (
        TrainingBatches(lengths, 16, 0, lambda: 0, "group_by_length"),
        sorted_batches(lengths, 1024),
    ):
        assert sum(len(batch) * lengths[batch].max() for batch in batches) < 1.03 * lengths.sum()


def test_each_epoch_has_its_own_order():
    first, second = (list(TrainingBatches(np.ones(50, int), 5, 0, lambda epoch=epoch: epoch)) for epoch in (0, 1))
    assert first != second
