import csv

import pytest

from bertcls.data import labels as labels_module
from bertcls.data.corpus import prepare
from bertcls.errors import UserError
from bertcls.settings import Settings


@pytest.fixture
def prepared(tmp_path):
    def write(name, labels):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            rows = [(f"text {index} of {name}", label) for index, label in enumerate(labels)]
            csv.writer(file).writerows([("text", "label"), *rows])
        return tmp_path / name

    def build(train, test=None, **settings):
        test_file = test and write("test.csv", test)
        return prepare(Settings(data=write("train.csv", train * 10), test_file=test_file, **settings))

    return build


def scored(split):
    return [split.label_names[index] if index >= 0 else None for index in split.labels]


@pytest.mark.parametrize(
    ("written", "names"),
    [
        (["positive", "negative", "neutral"], ["negative", "neutral", "positive"]),
        (["10", "2", "1"], ["1", "2", "10"]),
        (["q10", "q2", "Q3"], ["q2", "Q3", "q10"]),
        (["1", "0", "-1", "-2"], ["-2", "-1", "0", "1"]),
        (["01", "1", "1.0", "1.1", "1.10"], ["01", "1", "1.1", "1.10"]),
        (["+1", "-1"], ["-1", "+1"]),
        (["0", "-0.0", "1"], ["0", "1"]),
        (["caf\u00e9", "cafe\u0301", "bar"], ["bar", "café"]),
        (["None", "NA", "null"], ["NA", "None", "null"]),
        (["spam", "spam", "ｓｐａｍ", "spam.", "好评", "好评", "好评。"], ["spam", "好评"]),
        (["1", "1", "１", "x2", "x²", "."], ["1", ".", "x2", "x²"]),
    ],
)
def test_classes_keep_their_spelling_in_natural_order(prepared, written, names):
    assert prepared(written).task.names == names


def test_how_a_number_is_stored_makes_no_class(prepared):
    assert scored(prepared(["0.0", "1.0"], ["1", "0"]).test) == ["1", "0"]


def test_case_and_spaces_make_no_class(prepared, capsys):
    corpus = prepared(["billing ", "Billing", "Billing", "Refund"], ["REFUND", "billing"])
    assert corpus.task.names == ["Billing", "Refund"]
    assert scored(corpus.test) == ["Refund", "Billing"]
    assert "are one class" in capsys.readouterr().err


def test_a_class_that_only_the_test_file_has_is_named(prepared, capsys):
    corpus = prepared(["a", "b"], ["c", "a", "", "C"])
    assert scored(corpus.test) == ["c", "a", None, "c"]
    assert corpus.task.names == corpus.train.label_names == ["a", "b"]
    assert (corpus.counts["test_unknown_labels"], corpus.counts["test_unlabelled"]) == (2, 1)
    assert "'c' (2 rows)" in capsys.readouterr().err


@pytest.mark.parametrize("train", [["0", "1"], ["-1", "0", "1"]])
def test_a_test_file_of_minus_ones_and_blanks_is_unlabelled(prepared, capsys, train):
    assert scored(prepared(train, ["-1", "", "-1.0"]).test) == [None] * 3
    assert "is unlabelled" in capsys.readouterr().err


def test_minus_one_among_others_is_a_class(prepared):
    assert scored(prepared(["-1", "0", "1"], ["-1", "1"]).test) == ["-1", "1"]


def test_label_names_set_the_names_and_their_order(prepared):
    corpus = prepared(["1", "2.0"], ["1", "Sports"], class_names={"2": "Sports", "1": "World"})
    assert corpus.task.names == ["Sports", "World"]
    assert corpus.task.config["label_aliases"] == {"2": "Sports", "1": "World"}
    assert scored(corpus.test) == ["World", "Sports"]


@pytest.mark.parametrize(
    ("train", "test", "settings", "message"),
    [
        (["0", "1"], None, {"class_names": {"1": "a", "2": "b"}}, "also has 0"),
        (["0", "1", "2"], ["1", "2", "3"], {}, "labels are 0, 1, 2, but .* has 1, 2, 3"),
        (["0", "1"], ["no", "yes"], {}, "labels are 0, 1, but .* has no, yes"),
        (["a", "A"], None, {}, "at least two classes.* only 'a'"),
        (["", " "], None, {}, "no row with both a text and a label"),
    ],
)
def test_labels_that_cannot_be_right_are_refused(prepared, train, test, settings, message):
    with pytest.raises(UserError, match=message):
        prepared(train, test, **settings)


def test_the_class_limit_is_stated(prepared, monkeypatch):
    monkeypatch.setattr(labels_module, "MAX_CLASSES", 2)
    with pytest.raises(UserError, match=r"up to 2 classes, but .* has 3"):
        prepared(["a", "b", "c"])


def test_nearly_all_distinct_labels_are_a_mistake(tmp_path):
    (tmp_path / "ids.csv").write_text("text,id\n" + "".join(f"some words {i},{i}\n" for i in range(50)))
    with pytest.raises(UserError, match="50 different values in 50 rows"):
        prepare(Settings(data=tmp_path / "ids.csv"))


@pytest.mark.parametrize(
    ("written", "warning"),
    [(["joy", "fear"] * 60 + ["joy, fear"], "lists of tags"), (list(map(str, range(30))), "--task regression")],
)
def test_labels_of_another_task_get_a_warning(prepared, capsys, written, warning):
    prepared(written)
    assert warning in capsys.readouterr().err
    prepared(written, task="single_label")
    assert warning not in capsys.readouterr().err


@pytest.mark.parametrize(("label_names", "names"), [({}, ["pos", "neg"]), ({"0": "好", "1": "差"}, ["好", "差"])])
def test_class_label_columns_bring_their_names(label_names, names):
    from datasets import ClassLabel, Dataset, DatasetDict, Features, Value

    def rows(labels):
        features = Features(text=Value("string"), label=ClassLabel(names=["pos", "neg"]))
        return Dataset.from_dict({"text": [f"row {i}" for i in range(len(labels))], "label": labels}, features)

    data = DatasetDict(train=rows([1, 0, -1] * 5), test=rows([1, -1, 0]))
    corpus = prepare(Settings(data=data, class_names=label_names))
    assert corpus.task.names == names
    assert scored(corpus.test) == [names[1], None, names[0]]
    assert corpus.counts["blank_labels"] == 5
