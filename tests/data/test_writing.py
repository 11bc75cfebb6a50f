import csv
import json

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bertcls.data.sources import open_table
from bertcls.data.writing import write_table
from bertcls.errors import UserError

SUFFIXES = [".csv", ".tsv", ".jsonl", ".json", ".parquet"]


def failing():
    yield pa.record_batch({"text": ["a"]})
    raise RuntimeError("out of memory")


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    texts=st.lists(st.text("a1 好=+-@',;\t\"\n\r", max_size=8), min_size=1),
    suffix=st.sampled_from(SUFFIXES),
)
def test_what_is_written_reads_back(tmp_path_factory, texts, suffix):
    path = tmp_path_factory.getbasetemp() / f"written{suffix}"
    batch = pa.record_batch({"text": texts, "prediction": ["yes"] * len(texts)})
    assert write_table(path, [batch[:1], batch[1:]]) == len(texts)
    assert open_table(path, encoding="utf-8").read().to_pydict() == batch.to_pydict()


def test_a_csv_runs_no_formula_and_keeps_numbers(tmp_path):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "＝1"]
    plain = ["-1", "+0.5", "-1e-05", "a=b", "'tis"]
    write_table(tmp_path / "out.csv", [pa.record_batch({"=name": risky + plain})])
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        written = [row[0] for row in csv.reader(file)]
    assert written == ["\ufeff'=name", *(f"'{cell}" for cell in risky), *plain]


def test_json_keeps_types_and_has_no_nan(tmp_path):
    write_table(tmp_path / "out.jsonl", [pa.record_batch({"score": [float("nan")], "tags": [[1, 2]]})])
    assert json.loads((tmp_path / "out.jsonl").read_text()) == {"score": None, "tags": [1, 2]}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failure_leaves_the_old_file(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    path.write_text("old")
    with pytest.raises(RuntimeError):
        write_table(path, failing())
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_batches_still_give_a_file(tmp_path, suffix):
    assert write_table(tmp_path / f"out{suffix}", []) == 0
    assert (tmp_path / f"out{suffix}").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [("out.cvs", r"Did you mean \.csv"), ("gone/out.csv", "no folder"), ("", "is a folder")],
)
def test_a_bad_path_is_refused_before_any_batch(tmp_path, name, message):
    batches = failing()
    with pytest.raises(UserError, match=message):
        write_table(tmp_path / name, batches)
    assert len(next(batches)) == 1
