import datasets
import huggingface_hub
import pyarrow
import pytest

from bertcls.errors import UserError
from bertcls.hub import datasets as hub_datasets
from bertcls.hub.datasets import load_hub_dataset
from tests.hub import stand_in

hub, notes = stand_in.hub, stand_in.notes

NAME = "fancyzhx/ag_news"
ROWS = {"train": {"text": ["goal", "null"], "label": [1, 3]}, "test": {"text": ["shares"], "label": [2]}}
TABLES = {split: pyarrow.table(columns) for split, columns in ROWS.items()}


def rows(splits):
    return {name: split.to_dict() for name, split in splits.items()}


def test_a_data_set_loads_online_and_then_from_the_cache(hub, notes, tmp_path, monkeypatch):
    hub.add_dataset(NAME, TABLES)
    assert rows(load_hub_dataset(NAME, tmp_path / "cache")) == ROWS
    assert not hub.strays
    hub.stop()
    assert rows(load_hub_dataset(NAME, tmp_path / "cache")) == ROWS
    assert "may be out of date" in notes.text
    assert not datasets.config.HF_HUB_OFFLINE
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert rows(load_hub_dataset(NAME, tmp_path / "cache")) == ROWS


@pytest.mark.parametrize("failure", [401, 403, 429, 500, "drop", "hang", "html"])
def test_a_failing_hub_is_asked_once(hub, monkeypatch, failure):
    monkeypatch.setattr(hub_datasets, "FIRST_CONTACT", 0.2)
    hub.add_dataset(NAME, TABLES)
    hub.fail(failure)
    with pytest.raises(UserError, match=r"a file.*--data_dir"):
        load_hub_dataset(NAME)
    assert len(hub.requests) <= 1


def test_a_gated_data_set(hub):
    hub.add_dataset(NAME, TABLES, gated=True)
    with pytest.raises(UserError, match=r"gated.*--data_dir"):
        load_hub_dataset(NAME)


@pytest.mark.parametrize("name", ["data/reviews.csv", "reviews.csv", "csv", "/no/such/reviews.csv"])
def test_a_name_that_is_neither_a_file_nor_a_data_set(hub, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=r"neither a file nor .*data set"):
        load_hub_dataset(name)


def test_a_loading_script_never_runs(hub, tmp_path):
    trace = tmp_path / "ran"
    hub.add_dataset(NAME, TABLES)
    hub.repos[NAME].files["ag_news.py"] = f"open({str(trace)!r}, 'w')".encode()
    with pytest.raises(UserError, match="scripts are no longer supported"):
        load_hub_dataset(NAME)
    assert not trace.exists()
