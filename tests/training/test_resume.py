"""However a run is stopped, the same command again ends with the same bytes."""

import errno
import json
import os
import random
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from bertcls import UserError, checkpoints, run_folder
from bertcls.checkpoints import MANIFEST
from bertcls.engine.rows import Rows
from bertcls.errors import Interrupted
from bertcls.training import trainer
from tests.support import running, tiny

forks = pytest.mark.skipif(sys.platform != "linux", reason="forks a process that has loaded torch")


@pytest.fixture(scope="module")
def attempt():
    command = [sys.executable, running.ROOT / "tests/support/killing.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def attempt(argv, **moment):
            print(json.dumps({"argv": list(map(str, argv)), **moment}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        yield attempt


@pytest.fixture(scope="module")
def command(tmp_path_factory, reviews, quick):
    """A run that accumulates, saves within epochs, stops early and keeps weights from before its end."""
    noisy = [(text, random.Random(text).choice([label, label, "bad"])) for text, label in tiny.reviews(30, seed=8)]
    flags = running.as_flags(
        **quick | {"num_train_epochs": 12},
        validation_file=tiny.write_csv(tmp_path_factory.mktemp("dev") / "dev.csv", noisy),
        pooling="mean",
        per_device_train_batch_size=10,
        gradient_accumulation_steps=2,
        save_steps=3,
        eval_steps=4,
        metric_for_best_model="loss",
        early_stopping_patience=3,
        use_cpu=True,
    )
    return lambda folder: ["train", reviews, *flags, "--output_dir", folder]


@pytest.fixture(scope="module")
def unbroken(attempt, command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    done = attempt(command(folder))
    assert done["code"] == 0, done["err"]
    results = running.results(folder)
    assert results["stopped_early"] and 10 < results["best_step"] < results["steps"]
    return SimpleNamespace(folder=folder, results=results, events=done["events"])


def assert_finishes_alike(attempt, argv, unbroken):
    done, folder = attempt(argv), argv[-1]
    assert done["code"] == 0, done["err"]
    assert running.weights(folder) == running.weights(unbroken.folder)
    assert running.results(folder)["steps"] == unbroken.results["steps"]
    assert {file.name for file in folder.iterdir()} == {file.name for file in unbroken.folder.iterdir()}
    return done["err"]


@forks
def test_twenty_kills_at_seeded_random_moments(attempt, command, unbroken, tmp_path):
    chance, during_a_save, resumed = random.Random(0), 0, 0
    files = unbroken.events["file"]
    moments = [
        (kind, chance.randint(1, unbroken.events[kind])) for kind in ["batch"] * 6 + ["scoring"] * 2 + ["file"] * 8
    ]
    moments += [("file", files - before_the_end) for before_the_end in chance.sample(range(8, 45), 4)]
    for index, (event, count) in enumerate(moments):
        folder = tmp_path / str(index)
        assert attempt(command(folder), signal=signal.SIGKILL, event=event, count=count)["code"] == -signal.SIGKILL
        during_a_save += any(folder.glob("checkpoint-*.partial"))
        resumed += "Resuming" in assert_finishes_alike(attempt, command(folder), unbroken)
    assert during_a_save >= 2 and resumed >= 12


@forks
@pytest.mark.parametrize(
    ("number", "event", "count", "step"),
    [(signal.SIGINT, "batch", 13, 6), (signal.SIGTERM, "batch", 20, 9), (signal.SIGTERM, "scoring", 2, 8)],
)
def test_a_signal_saves_the_last_whole_step(attempt, command, unbroken, tmp_path, number, event, count, step):
    stopped = attempt(command(tmp_path), signal=number, event=event, count=count)
    assert stopped["code"] == 128 + number and "same command again" in stopped["err"]
    assert f"Resuming from step {step}." in assert_finishes_alike(attempt, command(tmp_path), unbroken)


@forks
@pytest.mark.parametrize("before_the_end", [0, 1], ids=["in the test", "in the validation that stops the run"])
def test_a_signal_near_the_end(attempt, command, unbroken, tmp_path, before_the_end):
    count = unbroken.events["scoring"] - before_the_end
    assert attempt(command(tmp_path), signal=signal.SIGTERM, event="scoring", count=count)["code"] == 143
    assert "Resuming" in assert_finishes_alike(attempt, command(tmp_path), unbroken)


@pytest.fixture
def interrupt(train, monkeypatch):
    """Trains until a Ctrl-C after the given number of batches."""

    def interrupt(at, **flags):
        calls, batch = iter(range(10**6)), Rows.batch

        def signalling(rows, indexes):
            if next(calls) == at:
                os.kill(os.getpid(), signal.SIGINT)
            return batch(rows, indexes)

        with monkeypatch.context() as patch, pytest.raises(Interrupted):
            patch.setattr(Rows, "batch", signalling)
            train(**flags)

    return interrupt


@pytest.mark.parametrize("kind", ["pairs", "tags", "numbers"])
def test_every_task_resumes_to_the_same_model(train, interrupt, tmp_path, kind):
    flags = {"data": tiny.of_kind(kind, tmp_path / "data.csv"), "max_steps": 8, "eval_steps": 2}
    train(into="unbroken", **flags)
    interrupt(6, **flags)
    train(**flags)
    for name in ("model.safetensors", "config.json", "predictions.csv"):
        assert (tmp_path / "run" / name).read_bytes() == (tmp_path / "unbroken" / name).read_bytes()


def test_a_signal_while_calibrating_loses_no_step(train, interrupt, capsys):
    interrupt(4, max_steps=4, eval_strategy="no", dataloader_drop_last=True, per_device_train_batch_size=43)
    assert train(max_steps=4, eval_strategy="no", dataloader_drop_last=True, per_device_train_batch_size=43)[
        "validation"
    ]
    assert "Resuming from step 4" in capsys.readouterr().err


def steps_saved(folder):
    return sorted(int(path.name.split("-")[1]) for path in folder.glob("checkpoint-*"))


def test_a_damaged_checkpoint_is_skipped(train, interrupt, tmp_path, capsys):
    train(into="unbroken", max_steps=10)
    interrupt(8, max_steps=10, save_steps=3)
    assert steps_saved(tmp_path / "run") == [6, 8]
    os.truncate(tmp_path / "run/checkpoint-8/optimizer.pt", 100)
    train(max_steps=10)
    assert "Resuming from step 6" in capsys.readouterr().err
    assert running.weights(tmp_path / "run") == running.weights(tmp_path / "unbroken")


def test_checkpoints_come_by_the_clock_and_hold_no_token(interrupt, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    interrupt(4, save_total_limit=9, hub_token="hf_secret")
    assert steps_saved(tmp_path / "run") == [1, 2, 3, 4]
    assert not any(b"hf_secret" in file.read_bytes() for file in (tmp_path / "run").glob("*/*"))


@pytest.mark.parametrize("pooling", ["mean", "attention"])
def test_a_frozen_run_encodes_only_what_is_left(train, interrupt, tmp_path, capsys, pooling):
    flags = {"freeze_encoder": True, "pooling": pooling}
    train(into="unbroken", **flags)
    interrupt(0, **flags)
    train(**flags)
    assert "Resuming with" in (said := capsys.readouterr().err) and "Resuming with 0%" not in said
    assert running.weights(tmp_path / "run") == running.weights(tmp_path / "unbroken")


def test_other_settings_or_data_are_refused_with_the_difference(train, interrupt, tmp_path):
    interrupt(2)
    with pytest.raises(UserError, match="unfinished.*learning_rate was 0.005 and is now 0.1"):
        train(learning_rate=0.1)
    with pytest.raises(UserError, match="rows or their labels have changed"):
        train(tiny.write_csv(tmp_path / "other.csv", tiny.reviews(240, seed=1)))
    assert steps_saved(tmp_path / "run") == [2]
    assert train(max_steps=1, overwrite=True)["steps"] == 1


def test_a_run_keeps_the_defaults_that_it_began_with(train, interrupt, monkeypatch, quick):
    monkeypatch.delitem(quick, "learning_rate")
    interrupt(2)
    monkeypatch.setattr("bertcls.schedule.HIGHEST_RATE", 1e-4)
    assert train()["settings"]["learning_rate"] == 2e-4


def test_a_run_from_before_a_setting_existed_goes_on(train, interrupt, tmp_path, capsys):
    interrupt(2)
    file = tmp_path / "run/checkpoint-2" / MANIFEST
    manifest = json.loads(file.read_text())
    del manifest["identity"]["encoder_dropout"], manifest["resolved"]
    file.write_text(json.dumps(manifest))
    train()
    assert "Resuming from step 2" in capsys.readouterr().err


def test_a_finished_run_stays_until_its_replacement_is_whole(train, interrupt, tmp_path, capsys):
    first = train(max_steps=2)
    before = running.weights(tmp_path / "run")
    assert train(max_steps=2) == first and "already finished" in capsys.readouterr().err
    with pytest.raises(UserError, match="finished run.*--overwrite"):
        train(max_steps=4)
    interrupt(2, max_steps=4, overwrite=True)
    assert running.weights(tmp_path / "run") == before
    assert train(max_steps=4, overwrite=True)["steps"] == 4 and "Resuming" in capsys.readouterr().err


def test_someone_else_s_files_are_not_replaced(train, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/README.md").write_text("mine")
    with pytest.raises(UserError, match=r"holds README\.md"):
        train()
    assert (tmp_path / "run/README.md").read_text() == "mine"


def test_someone_else_s_checkpoint_is_not_deleted(train, encoder, tmp_path):
    shutil.copytree(encoder, tmp_path / "run/checkpoint-500")
    with pytest.raises(UserError, match="holds checkpoint-500"):
        train()


def test_a_mistake_under_overwrite_spares_the_checkpoints(train, interrupt, tmp_path):
    interrupt(2)
    with pytest.raises(UserError, match="maen"):
        train(overwrite=True, pooling="maen")
    assert steps_saved(tmp_path / "run") == [2]


def test_a_starting_model_that_changed_makes_another_run(train, tmp_path):
    train(into="base", max_steps=1)
    train(model_name_or_path=tmp_path / "base", max_steps=1)
    train(into="base", max_steps=2, overwrite=True)
    with pytest.raises(UserError, match="starting_weights was"):
        train(model_name_or_path=tmp_path / "base", max_steps=1)


def test_two_runs_cannot_share_a_folder(tmp_path, reviews):
    with run_folder.locked(tmp_path):
        done = running.run(*running.BERTCLS, "train", reviews, "--output_dir", tmp_path, code=2)
    assert "Another run is using" in done.stderr


def test_a_disk_too_small_is_foreseen(train, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=200_000, total=10**9, used=0))
    with pytest.raises(UserError, match="MB are free.*--save_strategy no"):
        train()
    assert train(save_strategy="no", max_steps=1)["steps"] == 1


def test_a_disk_that_fills_up_spares_the_last_checkpoint(train, tmp_path, monkeypatch):
    train(into="unbroken", max_steps=10)
    save_file = trainer.save_file

    def filling(tensors, path):
        save_file(tensors, path)
        if "checkpoint-6" in str(path):
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(UserError, match="No space left"):
        patch.setattr(trainer, "save_file", filling)
        train(max_steps=10, save_steps=3, save_total_limit=1)
    assert steps_saved(tmp_path / "run") == [3]
    train(max_steps=10)
    assert running.weights(tmp_path / "run") == running.weights(tmp_path / "unbroken")
