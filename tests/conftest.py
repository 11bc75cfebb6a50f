"""Fixtures for tests that train. Nothing here touches the network or the user's caches."""

import atexit
import os
import shutil
import tempfile
from dataclasses import dataclass

import pytest

# Before any Hugging Face library reads them.
os.environ["HF_HOME"] = tempfile.mkdtemp(prefix="bertcls-tests-")
os.environ["OMP_NUM_THREADS"] = "1"
os.environ.pop("HF_HUB_ETAG_TIMEOUT", None)
atexit.register(shutil.rmtree, os.environ["HF_HOME"], ignore_errors=True)

import bertcls
from bertcls.cli import main
from tests.support import tiny


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return tiny.save_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def reviews(tmp_path_factory):
    return tiny.write_csv(tmp_path_factory.mktemp("data") / "reviews.csv", tiny.reviews(240))


@pytest.fixture(scope="session")
def quick(encoder):
    """Flags with which the tiny encoder learns the reviews in a second."""
    return {"model_name_or_path": str(encoder), "learning_rate": 5e-3, "num_train_epochs": 5}


@pytest.fixture(scope="session")
def trained(tmp_path_factory, reviews, quick):
    """The folder of a finished run. Tests only read it."""
    folder = tmp_path_factory.mktemp("trained")
    bertcls.train(reviews, output_dir=folder, pooling="mean", max_length=24, **quick)
    return folder


@pytest.fixture
def train(tmp_path, reviews, quick):
    """Trains into `tmp_path / into`, and returns the results."""

    def train(data=reviews, into="run", **flags):
        return bertcls.train(data, output_dir=tmp_path / into, **quick | flags)

    return train


@dataclass
class Finished:
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and checks its exit code."""

    def cli(*argv, code=0, entry=main):
        capsys.readouterr()
        try:
            entry(list(map(str, argv)))
            ended = 0
        except SystemExit as stop:
            ended = stop.code
        finished = Finished(*capsys.readouterr())
        assert ended == code, finished.err
        return finished

    return cli
