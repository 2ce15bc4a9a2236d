"""The sections that all reports share, and the order of a report's sections."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..base.number_format import SMALL_KM2, format_area, format_percent
from ..base.redaction import redact_secrets
from ..base.table import Table
from ..i18n import tr
from ..raster.class_histogram import Areas
from ..raster.shapes import ShapeIndex
from ..raster.source import PathLike
from ..raster.zones import Zones
from ..report import charts
from ..report.page import (
    Block,
    BulletList,
    CommandBlock,
    ReportHeading,
    Section,
    SectionRole,
    build_summary_section,
    write_page,
)
from .map_views import MapView, render_map
from .provenance import build_sources_table
from .results import MapResult
from .run import Run
from .thumbnails import THUMBNAIL_SIZE

MAX_REPORT_CELLS = 5_000_000  # pixels in all maps of a report, which keeps the file under 5 MB
SUMMARY_CLASS_COUNT = 3


def write_report(path: Path, title: str, sections: Sequence[Section], run: Run) -> None:
    """Write an HTML report, and pass its sections to `run.on_report`.

    The first of `sections` is the summary, and any later summary is dropped. It is followed by the limitations,
    including the run's warnings, in order of the area that they affect; the results; the input data; the method; and the run's settings.
    """
    ordered = _order_sections(sections, run)
    run.on_report(ordered)
    reproduction = Section(
        tr("Reproducing this run"),
        [CommandBlock(redact_secrets(run.command)), build_settings_table(run)],
        role=SectionRole.METHOD,
    )
    rendered = _render_maps([section for section in ordered if section.blocks], run.without_progress)
    title = redact_secrets(title)
    heading = ReportHeading(run.title or title, title if run.title else "", run.author, run.organisation)
    write_page(path, heading, [*rendered, reproduction])


def build_settings_table(run: Run) -> Table:
    """Return the run's settings that have a value, with secrets redacted."""
    rows = [
        (name, redact_secrets(str(value)))
        for name, value in run.settings.items()
        if str(value) not in ("", "None", "[]")
    ]
    return Table({tr("Setting"): str, tr("Value"): str}, rows)


def build_limitations_section(*sentences: str) -> Section:
    """Return caveats, which the report lists under Limitations after the run's warnings."""
    return Section("", sentences, role=SectionRole.LIMITS)


def build_map_sections(
    raster: PathLike, areas: Areas, zones: Zones | ShapeIndex | None = None
) -> list[Section]:
    """Return the standard sections of a class map: a summary, a caveat, the map, and its areas.

    Pass the `MapResult` as `raster` to display its imagery next to the map. `zones` is as for `MapView`.
    """
    table, total_km2 = areas.table, areas.total_km2
    if total_km2 is None:
        unit, values = "%", table.column("percent")
    else:
        unit, factor = ("m²", 1e6) if 0 < total_km2 < SMALL_KM2 else ("km²", 1)
        values = [km2 * factor for km2 in table.column("area_km2")]
    chart = charts.plot_bars(areas.legend.names, values, areas.legend.colours, unit)
    caveat = tr(
        "Areas are pixel counts, so they include the map's classification errors. For area estimates with "
        "confidence intervals, label random points and run Assess accuracy."
    )
    return [
        build_summary_section(
            describe_total_area(areas), describe_desert_area(areas), describe_largest_classes(areas)
        ),
        build_limitations_section(caveat),
        Section(tr("Map"), [MapView(raster, areas, zones=zones)]),
        Section(tr("Areas"), [table, chart]),
        build_zone_section(raster),
    ]


def build_zone_section(raster: PathLike) -> Section:
    """Return the areas by zone of a `MapResult`. For any other map the section is empty, so a report omits it."""
    return Section(tr("Zones"), [raster.area_table] if isinstance(raster, MapResult) and raster.zones else [])


def describe_total_area(areas: Areas) -> str:
    """Return a sentence that states the mapped area."""
    if areas.total_km2 is None:
        return tr("The raster has no CRS and no pixel size, so its areas are not known in km².")
    return tr("The map covers {area}.", area=format_area(areas.total_km2))


def describe_desert_area(areas: Areas) -> str:
    """Return a sentence that states the area of the desert classes; empty if the legend has none."""
    if not areas.legend.desert:
        return ""
    names = [entry.name for entry in areas.legend.classes if entry.code in areas.legend.desert]
    return tr(
        "Desert ({names}) covers {amount}.",
        names=", ".join(names),
        amount=format_class_area(areas, areas.legend.desert),
    )


def describe_largest_classes(areas: Areas) -> str:
    """Return a sentence that lists the SUMMARY_CLASS_COUNT largest classes with their areas."""
    by_area = sorted(areas.legend.classes, key=lambda entry: -areas.histogram.weights[entry.code])
    descriptions = (
        tr("“{name}” with {amount}", name=entry.name, amount=format_class_area(areas, [entry.code]))
        for entry in by_area[:SUMMARY_CLASS_COUNT]
        if areas.histogram.pixel_counts[entry.code]
    )
    return tr("The largest classes are {classes}.", classes="; ".join(descriptions))


def format_class_area(areas: Areas, codes: Sequence[int]) -> str:
    """Format the total area of some classes and their percentage; only the latter if the scale is unknown."""
    weights = areas.histogram.weights
    percent = format_percent(100 * sum(weights[code] for code in codes) / (sum(weights.values()) or 1))
    return percent if areas.total_km2 is None else f"{format_area(areas.sum_km2(codes))} ({percent})"


def _order_sections(sections: Sequence[Section], run: Run) -> list[Section]:
    """Sort a workflow's sections by role, and add the sections that come from the run's log."""
    summary, *others = sections

    def select_sections(role: SectionRole) -> list[Section]:
        return [section for section in others if section.role is role]

    caveats = [str(block) for section in select_sections(SectionRole.LIMITS) for block in section.blocks]
    limitations = sorted(
        [*run.log.warnings, *caveats], key=lambda text: -run.log.affected_fractions.get(text, 1)
    )
    input_blocks: list[Block] = []
    if run.log.sources:
        input_blocks.append(build_sources_table(run.log.sources, run.without_progress))
    if run.log.notes:
        input_blocks.append(BulletList(list(run.log.notes)))
    return [
        replace(summary, role=SectionRole.SUMMARY),
        Section(tr("Limitations"), [BulletList(limitations)] if limitations else [], role=SectionRole.LIMITS),
        *select_sections(SectionRole.RESULT),
        Section(tr("Input data"), input_blocks),
        *select_sections(SectionRole.METHOD),
    ]


def _render_maps(sections: Sequence[Section], run: Run) -> list[Section]:
    """Replace each `MapView` with its rendering. The maps share the report's size limits equally."""
    map_count = sum(isinstance(block, MapView) for section in sections for block in section.blocks)
    size_limit = math.sqrt(MAX_REPORT_CELLS / (map_count + 2))

    def render_block(block: Block, is_in_gallery: bool) -> Block:
        if not isinstance(block, MapView):
            return block
        size = min(THUMBNAIL_SIZE * 0.7 if is_in_gallery else THUMBNAIL_SIZE, size_limit)
        return render_map(block, int(size), 1 / map_count, is_in_gallery=is_in_gallery, run=run)

    return [
        replace(section, blocks=[render_block(block, section.gallery) for block in section.blocks])
        for section in sections
    ]
