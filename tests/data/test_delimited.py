import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bertcls.data.sources import open_table
from bertcls.data.table import MAX_CELL_CHARACTERS
from bertcls.errors import UserError

ENGLISH = [
    ["The kettle boils fast, and it is quiet.", "positive"],
    ['They call it "durable"; it is not', "negative"],
    ["Café quality at home,\nevery single morning", "positive"],
    ["null", "None"],
    ["007", "negative"],
    ["My parents love the crème brûlée colour", "positive"],
]
CHINESE = [
    ["没问题", "好评"],
    ["等了两个小时才入住，前台也不道歉", "差评"],
    ["早餐种类太少,不推荐", "差评"],
    ["位置方便，下次出差还来这里", "好评"],
    ["空调坏了没人修", "差评"],
]
NEWS = [[str(n % 4 + 1), f"Town {n} opens a bridge", f"It took {n} years, the mayor said."] for n in range(10)]


def dump(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def cells(table):
    return [list(row.values()) for row in table.read().to_pylist()]


@pytest.fixture
def read(tmp_path):
    def read(text, name="data.csv", saved_as="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(saved_as))
        return open_table(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("rows", [ENGLISH, CHINESE, NEWS])
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("header", [True, False])
def test_separators_with_and_without_a_header(read, rows, separator, header):
    names = ["Class Index", "Title", "Description"] if rows is NEWS else ["text", "label"]
    table = read(dump([names] * header + rows, delimiter=separator))
    assert cells(table) == rows
    assert table.has_header == header
    assert table.columns == (names if header else [f"column_{n + 1}" for n in range(len(names))])


@pytest.mark.parametrize(
    ("rows", "encoding"),
    [
        (CHINESE, "gbk"),
        (CHINESE, "utf-16"),
        (CHINESE, "utf-16-be"),
        (ENGLISH, "latin-1"),
        (CHINESE, "utf-8-sig"),
    ],
)
def test_encodings(read, rows, encoding):
    table = read(dump([["text", "label"], *rows]), saved_as=encoding)
    assert (table.columns, cells(table)) == (["text", "label"], rows)
    assert bool(table.notes) == (encoding != "utf-8-sig")


def test_a_given_encoding_wins_and_is_checked(read):
    assert cells(read("text\n很好\n", saved_as="big5", encoding="big5")) == [["很好"]]
    with pytest.raises(UserError, match=r"not valid utf-8.*--encoding"):
        read("text\n很好\n", saved_as="gbk", encoding="utf-8")
    with pytest.raises(UserError, match="not 'klingon'"):
        read("text\nfine\n", encoding="klingon")


@pytest.mark.parametrize(
    "text",
    [
        'text, label\n"Good, cheap", pos\nBad, neg\n',
        "sep=;\ntext;label\nGood, cheap;pos\nBad;neg\n",
        'text,label,\r"Good, cheap",pos,\rBad,neg,',
        'text,label\n"Good, cheap" ,pos,\n\n  \nBad,neg\n,\n',
        'Reviews\nExported:,2024-03-01\n\ntext,label\n"Good, cheap",pos\nBad,neg\n',
        ',Reviews,,\n,,,\n,text,,label\n,"Good, cheap",,pos\n,Bad,,neg\n',
        'text,label\n"Good, cheap",pos\ntext,label\nBad,neg\n',
    ],
)
def test_untidy_files_read_as_the_tidy_one(read, text):
    table = read(text)
    assert (table.columns, cells(table)) == (["text", "label"], [["Good, cheap", "pos"], ["Bad", "neg"]])


def test_what_is_skipped_is_counted_and_a_blank_text_stays(read):
    table = read("Survey\ntext,label\n,pos\n\n,\nBad,neg\nNo label\n")
    assert cells(table) == [["", "pos"], ["Bad", "neg"], ["No label", ""]]
    assert [note[:20] for note in table.notes] == [
        "Skipped 1 title line",
        "Skipped 2 empty rows",
        "Kept 1 row with fewe",
    ]


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("before", [2, 1500])
def test_bare_quotes_lose_no_row(read, separator, before):
    texts = [f"plain {n}" for n in range(before)]
    texts += ['"Never closed', "between", 'A screen of 12"', '"Best" ever', 'a "so-called" deal', '"open']
    rows = [[text, ("pos", "neg")[n % 2]] for n, text in enumerate(texts)]
    assert cells(read("".join(separator.join(row) + "\n" for row in [["text", "label"], *rows]))) == rows


def test_a_file_that_does_not_quote_keeps_every_quote(read):
    rows = [[f"plain {n}", "other", "1"] for n in range(1500)]
    rows += [['"Oh, hello', 'Goodbye"', "0"], ['"Wholly quoted"', 'a "b" c', "1"], ['x "y', 'z "w" v', "0"]]
    assert cells(read("".join("\t".join(row) + "\n" for row in rows))) == rows


def test_late_extra_cells_of_a_headerless_tab_file_become_columns(read):
    table = read("".join(f"{n % 2}\ttext {n}\n" for n in range(3000)) + "1\tlast\tsource\n")
    assert cells(table)[0] == ["0", "text 0", ""]
    assert cells(table)[-1] == ["1", "last", "source"]
    assert "1 row with more" in table.notes[-1]


@pytest.mark.parametrize("end", ["\n", ",\n"])
def test_an_unquoted_comma_is_an_error_not_a_shifted_label(read, end):
    with pytest.raises(UserError, match=r"row 3 has \d.*Good, cheap.*double quotes"):
        read(end.join(["text,label", "Bad,neg", "Good, cheap,pos", "Fine,pos", ""]))


@pytest.mark.parametrize("name", ["texts.txt", "texts.csv", "texts"])
@pytest.mark.parametrize("header", ["", "text\n"])
@pytest.mark.parametrize(
    "texts",
    [
        ["Good, cheap", "Slow, but it works", "Broken, sadly"],
        ["great review", '"Best" ever; truly', '"Never closed', "One, two, three", 'A 12" screen'],
        ["没问题", "还行,就是有点吵,别的都好", "不错,下次再来", "太差了"],
        ["It cost 1,200 dollars", "Fine", "Yes | no", "Worth 3,000"],
        ["Hello, world"],
        ["Bought on May 3, 2020", "Broke on June 9, 2021"],
    ],
)
def test_one_text_a_line_is_never_split(read, name, header, texts):
    assert cells(read(header + "\n".join(texts) + "\n", name)) == [[text] for text in texts]


def test_one_column_from_a_spreadsheet_loses_its_quoting(read):
    rows = [row[:1] for row in ENGLISH]
    assert cells(read(dump([["Review Text"], *rows]))) == rows


def test_blank_lines_stay_on_request_except_at_the_end(read):
    assert cells(read("one\n\ntwo\n\n", "a.txt")) == [["one"], ["two"]]
    assert cells(read("one\n\ntwo\n\n", "a.txt", keep_blank_lines=True)) == [["one"], [""], ["two"]]
    assert cells(read('text\none\n""\n', keep_blank_lines=True)) == [["one"], [""]]


LABELLED = "The lid leaks badly,neg\nWould buy it again,pos\nIt arrived dented,neg\nWorks as promised,pos\n"


@pytest.mark.parametrize(
    ("text", "has_header"),
    [
        ("Remark,Verdict\n" + LABELLED, True),
        ("What did you think of it?,label\n" + LABELLED, True),
        ("0,1\n" + LABELLED, True),
        ("Meinung,Sterne\nSehr gut,5\nSchlecht,1\n", True),
        (",text\n0,Good\n1,Bad\n", True),
        ("text,label\n", True),
        ("text 0,class 0\ntext 1,class 1\n", False),
        ("Hi,greeting\n" + LABELLED, False),
        ("Why,question\nHow so,question\n" + LABELLED, False),
        (LABELLED + "review,question\nHow so,question\n", False),
        ("Unrated,NA\nVery good,5\nPoor,1\n", False),
    ],
)
def test_the_header_rule(read, text, has_header):
    table = read(text)
    assert table.has_header == has_header
    assert len(table.read()) == text.count("\n") - has_header


def test_column_names_are_unique(read):
    assert read(",text,text,text_2\n0,a,b,c\n").columns == ["column_1", "text", "text_3", "text_2"]


@pytest.mark.parametrize("cell", ["x" * (MAX_CELL_CHARACTERS + 1), '"' + ("x" * 999 + "\n") * 1100 + '"'], ids=len)
def test_a_huge_cell_is_refused(read, cell):
    with pytest.raises(UserError, match="up to 1,000,000 characters"):
        read(f"text,label\nFine,pos\n{cell},neg\n")


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    rows=st.lists(st.tuples(st.text('ab 好,;|\t"\n\r\\', max_size=12), st.sampled_from(["pos", "neg"]))),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_writes_reads_back(tmp_path_factory, rows, separator, quoting):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(dump([("text", "label"), *rows], delimiter=separator, quoting=quoting).encode())
    assert cells(open_table(path, encoding="utf-8")) == [list(row) for row in rows]


@pytest.mark.parametrize("end", ["```", "```\n\n", ""])
def test_a_markdown_fence_is_no_row(tmp_path, end):
    (tmp_path / "chat.csv").write_text(f'```csv\ntext,label\n"run\n```\n\nthis",code\nhello,talk\n{end}')
    assert cells(open_table(tmp_path / "chat.csv")) == [["run\n```\n\nthis", "code"], ["hello", "talk"]]
