"""Two real CPU processes, started by accelerate with the repository's config file."""

import sys

import pytest
import torch
from safetensors.torch import load_file

import bertcls
from bertcls.engine.suitability import NARROWEST_FOR_INT8
from bertcls.training.hardware import cpu_has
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


def test_killing_one_process_ends_all_and_the_run_resumes(tmp_path, reviews):
    """The encoder is wide enough for integer products, where the CPU has them."""
    base = tiny.save_encoder(tmp_path / "base", width=NARROWEST_FOR_INT8)
    flags = {"model_name_or_path": base, "learning_rate": 1e-3, "max_steps": 20, "save_steps": 5, "use_cpu": True}
    flags |= {"per_device_train_batch_size": 8, "gradient_accumulation_steps": 2}
    killed = running.kill_one_of_two_and_resume(["train", reviews, *running.as_flags(**flags)], tmp_path)
    assert running.weights(killed) == running.weights(tmp_path / "unbroken")
    results = running.results(killed)
    assert results["test"]["accuracy"] > 0.9
    assert results["path"]["precision"].startswith("int") == (cpu_has("avx2") and not cpu_has("amx_bf16"))


def test_a_comparison_of_weighted_tags_under_two_processes(tmp_path, encoder):
    flags = {
        "model_name_or_path": encoder,
        "pooling": ["cls", "mean"],
        "seeds": 0,
        "max_steps": 40,
        "learning_rate": 5e-3,
    }
    command = launch(
        tiny.of_kind("tags", tmp_path / "a.csv"), output_dir=tmp_path / "two", class_weights="sqrt", **flags
    )
    command[command.index("train")] = "compare"
    assert running.run(*command).stdout.count("The winner") == 1
    run = next((tmp_path / "two").glob("mean*"))
    assert bertcls.evaluate(run, run / "predictions.csv") == running.results(run)["test"]


def test_a_frozen_encoder_under_two_processes(tmp_path, reviews, encoder):
    flags = {"model_name_or_path": encoder, "freeze_encoder": True}
    running.run(*launch(reviews, output_dir=tmp_path / "two", **flags))
    bertcls.train(reviews, output_dir=tmp_path / "one", use_cpu=True, **flags)
    torch.testing.assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("one", "two")))
