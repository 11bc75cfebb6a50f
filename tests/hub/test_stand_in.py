"""The stand-in serves the stock libraries, and keeps their requests on loopback."""

import subprocess
import sys

import huggingface_hub
import pyarrow

from bertcls.hub.models import fetch_model
from tests.hub import stand_in
from tests.hub.stand_in import Repo

hub = stand_in.hub


def test_a_request_for_another_host_ends_at_the_stand_in(hub):
    url = hub.url.replace("127.0.0.1", "localhost") + "/count"  # The stand-in itself, under another name.
    assert huggingface_hub.get_session().get(url).status_code == 502
    assert hub.strays == [url]


def test_a_subprocess_reaches_it_by_environment_and_imports_no_torch(hub, tmp_path):
    hub.repos["ada/bert"] = Repo({"config.json": b"{}"}, private=True)
    script = """
import sys
import bertcls.hub.datasets, bertcls.jobs.push
from bertcls.hub.models import fetch_model
assert not {"torch", "transformers", "datasets"} & set(sys.modules)
print(fetch_model("ada/bert", weights=False))
"""
    environment = hub.environment(tmp_path / "other")
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.startswith(environment["HF_HOME"])


def test_load_dataset_reads_its_parquet_files(hub):
    from datasets import load_dataset

    hub.add_dataset("maker/news", {"train": pyarrow.table({"text": ["goal"]})})
    assert load_dataset("maker/news")["train"].to_dict() == {"text": ["goal"]}


def test_files_cached_one_by_one_as_transformers_does_work_offline(hub):
    files = {"config.json": b"{}", "tokenizer.json": b"[]", "model.safetensors": b"safe"}
    hub.repos["maker/bert"] = Repo(files | {"vocab.txt": b"never read"})
    paths = [huggingface_hub.hf_hub_download("maker/bert", name) for name in files]
    hub.stop()
    assert str(fetch_model("maker/bert") / "config.json") == paths[0]
