import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datasets import ClassLabel, Dataset, DatasetDict

from bertcls.data.sources import open_splits, open_table
from bertcls.errors import UserError


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("text,label\nGood,pos\n")
    return folder


@pytest.fixture
def dataset():
    rows = Dataset.from_dict({"text": ["a", "b", "c"], "label": [0, 1, 1]})
    return rows.cast_column("label", ClassLabel(names=["no", "yes"]))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            ["train.csv", "test.csv", "test_extra.csv", "classes.txt"],
            {"train": "train.csv", "test": "test.csv"},
        ),
        (["pairs-train.csv", "pairs-dev.csv"], {"train": "pairs-train.csv", "validation": "pairs-dev.csv"}),
        (["shop_val.csv", "shop_test.txt"], {"validation": "shop_val.csv", "test": "shop_test.txt"}),
        (["训练集.csv", "测试集.csv"], {"train": "训练集.csv", "test": "测试集.csv"}),
        (["latest.csv", "README.txt", "notes.txt", "~$latest.xlsx"], {"train": "latest.csv"}),
        (["test.csv"], {"train": "test.csv"}),
        (["train/a.csv", "valid/b.csv"], {"train": "a.csv", "validation": "b.csv"}),
        (["data/train.csv", "data/test.csv", "README.md"], {"train": "train.csv", "test": "test.csv"}),
    ],
)
def test_split_files_are_found(tmp_path, names, expected):
    splits = open_splits(make(tmp_path, *names))
    assert {split: Path(table.name).name for split, table in splits.items()} == expected


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["train.csv", "train.tsv"], "one train file, but holds train.csv, train.tsv"),
        (["a.csv", "b.csv"], "holds a.csv, b.csv"),
        (["train_test.csv", "other.csv"], "more than one split"),
        (["cats/1.png", "dogs/1.png"], "one text file a document"),
        ([], "holds nothing"),
    ],
)
def test_unclear_folders_are_refused(tmp_path, names, message):
    with pytest.raises(UserError, match=message):
        open_splits(make(tmp_path, *names))


def test_open_table_reads_only_the_preferred_split(tmp_path):
    make(tmp_path, "dev.csv", "test.csv").joinpath("train.csv").touch()
    assert open_table(tmp_path).name.endswith("test.csv")
    assert open_table(tmp_path, prefer="validation").name.endswith("dev.csv")


def test_parquet_shards_are_one_split(tmp_path):
    for number in range(2):
        pq.write_table(pa.table({"text": [str(number)]}), tmp_path / f"train-0000{number}-of-00002.parquet")
    assert open_splits(tmp_path)["train"].read().to_pydict() == {"text": ["0", "1"]}


def test_class_folders(tmp_path):
    make(tmp_path, "README.txt", "好评/.DS_Store", "好评/photo.png", "training/2024/17")
    (tmp_path / "好评/1.txt").write_bytes("房间很干净，服务也好。\r\n下次还来\r\n".encode("gbk"))
    table = open_splits(tmp_path)["train"]
    assert table.read().to_pylist() == [
        {"text": "text,label\nGood,pos", "label": "training", "file": "training/2024/17"},
        {"text": "房间很干净，服务也好。\n下次还来", "label": "好评", "file": "好评/1.txt"},
    ]
    assert "Skipped 2 files" in table.notes[-1]


def test_split_folders_of_class_folders(tmp_path):
    splits = open_splits(make(tmp_path, "train/a/1.txt", "train/b/1.txt", "test/b/1.txt"))
    labels = {split: table.read()["label"].to_pylist() for split, table in splits.items()}
    assert labels == {"train": ["a", "b"], "test": ["b"]}


def test_a_data_frame_with_mixed_types_and_no_names():
    table = open_table(pd.DataFrame([["good", 1.0], [42, 0.0], [None, None]], index=[7, 8, 9]))
    assert table.read().to_pydict() == {"column_1": ["good", "42"], "column_2": [1.0, 0.0]}
    assert not table.has_header


def test_a_dataset_keeps_its_order_and_class_names(dataset):
    table = open_table(dataset.select([2, 0]).with_format("numpy"))
    assert table.read().to_pydict() == {"text": ["c", "a"], "label": [1, 0]}
    assert table.class_names == {"label": ["no", "yes"]}


def test_saved_datasets(tmp_path, dataset):
    DatasetDict(train=dataset, dev=dataset, unsupervised=dataset).save_to_disk(tmp_path / "all")
    splits = open_splits(tmp_path / "all")
    assert list(splits) == ["train", "validation"]
    assert "unsupervised" in splits["train"].notes[0]
    assert len(open_table(tmp_path / "all/dev").read()) == 3
    dataset.to_parquet(tmp_path / "rows.parquet")
    assert open_table(tmp_path / "rows.parquet").class_names == {"label": ["no", "yes"]}


def test_only_what_looks_like_a_hub_id_goes_to_the_hub(tmp_path, monkeypatch, dataset):
    asked = []
    monkeypatch.setattr(
        "bertcls.hub.datasets.load_hub_dataset",
        lambda *call: asked.append(call) or DatasetDict(train=dataset),
    )
    monkeypatch.chdir(make(tmp_path, "reviews.csv"))
    assert list(open_splits("owner/name.v2", cache_dir="cache")) == ["train"]
    for missing in ("reveiws.csv", Path("reviews"), "./reviews"):
        with pytest.raises(UserError, match=r"no such file.*Did you mean reviews\.csv"):
            open_splits(missing)
    assert asked == [("owner/name.v2", "cache")]


def test_other_objects_are_refused():
    with pytest.raises(UserError, match="not int"):
        open_splits(3)


def test_plain_files_with_odd_names_need_no_heavy_library(tmp_path):
    name = "评论 [1]'s *"
    make(tmp_path, f"{name}.csv")
    script = f"""
import sys
from bertcls.data.sources import open_table
from bertcls.data.writing import write_table
for old, new in [("csv", "jsonl"), ("jsonl", "parquet"), ("parquet", "tsv")]:
    assert write_table({name!a} + "." + new, open_table({name!a} + "." + old).batches()) == 1
print(sorted({{"torch", "transformers", "datasets", "sklearn", "pandas"}} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "[]\n", done.stderr
