"""Post-classification change detection: desert gain and loss between two class maps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..base.errors import TerraSiftError
from ..desertification.change.comparison import MapComparison, write_from_to_map
from ..desertification.change.transitions import ChangeRule, Transitions
from ..i18n import tr
from ..imagery.class_map_pair import ClassMapPair
from ..pipeline.mapping import log_areas, measure_zones
from ..pipeline.opening import open_class_map, open_pixel_areas
from ..pipeline.rasters import RasterLike
from ..pipeline.reporting import build_map_sections, write_report
from ..pipeline.results import MapResult
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..raster.source import PathLike
from ..raster.zones import Zones
from ..report.page import Section, build_summary_section
from ..specifications.desertification import DETECT_CHANGE
from ..vector.features import VectorLike


@dataclass(frozen=True, repr=False)
class ChangeResult(Transitions):
    """The transitions between two class maps, and the change `map`."""

    summary_fields = ("changed_km2", "gain_km2", "loss_km2", "net_km2", "map")

    map: MapResult


@workflow(DETECT_CHANGE)
def detect_change(
    before: RasterLike,
    after: RasterLike,
    output: PathLike | None = None,
    *,
    desert_classes: Sequence[object] = (),
    graded: bool = False,
    match: str | None = None,
    from_to: PathLike | None = None,
    report: PathLike | None = None,
    pixel_size: float | None = None,
    nodata: int | None = None,
    zones: VectorLike | None = None,
    zone_field: str | None = None,
    run: Run = LOCAL,
) -> ChangeResult:
    """Compare two class maps, within the area that is valid in both.

    Parameters
    ----------
    before : raster
        The earlier class map, or a workflow's map.
    after : raster
        The later class map, on any grid.
    output : path, optional
        The change map to write; by default, a temporary file.
    desert_classes : sequence
        Names or values, in order of increasing severity. By default, those that the maps store.
    graded : bool
        Also show worsening and improvement between desert classes.
    match : {"name", "value"}, optional
        How the classes of the two maps correspond. By default they are matched by name if both maps have
        names, and maps whose classes appear unrelated are rejected.
    from_to : path, optional
        A map to write, with a class for each transition.
    report : path, optional
        The HTML report to write.
    pixel_size : float, optional
        In metres, for maps with no CRS.
    nodata : int, optional
        The nodata value, for maps that do not declare it.
    zones : vectors, optional
        Polygons in which the class areas are also measured.
    zone_field : str, optional
        The field that contains the zone names.
    run : Run, optional
        Threads, a distributed scheduler, and callbacks for messages, progress and cancellation.

    Returns
    -------
    ChangeResult
        `map`, `areas`, the `table` of transitions, and `changed_km2`, `gain_km2`, `loss_km2` and `net_km2`.

    Examples
    --------
    >>> terrasift.detect_change("2015.tif", "2025.tif", desert_classes=["sand"]).net_km2
    """
    change_path = run.stage_raster(output)
    from_to_path = run.stage_raster(from_to) if from_to else None
    report_path = run.staging.stage(report) if report else None
    map_pair = ClassMapPair.from_maps(
        open_class_map(before, run, nodata), open_class_map(after, run, nodata), match
    )
    rule = ChangeRule(map_pair.resolve_desert_keys(desert_classes), graded)
    if graded and not rule.desert:
        raise TerraSiftError(
            tr("GRADED needs desert classes; list them in DESERT_CLASSES in order of increasing severity.")
        )
    pixel_areas = open_pixel_areas(map_pair.first.grid, pixel_size, run)
    zoning = Zones.from_vectors(zones, zone_field, map_pair.first.grid)

    comparison_run, from_to_run, zone_run = run.steps(
        Step.COMPARE, Step.MAP if from_to else None, Step.MEASURE if zoning else None
    )
    transitions = MapComparison(map_pair, pixel_areas, rule).write_change_map(change_path, comparison_run)[
        None
    ]
    run.feedback.note(map_pair.describe_matching(transitions.legend))
    log_areas(transitions.areas, run.feedback)
    if from_to_path:
        write_from_to_map(
            map_pair, transitions.legend, transitions.histogram, path=from_to_path, run=from_to_run
        )
    change_map = MapResult(run.staging.get_destination(change_path), change_path, transitions.areas)
    change_map = measure_zones(change_map, zoning, zone_run)
    if report_path:
        sections = [
            build_summary_section(transitions.describe_change()),
            *build_map_sections(change_map, change_map.areas),
            Section(tr("Transitions"), [transitions.build_flow_chart(), transitions.observed_transitions]),
        ]
        title = tr("Change from {before} to {after}", before=map_pair.first.name, after=map_pair.second.name)
        write_report(report_path, title, sections, run)
    return ChangeResult(**vars(transitions), map=change_map)
