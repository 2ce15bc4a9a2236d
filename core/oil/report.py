"""The oil report: a summary, an overview, close-ups of the largest patches, and the PCNN's parameters."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from rasterio.windows import Window

from ..base.number_format import format_area, format_number
from ..base.table import Table
from ..i18n import tr
from ..imagery.scene import TIME_TAG, Scene
from ..pipeline.map_views import MapView
from ..pipeline.patches.polygons import Patch
from ..pipeline.reporting import (
    build_limitations_section,
    build_zone_section,
    describe_total_area,
    format_class_area,
)
from ..pipeline.results import MapResult
from ..raster.shapes import POLYGON, Shape, ShapeIndex
from ..report import charts
from ..report.page import Section, SectionRole, build_summary_section
from .drone.camera import Camera
from .patches import OilPatches
from .predictor import OilPredictor
from .samples import OIL
from .totals import OilTotals
from .verdicts import POSSIBLE, get_status, get_status_names

CLOSE_UP_COUNT, MAX_LISTED_PATCHES = 6, 30
_MAX_OUTLINED_LOOK_ALIKES, _MAX_LISTED_LOOK_ALIKES = 60, 5


class _FormattedPatch(NamedTuple):
    """The measurements of a patch as text."""

    verdict: str
    score: str | None
    area: str | None
    length: str | None
    position: str | None


def build_oil_report(
    map_result: MapResult, patches: OilPatches, totals: OilTotals, *, limitation: str, camera: Camera | None
) -> list[Section]:
    """Build the report sections of an oil map.

    `limitation` is the text of the Limitations section. `camera` supplies the acquisition time and the
    sensor when the scene's metadata has none.
    """
    scene, areas = patches.predictor.scene, map_result.areas
    oil_polygons = (patch for patch in patches.polygons if patch.properties["class"] == OIL)
    oil_patches = list(map(patches.measure_patch, _select_largest(oil_polygons, MAX_LISTED_PATCHES)))
    look_alikes = _select_largest(patches.look_alikes, _MAX_OUTLINED_LOOK_ALIKES)
    summary = build_summary_section(
        describe_oil(patches.oil_count, format_class_area(areas, [OIL]))
        if patches.oil_count or not look_alikes
        else tr(
            "No patch is classified as oil, but dark patches were found; check them before reporting none."
        ),
        totals.describe(),
        _describe_low_confidence(oil_patches),
        describe_look_alikes(len(patches.look_alikes)),
        _describe_scene_acquisition(scene, camera),
        describe_total_area(areas),
    )
    outlines = [Shape(0, POLYGON, tuple(patch.pixel_rings[:1])) for patch in look_alikes]
    overview = MapView(
        map_result,
        areas,
        tr("The thin outlines are the largest look-alikes.") if outlines else "",
        zones=ShapeIndex(outlines) if outlines else None,
        overlay_codes=[OIL],
    )
    close_ups = [
        MapView(
            map_result,
            areas,
            format_patch_caption(number, patch),
            overlay_codes=[OIL],
            scene=scene,
            window=_compute_close_up_window(patch),
        )
        for number, patch in enumerate(oil_patches[:CLOSE_UP_COUNT], 1)
    ]
    listed_patches = [*oil_patches, *map(patches.measure_patch, look_alikes[:_MAX_LISTED_LOOK_ALIKES])]
    return [
        summary,
        build_limitations_section(limitation),
        Section(tr("Overview"), [overview]),
        Section(tr("Close-ups"), close_ups, gallery=True),
        Section(tr("Largest patches"), [build_patch_table(listed_patches)] if listed_patches else []),
        build_zone_section(map_result),
        _build_method_section(patches.predictor),
    ]


def describe_oil(patch_count: int, area: str) -> str:
    """Return the sentence that states the number of oil patches and their formatted `area`."""
    if not patch_count:
        return tr("No oil was found.")
    if patch_count == 1:
        return tr("One patch of oil covers {area}.", area=area)
    return tr("{count} patches of oil cover {area}.", area=area, count=format_number(patch_count, 0))


def describe_look_alikes(count: int) -> str:
    """Return the sentence that states the number of look-alikes, or "" if there are none."""
    if not count:
        return ""
    return tr("Dark patches classified as look-alikes and excluded from the map: {count}.", count=count)


def describe_acquisition(time: str | None, sensor: str | None) -> str:
    """Return a sentence for each of `time` and `sensor` that is not empty."""
    sentences = (
        time and tr("Acquisition time: {time}.", time=time),
        sensor and tr("Sensor: {sensor}.", sensor=sensor),
    )
    return " ".join(filter(None, sentences))


def format_patch_caption(number: int, patch: Patch) -> str:
    """Format the caption of a measured patch's close-up."""
    verdict, score, area, length, position = _format_patch(patch)
    clauses = f"{verdict} ({score})", area, length and tr("{length} long", length=length), position
    return f"{number}. " + "; ".join(filter(None, clauses))


def build_patch_table(patches: Sequence[Patch]) -> Table:
    """Build the report's table of measured patches, numbered from 1."""
    has_scale = all(patch.properties["area_km2"] is not None for patch in patches)
    columns = {tr("Patch"): int, tr("Verdict"): str, tr("Score"): str}
    columns.update({"area_km2": float} if has_scale else {"pixels": int})
    columns.update({tr("Length (m)"): float, tr("Position"): str})
    rows: list[tuple[object, ...]] = []
    for number, patch in enumerate(patches, 1):
        texts, length_km = _format_patch(patch), patch.properties.get("length_km")
        area = patch.properties["area_km2"] if has_scale else patch.pixels
        rows.append(
            (number, texts.verdict, texts.score, area, length_km and 1000 * length_km, texts.position)
        )
    for label, format_cell in (
        (tr("Nearest candidate source"), _format_source),
        (tr("New"), _format_novelty),
    ):
        cells = list(map(format_cell, patches))
        if any(cells):
            columns[label] = str
            rows = [(*row, cell) for row, cell in zip(rows, cells)]
    return Table(columns, rows)


def _format_source(patch: Patch) -> str | None:
    source, distance = patch.properties.get("source"), patch.properties.get("source_distance_m")
    return source if distance is None else f"{source}: {_format_length(distance / 1000)}"


def _format_novelty(patch: Patch) -> str | None:
    is_new = patch.properties.get("is_new")
    return None if is_new is None else tr("yes") if is_new else tr("no")


def _describe_low_confidence(patches: Sequence[Patch]) -> str:
    verdicts = {patch.properties["verdict"] for patch in patches}
    return tr("No listed patch is classified as probable oil.") if verdicts == {POSSIBLE} else ""


def _describe_scene_acquisition(scene: Scene, camera: Camera | None) -> str:
    metadata = scene.metadata
    tagged_time = metadata.tags.get(TIME_TAG, "").replace("T", " ").replace("Z", " UTC")
    camera_time, camera_model = (camera.time, camera.model) if camera else (None, None)
    date = metadata.dates[0].label if len(metadata.dates) == 1 else None
    return describe_acquisition(tagged_time or camera_time or date, metadata.sensor or camera_model)


def _format_patch(patch: Patch) -> _FormattedPatch:
    properties = patch.properties
    area_km2, length_km, score, longitude = map(properties.get, ("area_km2", "length_km", "score", "lon"))
    pixel_count = tr("{count} pixels", count=format_number(patch.pixels, 0)) if patch.pixels else None
    return _FormattedPatch(
        verdict=get_status_names()[get_status(properties)],
        score=None if score is None else format_number(score, 2),
        area=pixel_count if area_km2 is None else format_area(area_km2),
        length=_format_length(length_km) if length_km else None,
        position=None if longitude is None else _format_position(longitude, properties["lat"]),
    )


def _format_length(length_km: float) -> str:
    if length_km >= 1:
        return f"{format_number(length_km, 1)} km"
    return f"{format_number(1000 * length_km, int(length_km < 0.1))} m"


def _format_position(longitude: float, latitude: float) -> str:
    return (
        f"{format_number(abs(latitude), 5)}° {'NS'[latitude < 0]} "
        f"{format_number(abs(longitude), 5)}° {'EW'[longitude < 0]}"
    )


def _select_largest(patches: Iterable[Patch], count: int) -> list[Patch]:
    return heapq.nlargest(count, patches, key=lambda patch: patch.pixels)


def _compute_close_up_window(patch: Patch) -> Window:
    lower, upper = patch.pixel_rings[0].min(axis=0), patch.pixel_rings[0].max(axis=0)
    size = max(100, int(1.4 * (upper - lower).max()))
    return Window(*((lower + upper - size) // 2).astype(int).tolist(), size, size)


def _build_method_section(predictor: OilPredictor) -> Section:
    history = predictor.optimum.history
    parameters = Table(
        {tr("Threshold E"): float, tr("Linking strength β"): float}, [tuple(predictor.optimum.point.tolist())]
    )
    curve = charts.Curve("", np.arange(1, len(history) + 1), history)
    convergence = (
        [charts.plot_lines([curve], tr("Evaluations"), tr("Cross-entropy"))] if len(history) > 1 else []
    )
    return Section(tr("PCNN parameters"), [parameters, *convergence], role=SectionRole.METHOD)
