"""How a text file parts its cells, and the rows that follow from that.

General sniffers split prose at its commas and lose rows at a bare quote. Here a separator must earn its
place with a header or a column of labels, and a quote that does not close properly is part of the text.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile

from bertcls.data.header import MAX_TITLE_ROWS, Row, expected_names, filled, is_number, known_names
from bertcls.data.table import MAX_CELL_CHARACTERS, cell_too_long

SEPARATORS = "\t,;|"
_NO_SEPARATOR = "\uffff"  # Not a character, so no text holds it.


@dataclass(frozen=True)
class Dialect:
    separator: str | None
    """None in a file of one text a line."""

    quoted: bool = True
    spaced: bool = False
    """Whether a space follows each separator."""


def sniff(
    name: str,
    lines: list[str],
    suffix: str,
    quoted_lines: Callable[[], list[str]],
    declared: str | None,
    names: Sequence[str],
) -> Dialect:
    """The dialect under which the first `lines` of a file make the most convincing table.

    `quoted_lines` gives the first lines that hold a quote, however far down. Only files with tabs or one
    column need it: where commas part the cells, nobody can do without quoting.
    """
    best = None
    best_score = (0, 0.0)
    for separator in declared or SEPARATORS:
        if not any(separator in line for line in lines):
            continue
        dialect = Dialect(separator, quoted=separator != "\t" or _uses_quoting(quoted_lines(), separator))
        rows = [row for row in parse(name, lines, dialect) if filled(row)]
        if separator != "\t" and _is_spaced(rows):
            dialect = replace(dialect, spaced=True)
            rows = [row for row in parse(name, lines, dialect) if filled(row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        score = (_evidence(rows, dialect, suffix, names), max(widths.values(), default=0) / max(len(rows), 1))
        if declared or (score[0] and score > best_score):
            best, best_score = dialect, score
    return best or Dialect(None, quoted=suffix != ".txt" and _uses_quoting(quoted_lines(), _NO_SEPARATOR))


def _is_spaced(rows: list[Row]) -> bool:
    spaces = [all(cell.startswith(" ") for cell in row[1:] if cell) for row in rows if filled(row[1:])]
    return sum(spaces) > 0.7 * len(spaces)


def _uses_quoting(lines: list[str], separator: str) -> bool:
    """A program that quotes cells doubles every quote inside them, so lone ones show that it does not."""
    cells = [cell for line in lines for cell in line.rstrip("\r\n").split(separator)]
    bare = ['"' in cell.strip('"').replace('""', "") for cell in cells]
    wrapped = sum(cell.startswith('"') and not lone for cell, lone in zip(cells, bare, strict=True))
    return not any(bare) or wrapped > sum(bare)


def _evidence(rows: list[Row], dialect: Dialect, suffix: str, names: Sequence[str]) -> int:
    """How sure it is that `rows` are a table and not sentences cut at their punctuation: 0 to 3."""
    body = list(dropwhile(lambda row: len(row) < 2, rows))
    split = [row for row in body if len(row) > 1]
    title = rows[: len(rows) - len(body)]
    if not split or len(title) > MAX_TITLE_ROWS:
        return 0
    mostly_split = len(split) >= 0.8 * len(body)
    for row in split[:MAX_TITLE_ROWS]:
        enough = 1 if row is rows[0] and (mostly_split or not dialect.spaced) else 2
        if len(known_names(row)) >= enough or (mostly_split and expected_names(row, names)):
            return 3
    if not mostly_split or len(title) >= len(split):
        return 0
    if dialect.separator == "\t":
        return 3
    if title and known_names(title[0]) and (dialect.spaced or len({len(row) for row in body}) > 1):
        return 0
    # Two or three sentences can end in a year or a price by chance.
    telling = len(split) > 3 or (not dialect.spaced and len({len(row) for row in body}) == 1)
    if telling and any(_are_labels([row[edge].strip() for row in split], dialect.spaced) for edge in (0, -1)):
        return 2
    even = len({len(row) for row in rows}) == 1 or (known_names(split[0]) and len(split) == len(body))
    return int(bool(even) and not dialect.spaced and suffix != ".txt")


def _are_labels(cells: list[str], spaced: bool) -> bool:
    """Numbers, or a few values that keep coming back. The first cell may be their name."""
    values = cells[1:]
    if values and sum(map(is_number, values)) >= 0.9 * len(values):
        return len(values) > 1 or is_number(cells[0])
    counts = Counter(values)
    words = all(len(value.split()) <= (1 if spaced else 3) for value in counts)
    return words and 2 <= len(counts) <= len(values) / (3 if spaced else 2)


def parse(name: str, lines: Iterable[str], dialect: Dialect) -> Iterator[Row]:
    """The cells of each row; an empty line has none."""
    separator = dialect.separator or _NO_SEPARATOR
    feed = _Feed(iter(lines))
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS + 1))
    reader = csv.reader(feed, delimiter=separator, strict=True, skipinitialspace=dialect.spaced)
    recent: deque[Row] = deque(maxlen=100)
    for line in feed.fresh():
        if dialect.quoted and '"' in line:
            feed.start(line)
            try:
                row = next(reader)
                stray = len(feed.taken) > 1 and _are_rows(feed.taken, separator, recent)
            except csv.Error as error:
                stray = True
                if "field limit" in str(error) and not all(separator in taken for taken in feed.taken[:50]):
                    raise cell_too_long(name, line) from None
            if stray:
                feed.give_back()
                row = _split_loosely(line, separator, dialect.spaced)
        else:
            line = line.rstrip("\r\n")
            row = line.split(separator) if line else []
            if dialect.spaced:
                row = [cell.lstrip(" ") for cell in row]
        if row:
            recent.append(row)
        yield row


class _Feed:
    """Lines for the CSV reader, which can be taken back when a quote turns out to open nothing."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self._again: deque[str] = deque()
        self.taken: list[str] = []

    def fresh(self) -> Iterator[str]:
        for line in self._lines:
            yield line
            while self._again:
                yield self._again.popleft()

    def start(self, line: str) -> None:
        self._again.appendleft(line)
        self.taken = []

    def give_back(self) -> None:
        self._again.extendleft(reversed(self.taken[1:]))

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        line = self._again.popleft() if self._again else next(self._lines)
        self.taken.append(line)
        return line


def _are_rows(lines: list[str], separator: str, recent: deque[Row]) -> bool:
    """Whether what looks like one cell of several lines is whole rows between two unrelated quotes.

    It is if every line has the usual number of cells, and a label in the usual place.
    """
    rows = [line.rstrip("\r\n").split(separator) for line in lines if line.strip()]
    width = len(recent[-1] if recent else rows[0])
    if width < 2 or any(len(row) != width for row in rows):
        return False
    for position in range(width):
        seen = {row[position] for row in recent if len(row) == width}
        counts = Counter(row[position] for row in rows)
        if all(cell.isdigit() or (cell and '"' not in cell and (cell in seen or counts[cell] > 1)) for cell in counts):
            return True
    return False


def _split_loosely(line: str, separator: str, spaced: bool) -> Row:
    """One line in which only the cells that are quoted properly lose their quotes."""
    mark = re.escape(separator)
    cell = rf'{mark}{" *" if spaced else ""}(?:"((?:[^"]|"")*+)" *(?={mark}|$)|([^{mark}]*))'
    cells = re.findall(cell, separator + line.rstrip("\r\n"))
    return [quoted.replace('""', '"') or plain for quoted, plain in cells]
