"""The totals and the report of oil patches that an analyst has accepted or rejected."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from ..base.errors import TerraSiftError
from ..base.number_format import format_area
from ..base.summary import SummaryMixin
from ..i18n import tr
from ..oil.attribution import MetricPlane
from ..oil.patches import compute_polygon_area
from ..oil.report import build_patch_table, describe_oil
from ..oil.totals import OilTotals
from ..oil.verdicts import ACCEPTED, POSSIBLE, PROBABLE, REJECTED, get_status, get_status_names, is_counted
from ..pipeline.patches.polygons import Patch
from ..pipeline.reporting import write_report
from ..pipeline.run import LOCAL, Run, workflow
from ..raster.shapes import iter_simple_geometries
from ..raster.source import PathLike
from ..report.page import Section, build_summary_section
from ..specifications.oil import REVIEW_OIL
from ..vector.features import Features, VectorLike

_MAX_LISTED_PATCHES = 1000


@dataclass(frozen=True, repr=False)
class OilReview(SummaryMixin):
    """The result of `review_oil`. An area is None if the patches have neither a CRS nor areas.

    Attributes
    ----------
    oil_km2 : float or None
        The area of the accepted patches, and of the probable and possible ones that have no review.
    accepted_km2, probable_km2 : float or None
        The area of the accepted patches, and of the probable ones that have no review.
    patch_count : int
        The number of patches in `oil_km2`.
    """

    summary_fields = ("oil_km2", "accepted_km2", "probable_km2", "patch_count")

    oil_km2: float | None
    accepted_km2: float | None
    probable_km2: float | None
    patch_count: int


@workflow(REVIEW_OIL)
def review_oil(patches: VectorLike, *, report: PathLike | None = None, run: Run = LOCAL) -> OilReview:
    """Total the oil again after a review of the patches.

    Parameters
    ----------
    patches : vectors
        The polygons of `segment_oil` or `survey_oil`. The field "review" is "accepted", "rejected" or empty.
        Areas are measured again, so outlines may be edited, and accepted polygons may be added.
    report : path, optional
        The HTML report to write.
    run : Run, optional
        Callbacks for messages, progress and cancellation.

    Returns
    -------
    OilReview

    Examples
    --------
    >>> terrasift.review_oil("slicks.gpkg", report="reviewed.html").oil_km2
    """
    report_path = run.staging.stage(report) if report else None
    all_patches = _read_patches(Features.from_input(patches))
    oil_patches = [patch for patch in all_patches if is_counted(patch.properties)]
    has_previous = any(patch.properties.get("is_new") is not None for patch in all_patches)
    totals = OilTotals.from_patches(oil_patches, has_previous)
    has_areas = all(patch.properties["area_km2"] is not None for patch in oil_patches)
    oil_km2, accepted_km2, probable_km2 = (
        totals.sum_km2(*statuses) if has_areas else None
        for statuses in ((ACCEPTED, PROBABLE, POSSIBLE), (ACCEPTED,), (PROBABLE,))
    )
    if report_path:
        rejected = [patch for patch in all_patches if get_status(patch.properties) == REJECTED]
        summary = build_summary_section(
            "" if oil_km2 is None else describe_oil(len(oil_patches), format_area(oil_km2)),
            totals.describe(),
            tr("Patches rejected on review: {count}.", count=len(rejected)),
        )
        listed = [*oil_patches, *rejected][:_MAX_LISTED_PATCHES]
        table = Section(tr("Largest patches"), [build_patch_table(listed)] if listed else [])
        write_report(report_path, tr("Oil after review"), [summary, table], run)
    return OilReview(oil_km2, accepted_km2, probable_km2, len(oil_patches))


def _read_patches(features: Features) -> list[Patch]:
    """Validate the features, and return them as patches with current areas, largest first."""
    areas_km2, patches = _measure_areas(features), []
    for index, item in enumerate(features.items):
        properties = {"area_km2": None, **(item.get("properties") or {})}
        if get_status(properties) not in get_status_names():
            raise TerraSiftError(
                tr(
                    'Feature {number} of INPUT has review="{review}" and verdict="{verdict}"; expected a review of '
                    '"accepted" or "rejected", or else the verdict that Map oil wrote.',
                    number=index + 1,
                    review=properties.get("review") or "",
                    verdict=properties.get("verdict") or "",
                )
            )
        if areas_km2 is not None:
            properties["area_km2"] = areas_km2[index]
        patches.append(Patch(properties, [], pixel_rings=[], pixels=0, mean=0))
    return sorted(patches, key=lambda patch: -(patch.properties["area_km2"] or 0))


def _measure_areas(features: Features) -> dict[int, float] | None:
    """Measure each feature's ellipsoidal area in km², or return None if the features are not georeferenced."""
    vertices = (
        rings[0][0] for item in features.items for _, rings in iter_simple_geometries(item["geometry"])
    )
    vertex = next(vertices, None)
    if (
        not features.crs
        or vertex is None
        or not (plane := MetricPlane.from_point(features.crs, *vertex)).plane_crs
    ):
        return None
    areas_km2: dict[int, float] = defaultdict(float)
    for index, is_polygon, rings in plane.iter_geometries(features, "INPUT"):
        areas_km2[index] += compute_polygon_area(rings) / 1e6 if is_polygon else 0
    return areas_km2
