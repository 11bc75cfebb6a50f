"""Which row, if any, names the columns. In doubt a row is data, so that none is lost."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from statistics import median

Row = list[str]

MAX_TITLE_ROWS = 20

_SURE_NAMES = re.compile(
    r"(texts?|labels?|sentences?|class|category|sentiment|target|prediction|column|unnamed)"
    r"([ _]?\d+|[ _][ab])?"
    r"|文本|标签|標籤|类别|類別"
)
# These can be a class or a short text as well, so they count only in a row that is all names.
_USUAL_WORDS = re.compile(
    r"(text[eo]?|label|sentence|class|category|categories|sentiment|target|review|comment|content|title|body"
    r"|description|message|tweet|document|question|query|utterance|headline|summary|abstract|feedback|input"
    r"|premise|hypothesis|intent|topic|tag|rating|score|polarity|emotion|subject|id|idx|index|phrase|prompt"
    r"|kommentar|kategorie|commentaire|catégorie|comentario|categoría|etiqueta)s?"
)
_USUAL_CHINESE = re.compile(
    r"(用户|客户|商品|新闻|微博|评论|评价|情感|文本|问题|所属)?"
    r"(文本|内容|內容|评论|評論|评价|标题|標題|正文|句子|问题|描述|标签|標籤|类别|類別|分类|情感|评分|编号|序号)"
)
_NUMBER = re.compile(r"[-+−(\[$]*[.,]?\d[\d.,:;/ eE+%)\]-]*")
_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "unknown"}


def is_number(cell: str) -> bool:
    """Also dates and lists of ids: anything made of digits is a value, not a name."""
    return _NUMBER.fullmatch(cell.strip()) is not None


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def known_names(row: Row) -> list[int]:
    """The positions of the cells that are names which people give to columns."""
    cells = {position: cell.strip() for position, cell in enumerate(row) if cell.strip()}
    if all(map(_could_be_name, cells.values())):
        return [position for position, cell in cells.items() if _is_usual(cell, alone=len(cells) == 1)]
    return [position for position, cell in cells.items() if _SURE_NAMES.fullmatch(cell.lower())]


def expected_names(row: Row, expected: Collection[str]) -> list[int]:
    """The positions of the cells that the user or a model has named. A number is a position, not a name."""
    names = {name.strip().casefold() for name in expected if name.strip() and not is_number(name)}
    return [position for position, cell in enumerate(row) if cell.strip().casefold() in names]


def find_header(rows: Sequence[Row], expected: Collection[str] = ()) -> int | None:
    """The header's index among the first non-empty rows of a file. What is above it is a title.

    `expected` holds names that the user or a model gave to columns. They count as the usual names do.
    """
    if not rows:
        return None
    width = Counter(map(filled, rows[::-1])).most_common(1)[0][0]
    top = range(min(len(rows), MAX_TITLE_ROWS + 1))
    # A lone cell above wider rows is a title, unless it is the `,text` that pandas writes.
    wide = [at for at in top if filled(rows[at]) >= min(width, 2) or (at == 0 and not rows[0][0].strip())]
    names = {at: _count_names(rows[at], rows, expected) for at in wide}
    # Rows as wide as the header above it may be data, so it then takes more to call them a title.
    named = [at for at in wide if names[at] > any(filled(row) >= filled(rows[at]) for row in rows[:at])]
    if named:
        return max(named, key=lambda at: (filled(rows[at]) >= width, names[at]))
    if width < 2:
        return None
    full = [at for at in top if filled(rows[at]) >= width]
    return next((at for at in wide[:1] + full[:1] if _stands_out(rows[at], rows[at + 1 :])), None)


def _words(cell: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", cell[:100]))
    return re.findall(r"[^\W_]+", spaced.lower())


def _could_be_name(cell: str) -> bool:
    name = cell.strip()
    short = len(name) <= 40 and len(name.split()) <= 4 and len(re.findall(r"[一-鿿]", name)) <= 8
    return short and not is_number(name) and not re.search(r"[,!?，。！？]|[:：]$|\w{5}\.$", name)


def _is_usual(cell: str, *, alone: bool) -> bool:
    words = _words(cell)
    usual = [bool(_USUAL_WORDS.fullmatch(word.rstrip("0123456789"))) for word in words]
    if _SURE_NAMES.fullmatch(" ".join(words)) or _USUAL_CHINESE.fullmatch("".join(words)):
        return True
    # "Review Text" and "customer_review" are names, but "great review" is a text.
    return any(usual) and (all(usual) or " " not in cell or (not alone and words[-1] in ("text", "label", "id")))


def _count_names(row: Row, rows: Sequence[Row], expected: Collection[str]) -> int:
    """Counts known names, less those that come again in their column, as the class "question" does."""
    names = {*known_names(row), *expected_names(row, expected)}
    others = [other for other in rows if other != row] if names else []  # Joined files repeat the header.
    return sum(_shape(row[at].strip()) not in map(_shape, _column(others, at)) for at in names)


def _shape(cell: str) -> str:
    """The same for "class 1" and "class 2"."""
    return re.sub(r"\d+$", "0", cell[:100])


def _column(rows: Sequence[Row], position: int) -> list[str]:
    return [cell for row in rows if position < len(row) and (cell := row[position].strip())]


def _stands_out(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row with no known name differs from the rows below it as a header does."""
    if row == [str(position) for position in range(len(row))]:
        return True  # pandas numbers the columns that have no names.
    word_over_numbers = new_among_classes = name_over_texts = False
    for position, cell in enumerate(map(str.strip, row)):
        values = _column(below, position)
        if not cell or not values:
            continue
        counts = Counter(values)
        if is_number(cell) or cell in counts:
            return False
        if sum(map(is_number, values)) >= 0.9 * len(values):
            word_over_numbers |= cell.lower() not in _MISSING
        elif len(counts) <= len(values) / 2:
            new_among_classes |= _is_no_class(cell, counts)
        else:
            lengths = sorted(map(len, values))
            short = len(cell) < min(median(lengths) / 2, lengths[len(lengths) // 10])
            name_over_texts |= short and _could_be_name(cell)
    return word_over_numbers or (new_among_classes and name_over_texts)


def _is_no_class(cell: str, classes: Counter[str]) -> bool:
    """Any class can be rare, so it takes another way of writing or many rows with no rare class."""
    if cell.lower() in map(str.lower, classes):
        return False
    same_case = sum(count for name, count in classes.items() if name[0].isupper() == cell[0].isupper())
    return same_case <= classes.total() / 10 or min(classes.values()) >= 10
