import json
import shlex
import traceback
from types import SimpleNamespace

import pytest
from huggingface_hub.utils import _http

from bertcls.errors import UserError
from bertcls.hub import upload
from bertcls.hub.models import fetch_model
from bertcls.jobs.push import push
from tests.hub import stand_in
from tests.hub.stand_in import Repo

hub, notes = stand_in.hub, stand_in.notes

SHARED = {
    "config.json": b'{"model_type": "bertcls"}',
    "model.safetensors": bytes(range(256)) * 8,
    "tokenizer.json": b"[]",
    "tokenizer_config.json": b"{}",
    "vocab.txt": b"[PAD]",
    "configuration_bertcls.py": b"# configuration",
    "modeling_bertcls.py": b"# modeling",
    "pooling.py": b"# pooling",
    "README.md": b'---\nlanguage: en\n---\nname = "path/to/this/folder"\n',
}
MARKER = b"confidential"
KEPT = ["results.json", "predictions.csv", "report.html", ".env", "notes.py", "checkpoint-5/config.json"]


@pytest.fixture
def run(tmp_path):
    folder = tmp_path / "my run"
    (folder / "checkpoint-5").mkdir(parents=True)
    for name, content in (SHARED | dict.fromkeys(KEPT, MARKER)).items():
        (folder / name).write_bytes(content)
    (folder / "results.json").write_text(json.dumps({"identity": MARKER.decode(), "files": [*SHARED, *KEPT]}))
    return folder


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_one_private_commit_holds_the_model_and_nothing_else(hub, run, tmp_path):
    before = files_under(tmp_path)
    assert push(run, "news") == f"{hub.url}/ada/news"
    repo = hub.repos["ada/news"]
    assert repo.files == SHARED | {"README.md": b'---\nlanguage: en\n---\nname = "ada/news"\n'}
    assert repo.private
    assert repo.commits == 1
    assert list(hub.large_files.values()) == [SHARED["model.safetensors"]]
    assert b"# pooling" in hub.received
    for secret in (MARKER, hub.token.encode(), bytes(tmp_path)):
        assert secret not in hub.received
    assert files_under(tmp_path) == before
    assert not hub.strays


def test_a_second_push_removes_only_stale_tokenizer_files(hub, run):
    push(run, "news")
    hub.repos["ada/news"].files["LICENSE"] = b"MIT"
    (run / "vocab.txt").unlink()
    (run / "model.safetensors").write_bytes(b"newer")
    push(run, "news")
    assert set(hub.repos["ada/news"].files) == set(SHARED) - {"vocab.txt"} | {"LICENSE"}
    assert (fetch_model("ada/news") / "model.safetensors").read_bytes() == b"newer"


def test_an_unchanged_model_makes_no_second_commit(hub, run):
    assert push(run, "news") == push(run, "news")
    assert hub.repos["ada/news"].commits == 1


def test_a_private_push_to_a_public_repository_sends_no_file(hub, run):
    hub.repos["ada/news"] = Repo()
    with pytest.raises(UserError, match=r"is public.*--public"):
        push(run, "news")
    assert hub.repos["ada/news"] == Repo()
    assert not [request for request in hub.requests if "upload" in request or "lfs" in request]


@pytest.mark.parametrize("step", ["whoami", "preupload", "/lfs/", "commit"])
@pytest.mark.parametrize(
    ("failure", "fix"),
    [(401, "hf auth login"), (403, "write access"), (429, "wait"), (500, "later"), ("drop", "unreachable")],
)
def test_a_failure_gives_the_fix_and_a_retry_that_works(hub, run, notes, monkeypatch, step, failure, fix):
    waits = []
    monkeypatch.setattr(_http, "time", SimpleNamespace(sleep=waits.append))
    notes.set_level("DEBUG", "huggingface_hub")
    hub.fail(failure, on=step)
    with pytest.raises(UserError, match=fix) as caught:
        push(run, "news", public=True, token=hub.token)
    assert shlex.split(str(caught.value).splitlines()[-1]) == [
        "bertcls",
        "push",
        str(run),
        "news",
        "--public",
    ]
    assert hub.token not in "".join(traceback.format_exception(caught.value)) + notes.text
    assert sum(waits) < 30
    assert not any(repo.files for repo in hub.repos.values())

    hub.failures.clear()
    push(run, "news", public=True)
    assert set(hub.repos["ada/news"].files) == set(SHARED)


def test_a_silent_hub_ends_the_push(hub, run, monkeypatch):
    monkeypatch.setattr(upload, "TRANSFER", 0.3)
    hub.fail("hang", on="commit")
    with pytest.raises(UserError, match=r"(?s)unreachable.*bertcls push '.*my run' news$"):
        push(run, "news")


def test_a_card_with_broken_metadata(hub, run):
    (run / "README.md").write_text("---\nlanguage: [en\n---\n")
    with pytest.raises(UserError, match=r"400: while parsing.*language"):
        push(run, "news")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("results.json", None, "lacks results.json"),
        ("model.safetensors", None, "lacks model.safetensors"),
        ("config.json", '{"model_type": "bert"}', "of type 'bert'"),
        ("config.json", "{", "damaged"),
    ],
)
def test_only_a_finished_run_is_pushed(hub, run, name, content, message):
    (run / name).unlink()
    if content:
        (run / name).write_text(content)
    with pytest.raises(UserError, match=message):
        push(run, "news")
    assert not hub.requests


def test_a_missing_folder(hub, tmp_path):
    with pytest.raises(UserError, match="is not a folder"):
        push(tmp_path / "absent", "news")
