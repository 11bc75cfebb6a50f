import json
import runpy
import shutil

import numpy as np
import onnx
import pandas as pd
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import bertcls
from bertcls.exporting import as_onnx, as_stock, checking
from bertcls.model import BertclsConfig, BertclsModel
from bertcls.tasks.multi_label import MultiLabel
from bertcls.training.saving import save_model
from tests.support import running, tiny

TEXTS = ["great", "so very plain and usual this chair", "awful " + "the lamp " * 1_000 + "great great"]


def untrained(folder, family, pooling, **config):
    encoder, tokenizer = tiny.encoder(family), tiny.tokenizer()
    tokenizer.model_max_length = 10**7 if "kept_ends" in config else 40
    if family in ("distilbert", "modernbert", "mpnet"):
        tokenizer.model_input_names = ["input_ids", "attention_mask"]
    config = BertclsConfig(encoder.config.to_dict(), pooling, calibration_temperature=0.01, num_labels=3, **config)
    save_model(BertclsModel(config, encoder), tokenizer, folder)
    return folder


def close(found, wanted):
    return found == [row | {"confidence": pytest.approx(row["confidence"], abs=1e-4)} for row in wanted]


def test_onnx_predicts_as_the_run_does_and_its_example_needs_no_torch(trained, tmp_path, cli):
    folder = tmp_path / "new/onnx"
    assert "100.00% on 48 texts" in cli("export", trained, "--output_dir", folder).out
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    wanted = bertcls.predict(bertcls.Classifier(trained, plain=True), TEXTS)
    assert close(bertcls.predict(folder, TEXTS), wanted)
    assert bertcls.evaluate(folder, trained / "predictions.csv") == bertcls.evaluate(
        trained, trained / "predictions.csv"
    )
    assert "is an export" in cli("explain", folder, "great", code=2).err

    script = f"""
import runpy, sys
sys.modules |= dict.fromkeys(["torch", "transformers", "bertcls"])
sys.argv = ["", {TEXTS[2]!r}]
runpy.run_path({str(folder / "example.py")!r}, run_name="__main__")
"""
    assert close([running.python(script)], wanted[2:])
    assert not any(str(tmp_path.parent).encode() in file.read_bytes() for file in folder.iterdir())


@pytest.mark.parametrize("kind", ["pairs", "tags", "numbers"])
def test_every_task_in_every_format(kind, train, tmp_path):
    train(tiny.of_kind(kind, tmp_path / "data.csv"), pooling="pooler", num_train_epochs=10)
    run, texts = tmp_path / "run", [("the lamp", text) if kind == "pairs" else text for text in TEXTS]
    for format in ("onnx", "onnx-int8", "transformers"):
        assert bertcls.export(run, tmp_path / format, format=format)["agreement"] > 0.97
    example = runpy.run_path(str(tmp_path / "onnx/example.py"))["predict"]
    wanted = [row["prediction"] for row in bertcls.predict(run, texts)]
    found = [(example(*text) if kind == "pairs" else example(text))["prediction"] for text in texts]
    assert found == (pytest.approx(wanted, rel=1e-4) if kind == "numbers" else wanted)
    assert bertcls.predict(tmp_path / "onnx-int8", texts)[0] == bertcls.predict(tmp_path / "onnx-int8", texts[:1])[0]
    configs = [json.loads((tmp_path / name / "config.json").read_bytes()) for name in ("run", "transformers")]
    assert configs[0]["thresholds"] == configs[1].get("thresholds", [])


@pytest.mark.parametrize(("family", "pooling"), [("roberta", "attention"), ("modernbert", "cls")])
def test_numbers_and_both_ends_of_long_texts(family, pooling, tmp_path):
    numeric = {"numeric_columns": ["age"], "numeric_mean": [3.0], "numeric_scale": [2.0], "text_columns": ["text"]}
    run = untrained(tmp_path / "run", family, pooling, kept_ends=[12, 12], **numeric)
    bertcls.export(run, tmp_path / "onnx")
    rows = pd.DataFrame({"text": TEXTS, "age": [1.0, None, 4.0]})
    wanted = bertcls.predict(bertcls.Classifier(run, plain=True), rows)
    assert close(bertcls.predict(tmp_path / "onnx", rows), wanted)
    assert close([runpy.run_path(str(tmp_path / "onnx/example.py"))["predict"](TEXTS[2], numbers=[4.0])], wanted[2:])
    assert b"site-packages" not in (tmp_path / "onnx/model.onnx").read_bytes()
    if family == "modernbert":
        as_onnx._round_traced(tmp_path / "onnx/model.onnx", False)
        assert bertcls.predict(tmp_path / "onnx", rows)[0]["confidence"] == pytest.approx(
            wanted[0]["confidence"], abs=0.05
        )


def test_an_int8_export_that_gives_no_tag_fails_however_many_tags_there_are():
    task, wanted = MultiLabel(list(map(str, range(60)))), 2 * np.eye(60) - 1
    assert checking.compare(task, wanted, wanted + 0.1, int8=True)["agreement"] == 1
    with pytest.raises(bertcls.UserError, match="fails its check"):
        checking.compare(task, wanted, wanted - 2, int8=True)


def test_int8_weights_cannot_saturate(trained, tmp_path):
    bertcls.export(trained, tmp_path, format="onnx-int8")
    constants = map(onnx.numpy_helper.to_array, onnx.load(tmp_path / "model.onnx").graph.initializer)
    assert 2 * 255 * max(int(np.abs(each).max()) for each in constants if each.dtype == np.int8) < 2**15


@pytest.mark.parametrize("family", [family for family in (*tiny.FAMILIES, "albert") if family in as_stock.HEADS])
def test_a_stock_class_holds_the_model(family, tmp_path):
    run, folder = untrained(tmp_path / "run", family, as_stock.HEADS[family].pooling), tmp_path / "stock"
    bertcls.export(run, folder, format="transformers")
    stock = AutoModelForSequenceClassification.from_pretrained(folder)
    assert type(stock).__module__.startswith("transformers.") and not list(folder.glob("*.py"))
    inputs = AutoTokenizer.from_pretrained(folder)(TEXTS, padding=True, truncation=True, return_tensors="pt")
    torch.testing.assert_close(
        stock(**inputs).logits, BertclsModel.from_pretrained(run)(**inputs).logits, atol=1e-4, rtol=1e-4
    )


def test_refusals_name_the_fix_and_leave_nothing(trained, tmp_path, cli, monkeypatch):
    def refusal(model, *flags):
        return cli("export", model, "--output_dir", tmp_path / "out/model", *flags, code=2).err

    assert "--pooling pooler" in refusal(trained, "--format", "transformers")
    assert "Choose from" in refusal(trained, "--format", "tflite")
    assert "new or empty" in cli("export", trained, "--output_dir", trained, code=2).err
    bare = shutil.copytree(trained, tmp_path / "bare", ignore=shutil.ignore_patterns("*.csv"))
    assert "--data FILE" in refusal(bare, "--format", "onnx-int8")

    monkeypatch.setattr(as_onnx, "SEVEN_BITS", 0.4)
    assert "fails its check" in refusal(trained, "--format", "onnx-int8")
    monkeypatch.setattr("bertcls.engine.network.HIDDEN", 0.0)
    assert "fails its check" in refusal(trained)
    assert list(tmp_path.iterdir()) == [bare]
