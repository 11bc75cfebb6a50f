import json

import numpy as np
import pandas as pd
import pytest
import torch
from datasets import Dataset, DatasetDict
from safetensors.torch import load_file
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

import bertcls
from bertcls import UserError
from bertcls.training import frozen, tokenizing
from tests.support import running, tiny

FILES = {
    *("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"),
    *("configuration_bertcls.py", "modeling_bertcls.py", "pooling.py"),
    *("README.md", "results.json", "predictions.csv"),
    *("report.html", "report.md", "report-confusion.svg", "report-length.svg", "report-calibration.svg"),
}


def encoder_weights(folder):
    model = AutoModel.from_pretrained(folder)
    return getattr(model, "encoder", model).state_dict() if model.config.model_type == "bertcls" else model.state_dict()


def test_a_finished_folder(trained):
    results = running.results(trained)
    assert {file.name for file in trained.iterdir()} == FILES | {"report-loss.svg", "report-validation.svg"}
    assert results["rows"] == {"train": 173, "validation": 19, "test": 48}
    assert results["test"]["accuracy"] > 0.9 > results["baselines"]["majority"]["accuracy"]
    assert results["test"]["per_class"]["good"].keys() == {"precision", "recall", "f1", "rows"}
    assert results["settings"]["learning_rate"] == 5e-3 and results["format_version"] == 2


def test_predictions_keep_the_order_of_rows_of_mixed_lengths(train, tmp_path):
    rows = [(number, text, label) for number, (text, label) in enumerate(tiny.reviews(301, seed=5))]
    results = train(test_file=tiny.write_csv(tmp_path / "test.csv", rows, ("id", "text", "label")), pooling="mean")
    written = tiny.read_csv(tmp_path / "run" / "predictions.csv")
    assert [(int(row["id"]), row["text"], row["label"]) for row in written] == rows
    assert np.mean([row["label"] == row["prediction"] for row in written]) == results["test"]["accuracy"] > 0.9


def test_the_seed_decides_the_split_and_the_weights(train, tmp_path):
    for into, seed in (("a", 1), ("b", 1), ("c", 2)):
        train(into=into, seed=seed, max_steps=4)
    texts = {into: [row["text"] for row in tiny.read_csv(tmp_path / into / "predictions.csv")] for into in "abc"}
    assert running.weights(tmp_path / "a") == running.weights(tmp_path / "b") != running.weights(tmp_path / "c")
    assert texts["a"] == texts["b"] != texts["c"]


def test_the_test_split_decides_nothing(train, tmp_path):
    for seed in (1, 2):
        test_file = tiny.write_csv(
            tmp_path / f"{seed}.csv", [(text * seed**3, label) for text, label in tiny.reviews(30, seed)]
        )
        train(into=f"run{seed}", test_file=test_file, num_train_epochs=2)
    assert running.weights(tmp_path / "run1") == running.weights(tmp_path / "run2")


def test_tables_in_memory_train_like_their_file(train, tmp_path, reviews):
    frame = pd.read_csv(reviews)
    sources = [reviews, frame, Dataset.from_pandas(frame), DatasetDict(train=Dataset.from_pandas(frame))]
    for index, source in enumerate(sources):
        train(source, into=str(index), max_steps=2)
    assert len({running.weights(tmp_path / str(index)) for index in range(4)}) == 1


def test_labels_come_back_as_written(train, tmp_path):
    train(tiny.write_csv(tmp_path / "data.csv", tiny.reviews(240, labels=("10", "2", "1"))), pooling="mean")
    assert AutoModel.from_pretrained(tmp_path / "run").config.id2label == {0: "1", 1: "2", 2: "10"}
    assert bertcls.predict(tmp_path / "run", "awful poor slow")[0]["prediction"] == "10"


def test_an_unlabelled_test_file_gets_predictions_and_no_scores(cli, tmp_path, reviews, quick):
    test_file = tiny.write_csv(tmp_path / "test.csv", [(text, -1) for text, _ in tiny.reviews(9, seed=3)])
    flags = running.as_flags(**quick, test_file=test_file, max_steps=2, output_dir=tmp_path / "run")
    assert "no scores" in cli("train", reviews, *flags).out
    assert running.results(tmp_path / "run")["test"] is None
    assert len(tiny.read_csv(tmp_path / "run" / "predictions.csv")) == 9


def test_test_texts_seen_in_training_are_scored_apart(train, tmp_path):
    rows = [*tiny.reviews(6), *tiny.reviews(12, seed=9), ("so so", "new")]
    results = train(test_file=tiny.write_csv(tmp_path / "test.csv", rows), max_steps=2)
    assert results["data"]["test_seen_in_training"] == 6
    assert sum(own["rows"] for own in results["test_unseen"]["per_class"].values()) == 13
    assert results["test"]["per_class"]["new"]["recall"] == 0


def test_a_model_that_learned_nothing_is_called_out(cli, tmp_path, encoder):
    rows = [(text, "rare" if index % 20 == 0 else "usual") for index, (text, _) in enumerate(tiny.reviews(200))]
    flags = running.as_flags(model_name_or_path=encoder, output_dir=tmp_path / "run", learning_rate=1e-3, max_steps=10)
    done = cli("train", tiny.write_csv(tmp_path / "data.csv", rows), *flags)
    assert "predicts 'usual' for every test row" in done.err
    assert "did not beat always guessing the majority class" in done.out


@pytest.mark.parametrize("frozen_encoder", [False, True])
def test_two_rows_are_enough_to_finish(train, tmp_path, frozen_encoder):
    results = train(tiny.write_csv(tmp_path / "data.csv", tiny.reviews(2)), freeze_encoder=frozen_encoder)
    assert results["rows"] == {"train": 2, "validation": 0, "test": 0}


def test_max_length_covers_nearly_all_texts_and_counts_the_rest(train, tmp_path, capsys):
    rows = [(f"{text} {'so ' * 25}", label) for text, label in tiny.reviews(400)] + [("lamp " * 90, "bad")]
    results = train(tiny.write_csv(tmp_path / "data.csv", rows), max_steps=1)
    assert (results["settings"]["max_length"], sum(results["data"]["cut"].values())) == (48, 1)
    assert "cuts 1 text." in capsys.readouterr().err


def test_tokenizing_is_cached_by_content(train, tmp_path, monkeypatch):
    calls, encode = [], tokenizing.Tokenizer._table
    monkeypatch.setattr(
        tokenizing.Tokenizer, "_table", lambda own, texts: calls.append(len(texts) > 100) or encode(own, texts)
    )
    counts = []
    for into, max_length in (("a", 16), ("b", 16), ("c", 8)):
        train(into=into, max_length=max_length, max_steps=1, cache_dir=tmp_path / "cache")
        counts.append(sum(calls))
    assert counts == [1, 1, 2]


@pytest.mark.parametrize("pooling", ["cls", "mean", "attention", "pooler"])
def test_a_frozen_encoder_stays_as_it_was_and_its_head_learns(train, tmp_path, encoder, pooling):
    results = train(freeze_encoder=True, pooling=pooling, bf16=False)
    assert results["test"]["accuracy"] > 0.7
    assert {file.name for file in (tmp_path / "run").iterdir()} == FILES
    before = encoder_weights(encoder)
    assert all(torch.equal(value, before[name]) for name, value in encoder_weights(tmp_path / "run").items())


def test_a_frozen_encoder_s_features_go_to_disk_under_a_cap(train, tmp_path, monkeypatch):
    train(into="memory", freeze_encoder=True)
    monkeypatch.setattr(frozen, "MAX_BYTES_IN_MEMORY", 0)
    train(into="disk", freeze_encoder=True)
    assert running.weights(tmp_path / "memory") == running.weights(tmp_path / "disk")
    monkeypatch.setattr(frozen, "MAX_CACHE_BYTES", 1000)
    with pytest.raises(UserError, match="the limit is"):
        train(freeze_encoder=True)


def test_frozen_layers_stay_and_the_others_move(train, tmp_path, encoder):
    train(freeze_layers=1, max_steps=3)
    before = encoder_weights(encoder)
    moved = {name for name, value in encoder_weights(tmp_path / "run").items() if not torch.equal(value, before[name])}
    assert moved and all(name.startswith("encoder.layer.1.") for name in moved)


@pytest.mark.parametrize("frozen_encoder", [False, True])
def test_numeric_columns(train, tmp_path, frozen_encoder):
    """The price alone tells the label, at a usual learning rate, though it is huge and sometimes missing."""
    rows = [
        (text, "" if index % 25 == 0 else 1e6 + 500 * (index % 2) + index % 7, 3, index % 2)
        for index, (text, _) in enumerate(tiny.reviews(300))
    ]
    data = tiny.write_csv(tmp_path / "data.csv", rows, ("text", "price", "shop", "label"))
    test_file = tiny.write_csv(
        tmp_path / "test.csv", [("so", 1e6, 3, 0), ("it", 9e9, 4, 1)], ("text", "price", "shop", "label")
    )
    flags = {"numeric_columns": ["price", "shop"], "freeze_encoder": frozen_encoder, "learning_rate": 1e-5}
    assert train(data, test_file=test_file, num_train_epochs=1, **flags)["test"]["accuracy"] == 1

    folder = tmp_path / "run"
    config = json.loads((folder / "config.json").read_bytes())
    assert config["numeric_mean"] == pytest.approx([1e6 + 253, 3], abs=20) and config["numeric_scale"][1] == 1
    reordered = pd.DataFrame({"shop": [3, 3], "text": ["so", "so"], "price": [1e6 + 500, 1e6]})
    assert [row["prediction"] for row in bertcls.predict(folder, reordered)] == ["1", "0"]
    for lacking in ("a text", reordered.drop(columns="price")):
        with pytest.raises(UserError, match="price"):
            bertcls.predict(folder, lacking)
    with pytest.raises(ValueError, match="numeric_features.*price"):
        pipeline("text-classification", str(folder))("a text")
    exec(running.card_example(folder), {})


def test_our_own_model_keeps_its_head_for_the_same_labels(train, trained, tmp_path):
    reordered = {"good": "good", "bad": "bad", "fine": "fine"}
    results = train(model_name_or_path=trained, class_names=reordered, learning_rate=0, max_steps=1)
    assert results["settings"]["pooling"] == "mean"
    assert results["test"]["accuracy"] == running.results(trained)["test"]["accuracy"]


def test_our_own_model_gets_a_new_head_for_new_labels(train, trained, tmp_path):
    data = tiny.write_csv(tmp_path / "data.csv", tiny.reviews(120, labels=("no", "yes")))
    assert train(data, model_name_or_path=trained, pooling="attention")["test"]["per_class"].keys() == {
        "no",
        "yes",
    }


def test_a_stock_fine_tuned_checkpoint_with_old_bin_weights(train, tmp_path, encoder):
    base = tmp_path / "base"
    AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=7).save_pretrained(base)
    tiny.tokenizer().save_pretrained(base)
    torch.save(load_file(base / "model.safetensors"), base / "pytorch_model.bin")
    (base / "model.safetensors").unlink()
    train(model_name_or_path=base, learning_rate=0, max_steps=1)
    before = encoder_weights(encoder)
    assert all(torch.equal(value, before[name]) for name, value in encoder_weights(tmp_path / "run").items())


def test_added_tokens_survive(train, tmp_path):
    train(add_tokens=["Lampshade", "酒店", "great"], max_steps=2)
    tokenizer, model = (
        AutoTokenizer.from_pretrained(tmp_path / "run"),
        AutoModel.from_pretrained(tmp_path / "run"),
    )
    assert len(tokenizer.encode("lampshade 好酒店", add_special_tokens=False)) == 3
    assert model.get_input_embeddings().num_embeddings == len(tokenizer) == len(tiny.VOCABULARY) + 2
    assert bertcls.predict(tmp_path / "run", "lampshade")[0]["confidence"] > 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"learning_rat": 1}, "Did you mean --learning_rate"),
        ({"pooling": "max"}, "cls, mean, attention, pooler"),
        ({"max_length": 999}, "at most 130"),
        ({"freeze_layers": 3}, "has 2 separate layers"),
        ({"target_accuracy": 90}, "a fraction"),
        ({"target_accuracy": 0.9, "eval_strategy": "no"}, "needs validation"),
        ({"per_device_train_batch_size": 0}, "above 0"),
        ({"lr_scheduler_type": "wavy"}, "wavy"),
        ({"metric_for_best_model": "auc"}, "accuracy, macro_f1, loss"),
        ({"deepspeed": "zero.json"}, "not supported"),
        ({"seed": -1}, "from 0 to"),
        ({"report_to": "wandb"}, "wandb"),
        ({"push_to_hub": True}, "--hub_model_id"),
    ],
)
def test_bad_settings_are_refused_and_leave_nothing(train, tmp_path, flags, message):
    with pytest.raises(UserError, match=message):
        train(**flags)
    assert not (tmp_path / "run").exists()


def test_a_split_in_memory_leaves_no_text_in_the_record(train):
    test = pd.DataFrame({"text": ["a secret lamp", "great"], "label": ["bad", "good"], "item": [1, 2]})
    results = train(test_file=test, max_steps=1)
    assert "secret" not in json.dumps(results) and results["command"].startswith("bertcls.train(")
