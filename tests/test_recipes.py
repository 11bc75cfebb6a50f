"""The real recipe files, on a tiny encoder."""

import os
import re
import runpy
import sys
from functools import partial

import pyarrow as pa
import pytest

import bertcls
from bertcls.cli import run_recipe
from bertcls.data.corpus import prepare
from tests.hub import stand_in
from tests.support import running, tiny

hub = stand_in.hub
TOPICS = ["World", "Sports", "Business", "Sci/Tech"]


@pytest.fixture
def recipe(cli, encoder, tmp_path):
    def recipe(name, *flags, into="run", code=0):
        settings = runpy.run_path(str(running.ROOT / "recipes" / f"{name}.py"))["RECIPE"]
        common = running.as_flags(model_name_or_path=encoder, max_steps=2, max_length=32, output_dir=tmp_path / into)
        return cli(*common, *flags, code=code, entry=partial(run_recipe, settings))

    return recipe


def news(count, seed):
    return [(number, "so it is", text) for text, number in tiny.reviews(count, seed, labels=(1, 2, 3, 4))]


def news_folder(folder, header=None):
    folder.mkdir()
    tiny.write_csv(folder / "train.csv", news(80, 0), header)
    tiny.write_csv(folder / "test.csv", news(22, 1), header)
    return folder


def test_ag_news_is_the_same_from_the_hub_and_from_either_kind_of_file(recipe, hub, tmp_path):
    splits = {
        name: pa.table({"text": [f"{a} {b}" for _, a, b in rows], "label": [number - 1 for number, *_ in rows]})
        for name, rows in (("train", news(80, 0)), ("test", news(22, 1)))
    }
    hub.add_dataset("fancyzhx/ag_news", splits)
    recipe("agnews", into="hub")
    recipe("agnews", "--data_dir", news_folder(tmp_path / "a"), into="headerless")
    recipe("agnews", "--data_dir", news_folder(tmp_path / "b", ("Class Index", "Title", "Description")), into="kaggle")
    runs = [tmp_path / name for name in ("hub", "headerless", "kaggle")]
    assert len({running.weights(folder) for folder in runs}) == 1
    for results in map(running.results, runs):
        assert (results["rows"], results["data"]["labels"]) == ({"train": 72, "validation": 8, "test": 22}, TOPICS)
    assert [running.results(folder)["hub"]["dataset"] for folder in runs] == ["fancyzhx/ag_news", None, None]
    assert bertcls.evaluate(runs[1], tmp_path / "b") == running.results(runs[1])["test"]


def test_an_unreachable_hub_names_data_dir(recipe, hub):
    hub.stop()
    assert "--data_dir" in recipe("agnews", code=2).err


def test_flags_beat_the_recipe_which_beats_the_defaults(recipe, tmp_path):
    recipe("agnews", "--data_dir", news_folder(tmp_path / "news"), "--max_train_samples", "all", "--adam_beta1", "0.8")
    settings = running.results(tmp_path / "run")["settings"]
    assert (settings["max_train_samples"], settings["adam_beta1"], settings["max_length"]) == ("all", 0.8, 32)
    assert (settings["learning_rate"], settings["seed"]) == (3e-5, 42)
    assert "--max_train_samples all" in running.results(tmp_path / "run")["command"]


@pytest.mark.parametrize("flags", [[], ["--freeze_encoder"]])
def test_chnsenticorp(recipe, tmp_path, flags):
    rows = [
        (index % 2, ("衣服不好，差评" if index % 2 == 0 else "酒店很好") + "了" * (index // 2)) for index in range(40)
    ]
    (tmp_path / "data").mkdir()
    for name, part in (("train", rows[:24]), ("dev", rows[24:32]), ("test", rows[32:])):
        tiny.write_csv(tmp_path / "data" / f"{name}.tsv", part, ("label", "text_a"), delimiter="\t")
    recipe("chnsenticorp", "--data_dir", tmp_path / "data", "--freeze_layers", 1, *flags)
    results = running.results(tmp_path / "run")
    assert (results["rows"]["validation"], results["data"]["labels"]) == (8, ["差评", "好评"])
    assert results["data"]["language"] == "zh"


def test_sentiment_csv(recipe, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "sentiment_data.csv" in recipe("sentiment_csv", code=2).err
    rows = [(text, index % 5, label) for index, (text, label) in enumerate(tiny.reviews(60))]
    tiny.write_csv(tmp_path / "sentiment_data.csv", rows, ("text", "stars", "label"))
    tiny.write_csv(tmp_path / "other.csv", rows)
    recipe("sentiment_csv", "--data_dir", tmp_path, "--numeric_columns", "stars")
    settings = running.results(tmp_path / "run")["settings"]
    assert (settings["pooling"], settings["learning_rate"], settings["numeric_columns"]) == ("pooler", 1e-5, ["stars"])


def test_a_bare_accelerate_launch_uses_every_core_and_says_only_its_own(encoder, tmp_path):
    """From another folder, and under a precision that a config file could have set for other hardware."""
    from joblib import cpu_count

    flags = running.as_flags(
        data_dir=news_folder(tmp_path / "news"), model_name_or_path=encoder, max_steps=2, use_cpu=True
    )
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--num_processes", "1", "--num_machines", "1"]
    launch += ["--dynamo_backend", "no", "--mixed_precision", "bf16", running.ROOT / "recipes/agnews.py"]
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    done = running.run(*launch, *flags, cwd=tmp_path, env=environment | {"ATEN_CPU_CAPABILITY": "default"})
    results = running.results(tmp_path / "runs/agnews")
    assert results["hardware"]["threads"] == cpu_count(only_physical_cores=True)
    assert results["path"]["precision"] == "fp32"
    assert all(word in done.stderr for word in ("Device: cpu", "fp32", "Rows: 72 train", "Steps: 2", "Training:"))
    assert not re.search(r"\wWarning", done.stderr) and "[transformers]" not in done.stderr
    running.run(sys.executable, "-c", done.stdout.splitlines()[-1].strip(), cwd=tmp_path)


def test_sst2_validates_on_sentences_whose_phrases_it_never_trains_on(recipe, tmp_path):
    sentences = [(text.split(), label) for text, label in tiny.reviews(120, labels=(0, 1))]
    phrases = [(" ".join(part) + " ", label) for words, label in sentences for part in (words, words[:3], words[2:])]
    for name, rows in (("train", phrases), ("dev", tiny.reviews(14, 1, (0, 1)))):
        tiny.write_csv(tmp_path / f"{name}.tsv", rows, ("sentence", "label"), delimiter="\t")
    recipe("sst2", "--data_dir", tmp_path)
    results = running.results(tmp_path / "run")
    assert results["rows"]["test"] == 14
    assert results["rows"]["train"] + results["rows"]["validation"] + results["data"]["nested_left_out"] == 360
    corpus = prepare(bertcls.Settings(tmp_path, nested_texts=True, test_split="validation"))
    assert len(corpus.validation) > 1
    assert not any(f" {text}" in f" {held}" for held in corpus.validation.texts for text in corpus.train.texts)


@pytest.mark.parametrize(
    ("name", "files", "header", "row", "task", "labels"),
    [
        ("banking77", "train.csv test.csv", ("text", "category"), lambda a, b, n: (a, f"c{n}"), "single_label", 3),
        (
            "goemotions",
            "train.tsv dev.tsv test.tsv",
            None,
            lambda a, b, n: (a, "4,27"[: 1 + 3 * n] if n < 2 else 9, "e"),
            "multi_label",
            28,
        ),
        (
            "mrpc",
            "msr_paraphrase_train.txt msr_paraphrase_test.txt",
            ("Quality", "#1 ID", "#2 ID", "#1 String", "#2 String"),
            lambda a, b, n: (n % 2, 1, 2, a, b),
            "single_label",
            2,
        ),
        (
            "stsb",
            "sts-train.csv sts-dev.csv sts-test.csv",
            None,
            lambda a, b, n: ("main", "MSR", 2012, 7, n * 1.5, a, b),
            "regression",
            1,
        ),
    ],
)
def test_recipes_read_the_original_files(recipe, tmp_path, name, files, header, row, task, labels):
    for seed, file in enumerate(files.split()):
        texts = zip(tiny.reviews(30, seed, (0, 1, 2)), tiny.reviews(30, seed + 9), strict=True)
        tiny.write_csv(tmp_path / file, [row(a, b, n) for (a, n), (b, _) in texts], header, delimiter="\t")
    recipe(name, "--data_dir", tmp_path)
    results = running.results(tmp_path / "run")
    assert (results["task"], len(results["data"]["labels"]), results["rows"]["test"]) == (task, labels, 30)
    assert bool(results["settings"]["text_pair_column"]) == (name in ("mrpc", "stsb"))


def test_goemotions_from_the_hub(recipe, hub, tmp_path):
    rows = tiny.reviews(30, labels=([0], [4, 27], [9]))
    table = pa.table({"text": [text for text, _ in rows], "labels": [tags for _, tags in rows]})
    hub.add_dataset("google-research-datasets/go_emotions", {"train": table, "test": table})
    recipe("goemotions")
    assert running.results(tmp_path / "run")["test"]["per_class"]["neutral"]["rows"] == 10


def test_bbc_news(recipe, tmp_path):
    for index, (text, label) in enumerate(tiny.reviews(30)):
        (tmp_path / "bbc" / label).mkdir(parents=True, exist_ok=True)
        (tmp_path / "bbc" / label / f"{index}.txt").write_text(f"{text}\n" * 20)
    assert "keeping their start and their end" in recipe("bbc_news", "--data_dir", tmp_path / "bbc").err
