import gzip
import json
import pickle

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt

from bertcls.data.sources import open_table
from bertcls.data.table import as_text
from bertcls.errors import UserError

RECORDS = [{"text": "null", "label": "1"}, {"text": "很好", "label": "007"}]
ROWS = [list(record.values()) for record in RECORDS]
COLUMNS = {"text": ["null", "很好"], "label": ["1", "007"]}


@pytest.mark.parametrize("name", ["data.json", "data.csv"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "\n\n".join(map(json.dumps, RECORDS)),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
        json.dumps({"version": 1, "data": RECORDS}),
        json.dumps(COLUMNS),
        json.dumps({name: dict(enumerate(values)) for name, values in COLUMNS.items()}),
        json.dumps({"columns": ["text", "label"], "index": [0, 1], "data": ROWS}),
    ],
)
def test_json_layouts(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8-sig")
    assert open_table(tmp_path / name).read().to_pylist() == RECORDS


def test_json_keys_and_types_may_change_late(tmp_path):
    path = tmp_path / "data.jsonl"
    path.write_text('{"text": "a", "label": 1.0}\n' * 3000 + '{}\n{"label": "x", "tags": ["好", 2]}', "utf-8")
    table = open_table(path)
    rows = table.read().to_pylist()
    assert rows[0] == {"text": "a", "label": "1", "tags": ""}
    assert rows[3000:] == [{"text": "", "label": "x", "tags": '["好", 2]'}]
    assert table.notes == ["Skipped 1 empty row."]


def test_a_json_list_of_texts_is_one_column(tmp_path):
    (tmp_path / "data.json").write_text('["Good, cheap", "Bad"]')
    assert open_table(tmp_path / "data.json").read().to_pydict() == {"column_1": ["Good, cheap", "Bad"]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"text": "a"}\n\n{"text": "b",}\n', "not valid JSON at line 3"),
        ("a.jsonl", b'// notes\n{"text": "a"}\n', "not valid JSON at line 1"),
        ("a.jsonl", b'{"text": "a"}\n7\n', "record 2 is '7'"),
        ("a.json", b'{"train": [{"text": "a"}], "test": [{"text": "b"}]}', "several: train, test"),
        ("a.json", b'{"text": ["a", "b"], "label": [1]}', "text has 2, label has 1"),
        ("a.json", b"[]", "is empty"),
        ("a.csv", b"", "is empty"),
        ("a.csv", b"\n \n", "is empty"),
        ("a.csv", gzip.compress(b"text\na\n", mtime=0), "Unpack it"),
        ("a.csv", pickle.dumps(RECORDS), "a pickle"),
        ("a.csv", b"<!DOCTYPE html><html></html>", "a web page"),
        ("a.csv", bytes(range(256)) * 8, "binary data"),
        ("a.xlsx", b"PK\x03\x04 cut short", "does not open as a workbook"),
        ("a.parquet", b"PAR1 cut short", "does not read as Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_name_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        open_table(tmp_path / name)


def test_a_workbook_with_a_cover_a_title_and_the_wrong_extension(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this survey"])
    sheet = book.create_sheet("Answers")
    for row in [["Survey"], [], ["text", "label"], ["007", 1.0], [], ["#N/A", 0.1 + 0.2], [True, None]]:
        sheet.append(row)
    book.save(tmp_path / "data.csv")
    table = open_table(tmp_path / "data.csv")
    assert table.read().to_pydict() == {"text": ["007", "#N/A", "TRUE"], "label": ["1", "0.3", ""]}
    assert "'Answers'" in table.notes[0]


def test_an_old_workbook(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for number, row in enumerate([["text", "label"], ["null", 1], ["很好", "007"]]):
        for position, cell in enumerate(row):
            sheet.write(number, position, cell)
    book.save(tmp_path / "data.xls")
    assert open_table(tmp_path / "data.xls").read().to_pylist() == RECORDS


def test_parquet_keeps_types_and_counts_empty_rows_once(tmp_path):
    path = tmp_path / "data.bin"
    pq.write_table(pa.table({"text": ["a", " ", None], "label": [1, None, 2]}), path)
    table = open_table(path)
    assert table.read() == table.read() == pa.table({"text": ["a", None], "label": [1, 2]})
    assert table.notes == ["Skipped 1 empty row."]
    assert len(open_table(path, keep_blank_lines=True).read()) == 3


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (pa.array([1.0, 2.5, None, float("nan")]), ["1", "2.5", "", ""]),
        (pa.array([0.1], pa.float32()), ["0.1"]),
        (pa.array([2**62, None]), [str(2**62), ""]),
        (pa.array([True, None]), ["true", ""]),
        (pa.array([["好", "b"], [], None]), ['["好", "b"]', "[]", ""]),
        (pa.array(["a", None, "a"]).dictionary_encode(), ["a", "", "a"]),
        (pa.chunked_array([["a"], [None]], pa.large_string()), ["a", ""]),
        (pa.chunked_array([], pa.int8()), []),
        (pa.nulls(1), [""]),
    ],
)
def test_as_text(array, expected):
    assert as_text(array) == pa.array(expected, pa.string())
