"""The text of a printed map: legend labels, summary and sources."""

from __future__ import annotations

import datetime
import re
import unicodedata
from collections.abc import Sequence

from qgis.core import QgsCoordinateReferenceSystem

from ...core.base.number_format import format_area, format_percent
from ...core.base.version import VERSION
from ...core.i18n import tr
from ...core.requests.messages import ClassMapSummary

MAX_LEGEND_CLASSES = 37
LEGEND_WIDTH = 37  # in half-width characters
_CJK_RANGE = r"\u2e80-\uffef"
# The units between which a line may break: a CJK character, a word of at most one line, or white space.
_TOKEN_PATTERN = rf"[{_CJK_RANGE}]|[^\s{_CJK_RANGE}]{{1,{LEGEND_WIDTH}}}\s*|\s+"


def escape_expressions(text: str) -> str:
    """Insert word joiners in `text`, so that QGIS evaluates neither `[% … %]` nor `$CURRENT_DATE`."""
    return re.sub(r"(\[(?=%)|\$(?=CURRENT_DATE))", "\\1\u2060", text)


def count_present_classes(areas: ClassMapSummary) -> int:
    """Return the number of classes that have at least one pixel."""
    return sum(map(bool, areas.table.column("pixels")))


def format_legend_labels(areas: ClassMapSummary, is_compact: bool) -> dict[int, str]:
    """Return a label by code for the `MAX_LEGEND_CLASSES` largest classes; of one line if `is_compact`."""
    rows = [row for row in areas.table if row["pixels"]]
    largest_rows = sorted(rows, key=lambda row: -row["percent"])[:MAX_LEGEND_CLASSES]
    return {
        row["class"]: _format_legend_label(row["name"], row["area_km2"], row["percent"], is_compact)
        for row in rows
        if row in largest_rows
    }


def format_summary(areas: ClassMapSummary, pixel_count: int) -> str:
    """Return the lines below the legend: the totals, the nodata among `pixel_count` pixels, and omitted classes."""
    if areas.total_km2 is None:
        lines = [tr("The map has no CRS, so areas are percentages of its pixels.")]
    else:
        lines = [tr("Mapped area: {area}.", area=format_area(areas.total_km2))]
    if areas.desert_km2 is not None:
        lines.append(tr("Desert: {area}.", area=format_area(areas.desert_km2)))
    if (nodata_fraction := 1 - sum(areas.table.column("pixels")) / pixel_count) > 0:
        lines.append(tr("No data (not coloured): {percent}.", percent=format_percent(100 * nodata_fraction)))
    if (omitted_count := count_present_classes(areas) - MAX_LEGEND_CLASSES) > 0:
        lines.append(tr("Smaller classes not listed: {count}.", count=omitted_count))
    return "\n".join(lines)


def format_sources(attributions: Sequence[tuple[str, str]], crs: QgsCoordinateReferenceSystem) -> str:
    """Return the footer of the page. `attributions` has the role and the attribution of each input."""
    entries = list(attributions)
    if crs.isValid():
        projection = crs.description() if crs.authid().startswith("EPSG") else crs.operation().description()
        entries.append((tr("Projection"), projection))
    note = tr(
        "Areas count mapped pixels, and are not adjusted for the map's errors. "
        "Made with TerraSift {version} on {date}.",
        version=VERSION,
        date=datetime.date.today().isoformat(),
    )
    return " · ".join(tr("{label}: {text}", label=role, text=text) for role, text in entries) + "\n" + note


def _format_legend_label(name: str, area_km2: float | None, percent: float, is_compact: bool) -> str:
    percentage = format_percent(percent)
    if is_compact:
        first_line, *other_lines = _wrap_text(name).split("\n")
        amount = percentage if area_km2 is None else format_area(area_km2)
        label = tr("{label}: {text}", label=first_line + ("…" if other_lines else ""), text=amount)
    else:
        amount = percentage if area_km2 is None else f"{format_area(area_km2)} ({percentage})"
        label = f"{_wrap_text(name[: 2 * LEGEND_WIDTH])}\n{amount}"
    return escape_expressions(label)


def _wrap_text(text: str) -> str:
    """Wrap `text` to `LEGEND_WIDTH`, which a QGIS legend does not do itself."""
    lines = [""]
    for token in re.findall(_TOKEN_PATTERN, text):
        if _measure_width(lines[-1] + token.rstrip()) > LEGEND_WIDTH:
            lines.append(token)
        else:
            lines[-1] += token
    return "\n".join(line.strip() for line in lines)


def _measure_width(text: str) -> int:
    """Count the characters of `text`, and each full-width character twice."""
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)
