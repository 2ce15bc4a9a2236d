"""The report of a drone flight."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...base.number_format import format_area
from ...base.table import Table
from ...i18n import tr
from ...legend import MapClass
from ...pipeline.reporting import build_limitations_section
from ...report.charts import create_axes
from ...report.page import ReportImage, Section, build_summary_section
from ..report import (
    CLOSE_UP_COUNT,
    MAX_LISTED_PATCHES,
    build_patch_table,
    describe_acquisition,
    describe_oil,
    format_patch_caption,
)
from ..totals import OilTotals
from ..verdicts import VERDICT_COLOURS, classify_score, get_verdict_names
from .detection import Detection
from .flight import GEOREFERENCED, OBLIQUE, UNREADABLE, UNTAGGED, Flight
from .tables import PolygonTable, count_frames

_MAX_OVERVIEW_STAINS, _MAX_STAIN_VERTICES = 1000, 60


def build_flight_report(
    flight: Flight,
    stains: Sequence[Detection],
    *,
    patches: PolygonTable,
    frames: PolygonTable,
    oil_km2: float | None,
    totals: OilTotals,
) -> list[Section]:
    """Build the report sections of a flight.

    Parameters
    ----------
    flight : Flight
    stains : sequence of Detection
        The merged detections, largest first.
    patches, frames : PolygonTable
        The results of `build_stain_table` and `build_frame_table`.
    oil_km2 : float or None
        The total area of `stains`, or None if no frame is georeferenced.
    totals : OilTotals
    """
    times = sorted({frame.camera.time for frame in flight.frames if frame.camera.time})
    models = sorted({frame.camera.model for frame in flight.frames if frame.camera.model})
    summary = build_summary_section(
        tr("No frame could be georeferenced, so no area is measured.")
        if oil_km2 is None
        else describe_oil(len(stains), format_area(oil_km2)),
        totals.describe(),
        tr(
            "Georeferenced frames: {count} of {total}.",
            count=count_frames(frames, GEOREFERENCED),
            total=len(frames),
        ),
        describe_acquisition(" – ".join(dict.fromkeys(times[:1] + times[-1:])), ", ".join(models)),
    )
    limitation = tr(
        "Frames are georeferenced from their EXIF and XMP tags, to within a few metres, and the terrain is "
        "assumed to be flat."
    )
    close_ups = [
        replace(stain.close_up, caption=format_patch_caption(number, patch))
        for number, (stain, patch) in enumerate(zip(stains[:CLOSE_UP_COUNT], patches), 1)
        if stain.close_up
    ]
    return [
        summary,
        build_limitations_section(limitation),
        Section(tr("Overview"), [_render_overview(flight, stains)] if flight.crs else []),
        Section(tr("Close-ups"), close_ups, gallery=True),
        Section(
            tr("Largest patches"), [build_patch_table(patches.rows[:MAX_LISTED_PATCHES])] if stains else []
        ),
        Section(tr("Frames"), [_tabulate_frames(frames)]),
    ]


def _tabulate_frames(frames: PolygonTable) -> Table:
    status_names = {
        GEOREFERENCED: tr("georeferenced"),
        OBLIQUE: tr("oblique"),
        UNTAGGED: tr("tags missing"),
        UNREADABLE: tr("unreadable"),
    }
    columns = {tr("Frame"): str, tr("Status"): str, tr("Oil (% of the frame)"): float, tr("Oil (m²)"): float}
    rows = [
        (row["frame"], status_names[row["status"]], row["oil_percent"], row["oil_m2"])
        for row in (frame.properties for frame in frames)
    ]
    return Table(columns, rows)


def _render_overview(flight: Flight, stains: Sequence[Detection]) -> ReportImage:
    """Render the frame footprints and the stains as SVG."""
    svg, verdicts = io.BytesIO(), [classify_score(stain.score) for stain in stains]
    separator = np.full((1, 2), np.nan)
    with create_axes(5, svg) as axes:
        outlines = np.vstack([points for ring in flight.footprints.values() for points in (ring, separator)])
        axes.plot(*outlines.T, color="#999999", linewidth=0.5)
        for stain, verdict in zip(stains[:_MAX_OVERVIEW_STAINS], verdicts):
            exterior = stain.rings[0]
            axes.fill(
                *exterior[:: 1 + len(exterior) // _MAX_STAIN_VERTICES].T, color=VERDICT_COLOURS[verdict]
            )
        for number, stain in enumerate(stains[:CLOSE_UP_COUNT], 1):
            axes.annotate(str(number), stain.bounds[1])
        axes.set(aspect="equal", xlabel=tr("Metres east of the first frame"), ylabel=tr("Metres north"))
    legend = [
        MapClass(code, name, VERDICT_COLOURS[verdict])
        for code, (verdict, name) in enumerate(get_verdict_names().items())
        if verdict in verdicts
    ]
    return ReportImage(svg.getvalue(), "image/svg+xml", tr("Frame footprints and oil patches."), legend)
