"""A report as one self-contained HTML file, with sections of paragraphs, tables, images and maps."""

from __future__ import annotations

import base64
import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from ..base.table import Table
from ..base.version import VERSION
from ..i18n import get_language, tr
from ..legend import MapClass
from .tables import MAX_ROW_COUNT, FormattedTable


@dataclass(frozen=True)
class ReportImage:
    """A PNG, JPEG or SVG image, with its caption and the classes of its legend."""

    content: bytes
    media_type: str
    caption: str = ""
    legend: Sequence[MapClass] = ()

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.content).decode()}"


@dataclass(frozen=True)
class BulletList:
    """An unordered list."""

    texts: Sequence[str]


@dataclass(frozen=True)
class CommandBlock:
    """A command, displayed as preformatted text."""

    text: str


# A str (a paragraph), Table, ReportImage, BulletList or CommandBlock, or a map block of pipeline.map_views.
Block = object


class SectionRole(Enum):
    """The role of a section, which determines its position: the summary is first, and the method last."""

    SUMMARY = "summary"
    LIMITS = "limits"
    RESULT = "result"
    METHOD = "method"


@dataclass(frozen=True)
class Section:
    """A titled part of a report. With `gallery`, its images are laid out side by side."""

    title: str
    blocks: Sequence[Block]
    gallery: bool = False
    role: SectionRole = SectionRole.RESULT


@dataclass(frozen=True)
class ReportHeading:
    """The texts above a report's first section. Empty ones are omitted."""

    title: str
    subtitle: str = ""
    author: str = ""
    organisation: str = ""


def build_summary_section(*sentences: str) -> Section:
    """Return the report's opening section. Empty sentences are skipped."""
    return Section(tr("Summary"), [" ".join(filter(None, sentences))], role=SectionRole.SUMMARY)


def write_page(path: Path, heading: ReportHeading, sections: Sequence[Section]) -> None:
    """Write `heading` and `sections`, in the given order, to the HTML file `path`."""
    import jinja2

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.filters.update(
        format_table=FormattedTable.from_table,
        block_type=lambda block: "Table" if isinstance(block, Table) else type(block).__name__,
    )
    html = environment.get_template("page.html").render(
        language=get_language(),
        heading=heading,
        nodata_label=tr("No data"),
        byline=tr(
            "Made with TerraSift {version} on {date}", version=VERSION, date=datetime.date.today().isoformat()
        ),
        sections=sections,
        truncation_note=tr("Only the first {count} rows are shown.", count=MAX_ROW_COUNT),
    )
    path.write_text(html, encoding="utf-8")
