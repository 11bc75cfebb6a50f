import numpy as np
import pyarrow as pa
import pytest

from bertcls.data.columns import Columns
from bertcls.data.examples import numbers_of, read_labelled, texts_of
from bertcls.data.sources import open_table
from bertcls.errors import UserError
from bertcls.tasks.single_label import SingleLabel

PRICE = Columns(("text",), None, ("price",))


@pytest.mark.parametrize("kind", [pa.table, pa.record_batch])
def test_texts_are_joined_as_typed_without_blanks(kind):
    rows = kind({"a": ["null", " ", None, "NA"], "b": ["007", "x", "\t", ""]})
    assert texts_of(rows, Columns(("a", "b"), None, ())) == ["null 007", "x", "", "NA"]
    assert texts_of(rows, Columns(("a",), None, ())) == ["null", "", "", "NA"]
    assert numbers_of(rows, Columns(("a",), None, ())) is None


@pytest.mark.parametrize("kind", [pa.table, pa.record_batch])
@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ([1, None], [1, np.nan]),
        ([True, False], [1, 0]),
        ([" 2.5", "-1e3", "", "1.234"], [2.5, -1000, np.nan, 1.234]),
        (["3,5", "0,125", "1.234,5", "NA"], [3.5, 0.125, 1234.5, np.nan]),
        (["1,234.5", "1,234,567", "1.234"], [1234.5, 1234567, 1.234]),
    ],
)
def test_numbers_are_read_as_people_write_them(kind, cells, numbers):
    np.testing.assert_array_equal(numbers_of(kind({"price": cells}), PRICE), np.array([numbers]).T)


@pytest.mark.parametrize("cells", [["1", "cheap"], ["1", "1,234"], ["3,5", "1.234"], ["1", "inf"], ["1", "5%"]])
def test_a_cell_that_is_no_clear_number_is_named(cells):
    with pytest.raises(UserError, match=f"'price'.*'{cells[1]}'"):
        numbers_of(pa.table({"price": cells}), PRICE)


@pytest.mark.parametrize(
    ("written", "ids"),
    [(["0", "1.0", "2"], [0, 1, 2]), (["1", "2", "3"], [0, 1, 2]), (["2", "", "0"], [2, -1, 0])],
)
def test_a_saved_model_reads_raw_values_or_names(tmp_path, written, ids):
    path = tmp_path / "test.csv"
    path.write_text("text,label\n" + "".join(f"some words,{label}\n" for label in written))
    stars = SingleLabel(["1", "2", "3"], {"label_aliases": {"0": "1", "1": "2", "2": "3"}})
    table = open_table(path)
    split = read_labelled(table, Columns(("text",), "label", ()), stars, table.read())
    assert split.labels.tolist() == ids
