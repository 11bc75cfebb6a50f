"""Rows of cells, from a text file or a sheet, to a table: title, header, empty and uneven rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import mode

from bertcls.data.header import Row, expected_names, filled, find_header, known_names
from bertcls.data.spool import Spool
from bertcls.data.table import Table
from bertcls.errors import UserError
from bertcls.wording import counted, excerpt

SAMPLE_ROWS = 1000


def read_grid(
    name: str,
    rows: Iterator[Row],
    notes: list[str],
    *,
    keep_blank_lines: bool,
    names: Sequence[str],
    separator: str | None = None,
) -> Table:
    """`separator` is what parted the cells in a text file, where a stray one shifts the rest of its row."""
    head = _head(rows)
    numbers = [number for number, row in enumerate(head) if filled(row)]
    sample = [head[number] for number in numbers]
    at = find_header(sample, names)
    if at is None:
        header, start = None, 0
        notes.append("No row looks like a header, so the first is data and the columns are numbered.")
    else:
        header, start = sample[at], numbers[at] + 1
        if at:
            title = excerpt(" ".join(sample[0]).strip())
            notes.append(f"Skipped {counted(at, 'title line')} above the header, starting with {title}.")
        if not (known_names(header) or expected_names(header, names)):
            notes.append(f"Took {excerpt(', '.join(header))} for the header, as it is unlike the rows below.")
        sample = sample[at + 1 :]

    width, used = _widths(header, sample)
    one_column = len({p for row in [header or [], *sample] for p, cell in enumerate(row) if cell.strip()}) == 1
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
            if len(row) != width and separator and (how := _unevenness(row, width, used)):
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


def _widths(header: Row | None, sample: list[Row]) -> tuple[int, int]:
    """How many cells a row should have, and how many of them are in use: lines may end in a separator."""
    if not sample:
        return (len(header), _used(header)) if header else (1, 1)
    width = len(header) if header else mode(map(len, sample))
    return width, min(width, max(mode(map(_used, sample)), _used(header or [])))


def _used(row: Row) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell.strip()), default=0)


def _unevenness(row: Row, width: int, used: int) -> str | None:
    if len(row) < used:
        return "fewer"
    return "more" if len(row) > width and _used(row) > used else None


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
