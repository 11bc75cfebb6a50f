"""Pairs, tags and numbers, through all that a single label goes through."""

import io
import json
import sys

import numpy as np
import pandas as pd
import pytest
from transformers import pipeline

import bertcls
from bertcls import UserError
from tests.support import running, tiny

MAIN = {"pairs": "accuracy", "tags": "macro_f1", "numbers": "pearson"}


@pytest.fixture(scope="module", params=MAIN)
def case(request, tmp_path_factory, quick):
    folder = tmp_path_factory.mktemp(request.param)
    data = tiny.of_kind(request.param, folder / "data.csv")
    results = bertcls.train(data, output_dir=folder / "run", pooling="mean", **quick | {"num_train_epochs": 10})
    return request.param, data, folder / "run", results


def test_it_learns_and_every_interface_agrees(case, cli, tmp_path):
    kind, _, run, results = case
    assert results["test"][MAIN[kind]] > 0.9 > results["baselines"]["majority"][MAIN[kind]]
    assert results["baselines"]["tfidf"][MAIN[kind]] > results["baselines"]["majority"][MAIN[kind]]
    scores = bertcls.evaluate(run, run / "predictions.csv")
    assert scores == (pytest.approx(results["test"]) if kind == "numbers" else results["test"])
    assert MAIN[kind][:5] in cli("evaluate", run, run / "predictions.csv", "--report", tmp_path / "r.html").out.lower()

    rows = tiny.read_csv(run / "predictions.csv")
    inputs = [(row["text"], row["text_pair"]) if kind == "pairs" else row["text"] for row in rows]
    found = [each["prediction"] for each in bertcls.predict(run, inputs)]
    piped = pipeline("text-classification", str(run))(
        [dict(zip(("text", "text_pair"), own, strict=True)) for own in inputs] if kind == "pairs" else inputs,
        truncation=True,
        top_k=None,
    )
    if kind == "numbers":
        assert found == pytest.approx([float(row["prediction"]) for row in rows], rel=1e-5, abs=1e-4)
        assert found == pytest.approx([own[0]["score"] for own in piped], rel=1e-5, abs=1e-4)
        assert np.mean(found) == pytest.approx(np.mean([float(row["label"]) for row in rows]), abs=20)
    elif kind == "tags":
        config = json.loads((run / "config.json").read_bytes())
        thresholds = dict(zip(config["label2id"], config["thresholds"], strict=True))
        assert [";".join(own) for own in found] == [row["prediction"] for row in rows]
        assert found == [
            sorted(each["label"] for each in own if each["score"] >= thresholds[each["label"]]) for own in piped
        ]
    else:
        assert found == [row["prediction"] for row in rows] == [own[0]["label"] for own in piped]

    first = list(inputs[0]) if kind == "pairs" else [inputs[0]]
    for command in ("predict", "explain"):
        assert json.loads(cli(command, run, *first, "--json").out)["prediction"] == pytest.approx(found[0])
        assert cli(command, run, *first).out


def test_its_card_runs_and_its_report_explains_its_mistakes(case, capsys, tmp_path):
    kind, _, run, _ = case
    exec(running.card_example(run), {})
    assert ("'score':" in capsys.readouterr().out) == (kind != "tags")
    rows = pd.DataFrame(tiny.read_csv(run / "predictions.csv"))
    bertcls.evaluate(run, rows.assign(label=np.roll(rows["label"], 1)), report=tmp_path / "r.html")
    assert (tmp_path / "r.md").read_text(encoding="utf-8").count("Likely cause") > 2


def test_a_frozen_encoder_and_a_comparison(case, encoder, tmp_path):
    kind, data, _, _ = case
    found = bertcls.compare(
        data, seeds=[0], model_name_or_path=encoder, freeze_encoder=True, bf16=False, output_dir=tmp_path
    )
    assert found["metric"] == MAIN[kind]
    assert min(found["variants"][name]["test"][MAIN[kind]]["mean"] for name in ("mean", "attention")) > 0.6
    assert "They disagree" in (tmp_path / "report.md").read_text(encoding="utf-8")


def test_accumulation_changes_nothing_and_the_fast_path_learns(case, train, tmp_path):
    kind, data, _, _ = case
    flags = {"plain": True, "dropout": 0, "encoder_dropout": False, "max_steps": 3, "logging_steps": 1}
    losses = [
        [
            entry["loss"]
            for entry in train(
                data,
                into=str(parts),
                per_device_train_batch_size=12 // parts,
                gradient_accumulation_steps=parts,
                **flags,
            )["history"]
            if "loss" in entry
        ]
        for parts in (1, 3)
    ]
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)
    wide = tiny.save_encoder(tmp_path / "wide", width=256)
    assert train(data, model_name_or_path=wide, learning_rate=5e-4, pooling="mean")["test"][MAIN[kind]] > 0.8


@pytest.mark.parametrize("case", ["pairs"], indirect=True)
def test_half_a_pair_is_refused_or_left_blank(case, cli, monkeypatch, reviews):
    run = case[2]
    assert "reads pairs" in cli("predict", run, "so", "it", "is", code=2).err
    assert "lacks the second" in cli("predict", run, "--input", reviews, code=2).err
    with pytest.raises(UserError, match="reads pairs"):
        bertcls.predict(run, ["so", "it"])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"so\tgreat\n\nso\t \n")))
    assert list(map(bool, cli("predict", run).out.splitlines())) == [True, False, False]
    found = bertcls.explain(run, "the lamp", "so awful")
    assert [each["word"] for each in found["words"]] == ["the", "lamp", "so", "awful"]


@pytest.mark.parametrize("case", ["numbers"], indirect=True)
def test_training_on_starts_from_the_same_numbers(case, train, tmp_path):
    _, data, run, _ = case
    train(pd.read_csv(data).query("label > -50"), model_name_or_path=run, learning_rate=0, max_steps=1)
    assert bertcls.predict(tmp_path / "run", "so slow") == bertcls.predict(run, "so slow")


@pytest.mark.parametrize("kind", ["tags", "numbers"])
def test_numeric_columns_an_unlabelled_test_and_a_test_of_one_row(train, tmp_path, kind):
    rows = pd.read_csv(tiny.of_kind(kind, tmp_path / "data.csv")).assign(price=range(240))
    assert train(rows, test_file=rows.drop(columns="label"), numeric_columns="price", max_steps=2)["test"] is None
    assert train(rows, test_file=rows.dropna().head(1), into="one", max_steps=2)["test"]


def test_a_tag_that_only_the_test_has_counts_as_missed(train, tmp_path):
    test = tiny.write_csv(tmp_path / "test.csv", [("so great", "good, new"), ("so slow", "bad")])
    results = train(tiny.of_kind("tags", tmp_path / "data.csv"), test_file=test, max_steps=2)
    assert results["test"]["per_class"]["new"] == {"precision": 0, "recall": 0, "f1": 0, "rows": 1}
    assert "lacks one of these tags" in (tmp_path / "run/report.md").read_text(encoding="utf-8")
