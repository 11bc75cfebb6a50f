"""Which row, if any, names the columns. In doubt a row is data, so that none is lost."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from statistics import median

Row = list[str]

MAX_TITLE_ROWS = 20

_SURE_NAMES = re.compile(
    r"(texts?|labels?|sentences?|class|category|sentiment|target|prediction|column|unnamed)( ?\d+| [ab])?"
    r"|文本|标签|標籤|类别|類別"
)
# These can be a class or a short text as well, so they count only in a row that is all names.
_USUAL_WORDS = re.compile(
    r"(text[eo]?|label|sentence|class|category|categories|sentiment|target|review|comment|content|title|body"
    r"|description|message|tweet|document|question|query|utterance|headline|summary|abstract|feedback|input"
    r"|premise|hypothesis|intent|topic|tag|rating|score|polarity|emotion|subject|id|idx|index|phrase|prompt)s?"
)
_USUAL_CHINESE = re.compile(
    r".{0,2}(文本|内容|內容|评论|評論|评价|标题|標題|正文|句子|问题|描述|标签|標籤|类别|類別|分类|情感|评分|编号|序号)"
)
_NUMBER = re.compile(r"[-+−(\[$]*[.,]?\d[\d.,:;/ eE+%)\]-]*")
_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "unknown"}


def is_number(cell: str) -> bool:
    """Also dates and lists of ids: anything made of digits is a value, not a name."""
    return _NUMBER.fullmatch(cell.strip()) is not None


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def known_names(row: Row) -> int:
    """How many cells of `row` are names that people give to columns."""
    cells = [cell for cell in row if cell.strip()]
    if not all(map(_could_be_name, cells)):
        return sum(1 for cell in cells if _SURE_NAMES.fullmatch(" ".join(_words(cell))) and ":" not in cell)
    return sum(1 for cell in cells if _is_usual(_words(cell), alone=len(cells) == 1, plain=" " not in cell))


def find_header(rows: Sequence[Row]) -> int | None:
    """The header's index among the first non-empty rows of a file. What is above it is a title."""
    if not rows:
        return None
    width = Counter(map(filled, rows[::-1])).most_common(1)[0][0]
    top = range(min(len(rows), MAX_TITLE_ROWS + 1))
    # A lone cell above wider rows is a title, unless it is the `,text` that pandas writes.
    wide = [at for at in top if filled(rows[at]) >= min(width, 2) or (at == 0 and not rows[0][0].strip())]
    named = [at for at in wide if _is_named(rows, at)]
    if named:
        return max(named, key=lambda at: (filled(rows[at]) >= width, known_names(rows[at])))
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


def _is_usual(words: list[str], *, alone: bool, plain: bool) -> bool:
    usual = [bool(_USUAL_WORDS.fullmatch(word.rstrip("0123456789"))) for word in words]
    if _SURE_NAMES.fullmatch(" ".join(words)) or _USUAL_CHINESE.fullmatch("".join(words)):
        return True
    # "Review Text" and "customer_review" are names, but "great review" is a text.
    return any(usual) and (all(usual) or plain or (not alone and words[-1] in ("text", "label", "id")))


def _is_named(rows: Sequence[Row], at: int) -> bool:
    row = rows[at]
    names = known_names(row)
    under_a_title = all(filled(above) < filled(row) for above in rows[:at])
    if names < (1 if under_a_title else 2):
        return False
    # A class such as "question" comes again in its column. So does the header of joined files, but whole.
    others = [other for other in rows[at + 1 :] if other != row]
    return names > 1 or not any(
        known_names([cell]) and cell.strip() in _column(others, position) for position, cell in enumerate(row)
    )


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
            new_among_classes |= cell.lower() not in map(str.lower, counts)
        else:
            name_over_texts |= _could_be_name(cell) and len(cell) < min(
                median(map(len, values)) / 2, *map(len, values)
            )
    return word_over_numbers or (new_among_classes and name_over_texts)
