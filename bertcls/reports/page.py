"""A report as blocks of plain text, and its two forms: one HTML file, and Markdown with its figures."""

import base64
import glob
import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from bertcls.files import replacing
from bertcls.reports.templating import template


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """The columns after these hold numbers."""


@dataclass(frozen=True)
class Chart:
    name: str
    description: str
    svg: str = field(repr=False)
    wide: bool = False
    """A narrow screen scrolls it, where it would shrink another."""


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Case:
    """One row of the data."""

    group: str
    facts: dict[str, str]
    pieces: Sequence[tuple[str, float | None]]
    """As `Reading.pieces` gives them."""
    notes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Cases:
    """Searchable, and filtered by their groups."""

    cases: Sequence[Case]
    all_groups: str
    coloured: bool = False


Block = str | Table | Code | Cases | list[Chart]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    job: str
    """What wrote it. A job replaces no other's report."""
    title: str
    subtitle: str
    summary: Sequence[str]
    advice: Sequence[str]
    figures: Sequence[tuple[str, str]]
    """The few numbers at the top, each with its caption."""
    sections: Sequence[Section]

    @property
    def charts(self) -> list[Chart]:
        blocks = (block for section in self.sections for block in section.blocks)
        return [chart for block in blocks if isinstance(block, list) for chart in block]


def in_the_way(html: Path, job: str) -> list[Path]:
    """The files that `write_page` could replace, unless they are an earlier report by the same job."""
    with suppress(OSError), html.open("rb") as file:
        if f'<meta name="generator" content="bertcls {job}">'.encode() in file.read(1_000):
            return []
    figures = html.parent.glob(f"{glob.escape(html.stem)}-*.svg")
    return [file for file in (html, html.with_suffix(".md"), *figures) if file.exists()]


def write_page(page: Page, html: Path) -> None:
    """For `report.html`, also writes `report.md` and the `report-NAME.svg` that it shows."""
    script = template("report.js").render()
    figures = {chart.name: f"{html.stem}-{chart.name}.svg" for chart in page.charts}
    files = {
        **{html.with_name(figures[chart.name]): chart.svg for chart in page.charts},
        html.with_suffix(".md"): template("report.md.jinja").render(
            page=page, figures={name: quote(file) for name, file in figures.items()}, fence=_fence
        ),
        html: template("report.html.jinja").render(
            page=page,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            images={chart.name: base64.b64encode(chart.svg.encode()).decode() for chart in page.charts},
        ),
    }
    for path, text in reversed(files.items()):  # The HTML first: it marks the others as ours.
        with replacing(path) as scratch:
            scratch.write_bytes(text.encode("utf-8", "replace"))


def _fence(code: str) -> str:
    return "`" * (1 + max(map(len, re.findall("`+", code + " ``"))))
