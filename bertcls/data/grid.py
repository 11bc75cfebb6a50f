"""Rows of cells, from a text file or a sheet, to a table: title, header, empty and uneven rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from bertcls.data.header import Row, filled, find_header
from bertcls.data.spool import Spool
from bertcls.data.table import Table, counted, excerpt
from bertcls.errors import UserError

SAMPLE_ROWS = 1000


def read_grid(
    name: str, rows: Iterator[Row], notes: list[str], *, keep_blank_lines: bool, separator: str | None = None
) -> Table:
    """`separator` is what parted the cells in a text file, where a stray one shifts the rest of its row."""
    head = _head(rows)
    numbers = [number for number, row in enumerate(head) if filled(row)]
    sample = [head[number] for number in numbers]
    at = find_header(sample)
    if at is None:
        header, start = None, 0
        notes.append("No row looks like a header, so the first is data and the columns are numbered.")
    else:
        header, start = sample[at], numbers[at] + 1
        if at:
            title = excerpt(" ".join(sample[0]).strip())
            notes.append(f"Skipped {counted(at, 'title line')} above the header, starting with {title}.")
        sample = sample[at + 1 :]

    width = _width(header, sample)
    one_column = (
        len({p for row in [header or [], *sample] for p, cell in enumerate(row) if cell.strip()}) == 1
    )
    body: Iterable[Row] = chain(head[start:], rows)
    if keep_blanks := keep_blank_lines and one_column:
        body = _without_last_blank_lines(body)

    spool = Spool(name)
    empty = repeats = 0
    uneven: Counter[str] = Counter()
    first: dict[str, int] = {}
    for number, row in enumerate(body, start + 1):
        if not any(map(str.strip, row)):
            if keep_blanks:
                spool.add(row or [""])
            else:
                empty += 1
        elif row == header and not one_column:
            repeats += 1
        else:
            if len(row) != width and separator and (how := _unevenness(row, width)):
                # Texts seldom hold tabs, so in a file with no header to contradict them, more cells are data.
                if how == "more" and (header or separator != "\t"):
                    raise _too_many_cells(name, number, row, width, separator)
                uneven[how] += 1
                first.setdefault(how, number)
            spool.add(row)

    if empty:
        notes.append(f"Skipped {counted(empty, 'empty row')}.")
    if repeats:
        notes.append(f"Skipped {counted(repeats, 'repeat')} of the header.")
    for how, count in uneven.items():
        notes.append(
            f"Kept {counted(count, 'row')} with {how} than the usual {width} cells, first row "
            f"{first[how]:,}. Cells that a row lacks are blank."
        )
    return spool.table(header, notes)


def _head(rows: Iterator[Row]) -> list[Row]:
    """Enough rows to judge the header by, however many empty ones come first."""
    head: list[Row] = []
    while more := list(islice(rows, SAMPLE_ROWS)):
        head += more
        if any(map(filled, more)):
            break
    return head


def _width(header: Row | None, sample: list[Row]) -> int:
    """How many cells a row should have. A separator at the end of every line adds none."""
    if header is None:
        width = Counter(map(len, sample)).most_common(1)[0][0] if sample else 1
        last_used = max((_used(row[:width]) for row in sample), default=1)
        return min(width, last_used)
    unnamed_in_use = sum(_used(row) > _used(header) for row in sample) > len(sample) / 2
    uniform = all(len(row) == len(header) for row in sample)
    return len(header) if unnamed_in_use or uniform else _used(header)


def _used(row: Row) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell.strip()), default=0)


def _unevenness(row: Row, width: int) -> str | None:
    if len(row) < width:
        return "fewer"
    return "more" if any(map(str.strip, row[width:])) else None


def _without_last_blank_lines(rows: Iterable[Row]) -> Iterator[Row]:
    """Editors leave blank lines at the end of a file; only those before a text stand for one."""
    blanks = 0
    for row in rows:
        if row:
            yield from ([] for _ in range(blanks))
            yield row
        blanks = 0 if row else blanks + 1


def _too_many_cells(name: str, number: int, row: Row, width: int, separator: str) -> UserError:
    return UserError(
        f"Rows of {name} should have {counted(width, 'cell')}, but row {number:,} has {len(row)}: "
        f"{excerpt(separator.join(row))}. Put double quotes around each text that holds {separator!r}, "
        "and write a quote inside it twice."
    )
