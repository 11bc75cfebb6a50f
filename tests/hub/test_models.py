import json

import huggingface_hub
import pytest

from bertcls.errors import UserError
from bertcls.hub import models
from bertcls.hub.models import fetch_model, is_hub_id
from tests.hub import stand_in
from tests.hub.stand_in import Repo

hub, notes = stand_in.hub, stand_in.notes

NAME = "maker/bert"
BASE = {"config.json": b"{}", "tokenizer_config.json": b"{}", "vocab.txt": b"[PAD]"}
SAFETENSORS = {"model.safetensors": b"safe"}
PICKLE = {"pytorch_model.bin": b"pickle"}
SHARD_NAMES = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
SHARDS = {
    "model.safetensors.index.json": json.dumps({"weight_map": dict(enumerate(SHARD_NAMES))}).encode(),
    **{name: name.encode() for name in SHARD_NAMES},
}
CODE = {"modeling.py": b"pass"}
CLUTTER = dict.fromkeys(["tf_model.h5", "flax_model.msgpack", "onnx/config.json", "scripts/train.py"], b"x")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("offered", "options", "expected"),
    [
        (SAFETENSORS | PICKLE, {}, SAFETENSORS),
        (SHARDS | PICKLE, {}, SHARDS),
        (PICKLE, {}, PICKLE),
        (SAFETENSORS, {"weights": False}, {}),
    ],
)
def test_only_needed_files_are_downloaded(hub, offered, options, expected):
    hub.repos[NAME] = Repo(BASE | CODE | CLUTTER | offered)
    assert contents(fetch_model(NAME, **options)) == BASE | expected
    assert not hub.strays


def test_cache_dir_holds_the_model(hub, tmp_path):
    hub.repos[NAME] = Repo(BASE | SAFETENSORS)
    folder = fetch_model(NAME, cache_dir=tmp_path / "cache")
    hub.stop()
    assert folder.is_relative_to(tmp_path / "cache")
    assert fetch_model(NAME, cache_dir=tmp_path / "cache") == folder


def test_a_timeout_of_decades_is_no_error(hub, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    hub.repos[NAME] = Repo(BASE | SAFETENSORS)
    assert contents(fetch_model(NAME)) == BASE | SAFETENSORS


def test_a_cached_model_costs_one_request(hub):
    hub.repos[NAME] = Repo(BASE | SAFETENSORS)
    folder = fetch_model(NAME)
    hub.requests.clear()
    assert fetch_model(NAME) == folder
    assert len(hub.requests) == 1


def test_a_model_pushed_again_replaces_the_cached_one(hub):
    hub.repos[NAME] = Repo(BASE | SAFETENSORS)
    fetch_model(NAME)
    hub.repos[NAME].files["model.safetensors"] = b"newer"
    folder = fetch_model(NAME)
    hub.stop()
    assert contents(folder)["model.safetensors"] == b"newer"
    assert fetch_model(NAME) == folder


def test_a_broken_update_is_an_error_and_keeps_the_older_copy(hub):
    hub.repos[NAME] = Repo(BASE | SAFETENSORS)
    older = fetch_model(NAME)
    hub.repos[NAME].files["model.safetensors"] = b"newer"
    hub.fail(429, on="model.safetensors")
    with pytest.raises(UserError, match="429"):
        fetch_model(NAME)
    hub.stop()
    assert fetch_model(NAME) == older


@pytest.mark.parametrize("failure", [401, 429, 500, "drop", "hang", "html"])
def test_the_cache_stands_in_after_one_failed_request(hub, notes, monkeypatch, failure):
    hub.repos[NAME] = Repo(BASE | SHARDS)
    folder = fetch_model(NAME)
    monkeypatch.setattr(models, "FIRST_CONTACT", 0.2)
    hub.fail(failure)
    hub.requests.clear()
    assert fetch_model(NAME) == folder
    assert len(hub.requests) <= 1
    assert "may be out of date" in notes.text


def test_offline_mode_uses_the_cache_in_silence(hub, notes, monkeypatch):
    hub.repos[NAME] = Repo(BASE | SAFETENSORS)
    folder = fetch_model(NAME)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    hub.requests.clear()
    assert fetch_model(NAME) == folder
    with pytest.raises(UserError, match="unset HF_HUB_OFFLINE"):
        fetch_model("maker/other")
    assert not hub.requests
    assert not notes.text


@pytest.mark.parametrize("missing", ["vocab.txt", SHARD_NAMES[1]])
def test_a_partly_cached_model_is_refused_offline(hub, missing):
    hub.repos[NAME] = Repo(BASE | SHARDS | CODE | {"config.json": b'{"auto_map": {}}'})
    (fetch_model(NAME) / missing).unlink()
    hub.stop()
    with pytest.raises(UserError, match="only partly in the cache"):
        fetch_model(NAME)


def test_an_unreachable_hub_with_nothing_cached(hub):
    hub.stop()
    with pytest.raises(UserError, match=r"not in the cache.*127.0.0.1 is unreachable.*HF_ENDPOINT"):
        fetch_model(NAME)


@pytest.mark.parametrize(
    ("repo", "message"),
    [
        (None, "not a local folder.*check the spelling"),
        (Repo(BASE | SAFETENSORS, private=True), "if it is private, run `hf auth login`"),
        (Repo(BASE | SAFETENSORS, gated=True), "gated: ask for access"),
        (Repo(BASE | CLUTTER), "neither model.safetensors nor pytorch_model.bin"),
        (Repo(SAFETENSORS), "no config.json"),
    ],
)
def test_a_model_that_cannot_be_had(hub, repo, message):
    hub.repos[NAME] = repo
    with pytest.raises(UserError, match=message) as caught:
        fetch_model(NAME)
    assert len(str(caught.value)) < 250


def test_a_local_folder_comes_before_the_hub(hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert is_hub_id(NAME)
    with pytest.raises(UserError, match="does not exist"):
        fetch_model(f"./{NAME}")
    (tmp_path / NAME).mkdir(parents=True)
    assert not is_hub_id(NAME)
    with pytest.raises(UserError, match=r"holds no config\.json"):
        fetch_model(NAME)
    (tmp_path / NAME / "config.json").write_text("{}")
    with pytest.raises(UserError, match="is a file"):
        fetch_model(f"{NAME}/config.json")
    assert fetch_model(NAME).resolve() == tmp_path / NAME
    assert not hub.requests
