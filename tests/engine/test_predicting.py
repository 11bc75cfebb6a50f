"""`predict` through the engine, against `--plain`."""

import json
import random
import shutil

import numpy as np
import pytest

import bertcls
from bertcls.engine import int8, rescoring, suitability
from tests.support import running, tiny

WORDS = [*tiny.FILLERS, *(word for words in tiny.WORDS.values() for word in words)]
CHANCE = random.Random(0)
MIXED = [" ".join(CHANCE.choices(WORDS, k=CHANCE.randint(1, 12))) for _ in range(1_500)]
"""Many of these lie near a decision."""


@pytest.fixture
def narrow_is_enough(monkeypatch):
    monkeypatch.setattr(suitability, "NARROWEST_FOR_INT8", 1)
    monkeypatch.setattr(suitability, "MANY_TOKENS", 200)
    monkeypatch.setattr(suitability, "may_have_gpu", lambda: False)


@pytest.fixture
def coarse(monkeypatch, narrow_is_enough):
    monkeypatch.setattr("bertcls.engine.model.levels_here", lambda: 3)


def answers(model, texts=MIXED, **options):
    return [row["prediction"] for row in bertcls.predict(model, texts, **options)]


@pytest.mark.parametrize("kind", ["classes", "tags"])
def test_rescoring_restores_the_labels_that_rounding_changes(kind, trained, train, tmp_path, coarse, monkeypatch):
    if kind == "tags":
        train(tiny.of_kind(kind, tmp_path / "data.csv"), pooling="mean")
    run = trained if kind == "classes" else tmp_path / "run"
    wanted = answers(run, plain=True)

    def agreement(found):
        return np.mean([own == other for own, other in zip(found, wanted, strict=True)])

    assert min(agreement(answers(run)), agreement(answers(run, MIXED[::-1])[::-1])) >= 0.999
    monkeypatch.setattr(rescoring, "REACH", 0)
    monkeypatch.setattr(rescoring, "FEWEST_COMPARED", 1)
    assert agreement(answers(run)) < 0.999


def test_few_rows_need_it(trained, narrow_is_enough):
    model = bertcls.Classifier(trained)
    bertcls.predict(model, MIXED)
    assert 0 < model._engine.rescoring.rescored < 0.1 * model._engine.rescoring.rounded


def test_a_regression_leaves_int8_when_it_drifts(train, tmp_path, narrow_is_enough, monkeypatch, capsys):
    train(tiny.of_kind("numbers", tmp_path / "data.csv"), pooling="mean")
    run = tmp_path / "run"
    wanted, spread = np.array(answers(run, plain=True)), json.loads((run / "config.json").read_bytes())["target_scale"]
    assert np.abs(answers(run) - wanted).mean() < 0.01 * spread
    monkeypatch.setattr("bertcls.engine.model.levels_here", lambda: 1)
    np.testing.assert_allclose(answers(run), wanted, atol=1e-4 * spread)
    assert "too coarse" in capsys.readouterr().err


@pytest.mark.parametrize(
    "flags", [{}, {"freeze_encoder": True}, {"freeze_encoder": True, "pooling": "pooler"}], ids=str
)
def test_a_run_that_hands_over_scores_as_torch_does(flags, train, tmp_path, narrow_is_enough, monkeypatch):
    rounded, linears = [], int8.Int8Graph.linears
    monkeypatch.setattr(int8.Int8Graph, "linears", lambda *given: rounded.append(1) or linears(*given))
    results = train(**{"pooling": "mean"} | flags)
    assert rounded and results["test"]["accuracy"] > 0.5
    run = tmp_path / "run"
    assert bertcls.evaluate(bertcls.Classifier(run, plain=True), run / "predictions.csv") == results["test"]


def test_it_needs_neither_torch_nor_transformers_and_sends_no_telemetry(trained):
    script = f"""
import json, os, sys, bertcls
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
bertcls.predict({str(trained)!r}, "great")
print(json.dumps([sorted(sys.modules.keys() & {{"torch", "transformers"}}), os.environ["ORT_DISABLE_TELEMETRY"]]))
"""
    assert running.python(script) == [[], "1"]


def test_a_loaded_model_outlives_its_folder(trained, train, tmp_path):
    model = bertcls.Classifier(shutil.copytree(trained, tmp_path / "run"), use_cpu=True)
    bertcls.predict(model, "great")
    train(max_steps=1, pooling="mean", overwrite=True)
    assert answers(model) == answers(trained) != answers(tmp_path / "run")


def test_another_family_goes_through_torch(train, tmp_path):
    train(model_name_or_path=tiny.save_encoder(tmp_path / "encoder", family="modernbert"), max_steps=1)
    assert answers(tmp_path / "run", ["great"])[0] in tiny.WORDS


@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer.json"])
def test_a_damaged_file_is_named(file, trained, tmp_path, cli):
    folder = shutil.copytree(trained, tmp_path / "run")
    (folder / file).write_bytes((folder / file).read_bytes()[:500])
    assert "cannot be read" in cli("predict", folder, "great", code=2).err
