"""Two real CPU processes, started by accelerate with the repository's config file."""

import sys

import pytest
import torch
from safetensors.torch import load_file

import bertcls
from tests.support import running, tiny

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="accelerate's launcher is tried on Linux only")


def launch(data, **flags):
    return [*running.two_processes(), "-m", "bertcls", "train", str(data), *running.as_flags(use_cpu=True, **flags)]


def losses(results):
    return [entry["loss"] for entry in results["history"] if "loss" in entry]


def test_two_processes_equal_one_with_twice_the_batch(tmp_path):
    """The last step has one row, so a process has none. No batch size divides the 22 test rows."""
    flags = {
        "model_name_or_path": tiny.save_encoder(tmp_path / "base", dropout=0.0),
        "validation_file": tiny.write_csv(tmp_path / "dev.csv", tiny.reviews(101, seed=1)),
        "test_file": tiny.write_csv(tmp_path / "test.csv", tiny.reviews(22, seed=2)),
        **{"dropout": 0, "plain": True, "pooling": "mean", "learning_rate": 3e-3},
    }
    data = tiny.write_csv(tmp_path / "train.csv", tiny.reviews(129))
    one = bertcls.train(data, output_dir=tmp_path / "one", per_device_train_batch_size=16, use_cpu=True, **flags)
    command = launch(data, output_dir=tmp_path / "two", per_device_train_batch_size=8, **flags)
    if not torch.accelerator.is_available():  # Nobody should need to know of this flag.
        command[command.index("--use_cpu") : command.index("--use_cpu") + 2] = []
    done = running.run(*command)

    two = running.results(tmp_path / "two")
    assert two["hardware"]["processes"] == 2 and done.stdout.count("Load it with") == done.stderr.count("Steps:") == 1
    assert len(losses(two)) == 52 and losses(two) == pytest.approx(losses(one), abs=1e-4)
    assert two["test"] == one["test"] and two["files"] == one["files"]
    first, second = (tiny.read_csv(tmp_path / name / "predictions.csv") for name in ("one", "two"))
    assert len(second) == 22
    for row, other in zip(first, second, strict=True):
        assert float(row.pop("confidence")) == pytest.approx(float(other.pop("confidence")), abs=1e-3)
        assert row == other


def test_killing_one_process_ends_all_and_the_run_resumes(tmp_path, reviews, quick):
    flags = quick | {"num_train_epochs": 4, "per_device_train_batch_size": 4, "save_steps": 7, "use_cpu": True}
    killed = running.kill_one_of_two_and_resume(["train", reviews, *running.as_flags(**flags)], tmp_path)
    assert running.weights(killed) == running.weights(tmp_path / "unbroken")


def test_a_frozen_encoder_under_two_processes(tmp_path, reviews, encoder):
    flags = {"model_name_or_path": encoder, "freeze_encoder": True}
    running.run(*launch(reviews, output_dir=tmp_path / "two", **flags))
    bertcls.train(reviews, output_dir=tmp_path / "one", use_cpu=True, **flags)
    torch.testing.assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("one", "two")))
