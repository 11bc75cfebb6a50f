import io
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

import pandas as pd
import pytest
import torch
from transformers import TrainingArguments

import bertcls
from bertcls.cli.parsers import _trainer_parser, read_command
from bertcls.data import table
from tests.support import running, tiny


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def type_in(monkeypatch, data, terminal=False):
    stream = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8")
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stdin", stream)


@pytest.mark.parametrize(
    "argv", ["--help", "train --help", "inspect DATA", "train DATA --label_column nope", "predict DATA x"]
)
def test_help_inspect_and_mistakes_never_wait_for_torch(argv, reviews, tmp_path):
    script = """
import contextlib, sys
from bertcls.cli import main
with contextlib.suppress(SystemExit), contextlib.redirect_stdout(sys.stderr):
    main(sys.argv[1:])
print(sum(name in sys.modules for name in ("torch", "transformers", "sklearn")))
"""
    assert running.python(script, *(reviews if word == "DATA" else word for word in argv.split()), cwd=tmp_path) == 0


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ("trian x.csv", "Did you mean train?"),
        ("train x.csv --learning_rat 1", "Did you mean --learning_rate?"),
        ("train x.csv --poling mean", "Did you mean --pooling?"),
        ("train x.csv --max_length long", "--max_length"),
        ("train", "DATA"),
        ("train missing.csv", "no such file"),
        ("predict m a --input b", "not both"),
    ],
)
def test_a_mistake_exits_with_2_and_a_short_message(cli, argv, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = cli(*argv.split(), code=2)
    assert message in done.err and len(done.err.splitlines()) == 1 and not done.out
    assert not any(tmp_path.glob("*/*"))


def test_every_training_argument_is_a_flag_and_only_those_given_count():
    assert not _trainer_parser().parse_args([]).__dict__
    assert {f"--{entry.name}" for entry in fields(TrainingArguments)} <= set(_trainer_parser()._option_string_actions)
    argv = ["train", "--learning_rate", "1e-5", "a.csv", "--bf16", "false", "--max-length=9", "--plain"]
    given = {"data": "a.csv", "learning_rate": 1e-5, "bf16": False, "max_length": 9, "plain": True}
    assert read_command(argv) == ("train", given)


def test_train_needs_nothing_but_a_spreadsheet(cli, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bertcls.defaults.ENCODERS", dict.fromkeys(["en", "multilingual"], str(encoder)))
    pd.DataFrame(tiny.reviews(30), columns=["Comment", "Mood"]).to_excel("reviews.xlsx", index=False)
    done = cli("train", "reviews.xlsx")
    assert "text from 'Comment'; label from 'Mood'" in done.err and "so the encoder is" in done.err
    assert "TF-IDF" in done.out and running.results("runs/reviews")["rows"]["test"] == 6


def test_inspect(cli, reviews):
    found = json.loads(cli("inspect", reviews, "--json").out)
    assert (found["rows"], found["text_columns"], found["label_column"]) == (240, ["text"], "label")
    assert found["labels"] == {"bad": 80, "fine": 80, "good": 80}
    assert "label (3 classes)" in cli("inspect", reviews).out


def test_predict_from_arguments_a_pipe_and_a_prompt(cli, trained, monkeypatch):
    texts = ["great lovely solid", " ", "awful poor slow"]
    given = json_lines(cli("predict", trained, *texts, "--json").out)
    assert [row["prediction"] for row in given] == ["good", None, "bad"]
    type_in(monkeypatch, "\r\n".join(texts).encode("utf-8-sig"))
    assert json_lines(cli("predict", trained, "--json").out) == given
    type_in(monkeypatch, b"great lovely solid\n\nnever read\n", terminal=True)
    assert cli("predict", trained).out == f"good\t{given[0]['confidence']:.3f}\n"
    type_in(monkeypatch, "好".encode("gbk"))
    assert "--encoding" in cli("predict", trained, code=2).err


def test_predict_keeps_rows_and_columns_and_writes_no_formula(cli, trained, tmp_path):
    rows = [(f"{index:05}", text, "=1+1") for index, (text, _) in enumerate(tiny.reviews(table.BATCH_ROWS + 5))]
    rows[3] = ("00003", "", "mine")
    source = tiny.write_csv(tmp_path / "in.csv", rows, ("id", "text", "prediction"), delimiter=";")
    done = cli("predict", trained, "--input", source, "--output", tmp_path / "out.csv")
    written = tiny.read_csv(tmp_path / "out.csv")
    assert list(written[0]) == ["id", "text", "input_prediction", "prediction", "confidence"]
    assert [(row["id"], row["text"]) for row in written] == [row[:2] for row in rows]
    assert written[3]["prediction"] == "" and "1 blank row" in done.err
    assert not written[0]["input_prediction"].startswith("=")
    for row in written[4::300]:  # Alone, a text gets what it got among others.
        (alone,) = bertcls.predict(trained, row["text"])
        assert alone == {
            "prediction": row["prediction"],
            "confidence": pytest.approx(float(row["confidence"]), abs=1e-5),
        }


def test_predict_never_replaces_its_input(cli, trained, tmp_path):
    source = tiny.write_csv(tmp_path / "in.csv", tiny.reviews(3))
    assert "would replace" in cli("predict", trained, "--input", source, "--output", source, code=2).err


def test_predict_from_python(trained, tmp_path):
    classifier, frame = bertcls.Classifier(trained), pd.DataFrame({"text": ["great lovely solid", None]})
    expected = bertcls.predict(classifier, ["great lovely solid", None])
    assert bertcls.predict(classifier, frame) == bertcls.predict(classifier, frame["text"]) == expected
    assert bertcls.predict(classifier, []) == []
    assert bertcls.predict_file(classifier, frame, tmp_path / "out.parquet") == 2
    assert pd.read_parquet(tmp_path / "out.parquet")["prediction"][0] == "good"


def test_predict_from_several_threads_and_in_inference_mode(train, tmp_path):
    train(max_steps=2)
    classifier, texts = bertcls.Classifier(tmp_path / "run"), [text for text, _ in tiny.reviews(150)]
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(bertcls.predict, [classifier] * 8, [texts] * 8)
    assert others == [first] * 7
    with torch.inference_mode():
        plain = bertcls.predict(classifier, texts)
    assert [row["confidence"] for row in plain] == pytest.approx([row["confidence"] for row in first], abs=1e-5)


def test_evaluate_gives_the_run_s_own_test_scores(cli, trained, tmp_path):
    expected = running.results(trained)["test"]
    assert json.loads(cli("evaluate", trained, trained / "predictions.csv", "--json").out) == expected
    assert f"Accuracy {expected['accuracy']:.1%}" in cli("evaluate", trained, trained / "predictions.csv").out
    unlabelled = tiny.write_csv(tmp_path / "texts.csv", [("great lamp",), ("poor desk",)], ("text",))
    assert "needs labels" in cli("evaluate", trained, unlabelled, code=2).err


def test_a_model_that_is_not_ours_is_refused(cli, encoder):
    assert "not a model that bertcls trained" in cli("predict", encoder, "text", code=2).err


def test_tokens(cli, encoder):
    found = json.loads(cli("tokens", encoder, "衣服€很好", "--max_length", 6, "--json").out)
    assert found["tokens"] == ["[CLS]", "衣", "服", "[UNK]", "很", "[SEP]"]
    assert (found["cut"], found["unknown"]) == (["好"], ["€"])
    assert found["input_ids"] == [tiny.VOCABULARY.index(token) for token in found["tokens"]]
    pair = json.loads(cli("tokens", encoder, "the lamp", "so", "--json").out)
    assert (pair["token_type_ids"], pair["decoded"]) == ([0, 0, 0, 0, 1, 1], "[CLS] the lamp [SEP] so [SEP]")
    described = cli("tokens", encoder).out
    assert str(len(tiny.VOCABULARY)) in described and "[SEP] = 3" in described


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("train --overwrite d.csv --int8 false", {"data": "d.csv", "overwrite": True, "int8": False}),
        ("push --public run me/x", {"run": "run", "repo_id": "me/x", "public": True}),
        ("inspect --text_column review d.csv", {"data": "d.csv", "text_column": ["review"]}),
    ],
)
def test_flags_may_come_first(line, wanted):
    assert read_command(line.split())[1] == wanted


def test_a_blank_column_still_counts_among_positions(tmp_path):
    rows = [(text, "", label, "xy"[at % 2]) for at, (text, label) in enumerate(tiny.reviews(30))]
    assert (
        bertcls.inspect(tiny.write_csv(tmp_path / "d.csv", rows, None), label_column=3).labels.keys()
        == tiny.WORDS.keys()
    )


@pytest.mark.parametrize("names", [("Beschwerde",), ("#1 String", "#2 String")], ids=str)
def test_the_models_own_column_names_mark_a_header(names, train, cli, tmp_path):
    rows = [(*[text] * len(names), int(label == "good")) for text, label in tiny.reviews(60)]
    pair = {"text_pair_column": names[1]} if names[1:] else {}
    train(tiny.write_csv(tmp_path / "data.csv", rows, (*names, "label")), text_column=names[0], max_steps=1, **pair)
    header = [name.upper() for name in names]
    new = tiny.write_csv(tmp_path / "new.csv", [row[:-1] for row in rows[:5]], header)
    done = cli("predict", tmp_path / "run", "--input", new, "--output", tmp_path / "out.csv")
    assert [row[header[0]] for row in tiny.read_csv(tmp_path / "out.csv")] == [row[0] for row in rows[:5]]
    assert "No row looks like a header" not in done.err


@pytest.mark.parametrize("above", ["", "\n", "Export of Monday\n\n"])
def test_a_column_flag_marks_a_header(above, trained, cli, tmp_path):
    texts = [text for text, _ in tiny.reviews(4)]
    (tmp_path / "new.csv").write_text(f"{above}Said first,Said last\n" + "".join(f"{t},{t} a\n" for t in texts))
    flags = ("--input", tmp_path / "new.csv", "--text_column", "said first", "--output", tmp_path / "out.csv")
    cli("predict", trained, *flags)
    assert [row["Said first"] for row in tiny.read_csv(tmp_path / "out.csv")] == texts
