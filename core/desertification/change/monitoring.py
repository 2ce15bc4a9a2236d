"""Writing the class maps and change maps of a time stack."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...base.errors import NoValidPixelError, TerraSiftError
from ...imagery.class_map import ClassMap
from ...imagery.class_map_pair import ClassMapPair
from ...imagery.dates import SceneDate
from ...imagery.time_stack import TimeStack
from ...pipeline.mapping import MapOutput, MapTarget
from ...pipeline.rasters import open_raster
from ...pipeline.results import MapResult
from ...pipeline.run import Run
from ...pipeline.steps import Step
from ...pipeline.zonal_areas import ZonalAreas, measure_areas
from ...raster.pixel_areas import PixelAreas
from ...raster.source import RasterSource
from ...raster.zones import Zones
from ...timeseries.periods import MONITORING_TAG
from .comparison import MapComparison
from .date_models import DateModels
from .desert_curve import compute_desert_curves
from .history import ChangePeriod, MonitoringResult
from .joint import list_periods
from .transitions import ChangeRule

OUTPUT_PATTERNS = ("classes_*.tif", "change_*.tif", "composite_*.tif")


def write_monitoring_maps(
    stack: TimeStack,
    models: DateModels,
    *,
    is_graded: bool,
    zones: Zones | None,
    min_patch: float,
    output_directory: Path,
    change_path: Path | None,
    report_path: Path,
    seed: int,
    run: Run,
) -> MonitoringResult:
    """Map each date within its valid area, and compare pairs of dates where both are valid.

    Parameters
    ----------
    stack : TimeStack
    models : DateModels
    is_graded : bool
        Distinguish worsening and improvement between desert classes.
    zones : Zones or None
        Polygons to report the areas by.
    min_patch : float
        The minimum mapping unit, in m².
    output_directory : Path
        Receives the maps. Maps that an earlier run wrote there for other dates are removed.
    change_path : Path or None
        The staged path of the first-to-last change map; by default, it is in `output_directory`.
    report_path : Path
        The final path of the report, which the caller writes.
    seed : int
    run : Run
    """
    mapping_run, measuring_run, comparison_run, fitting_run, bootstrap_run = run.steps(
        Step.MAP,
        Step.MEASURE if zones else None,
        Step.COMPARE,
        Step.FIT,
        Step.TRAIN if models.bootstrap else None,
    )
    first_scene = stack.scenes[0]
    pixel_areas = first_scene.pixel_areas
    targets = []
    for date, scene in zip(stack.dates, stack.scenes):
        target = MapTarget.stage(MapOutput(output_directory / f"classes_{date.label}.tif", min_patch), run)
        metadata = replace(scene.metadata, dates=(date,), is_reflectance=False)
        target = replace(target, tags={MONITORING_TAG: target.raster.name, **metadata.to_tags()})
        if date in (stack.dates[0], stack.dates[-1]):  # the report shows the imagery of these dates
            target = replace(target, report=report_path)
        targets.append(target)
    maps = models.mapper.write_maps(stack, models.legend, targets, mapping_run)

    class_maps = [
        replace(ClassMap.from_raster(open_raster(map_result, run), models.legend), region=first_scene.region)
        for map_result in maps
    ]
    date_areas = [
        measure_areas(class_map, pixel_areas, zones, date_run) if zones else ZonalAreas(map_result.areas, {})
        for class_map, map_result, date_run in zip(class_maps, maps, measuring_run.split(len(maps)))
    ]
    periods = _write_change_maps(
        stack.dates,
        class_maps,
        is_graded=is_graded,
        pixel_areas=pixel_areas,
        zones=zones,
        output_directory=output_directory,
        overall_path=change_path,
        run=comparison_run,
    )
    years = [stack.dates[0].count_years_until(date) for date in stack.dates]
    desert_weights = {}
    if len(maps) > 2 and models.legend.desert and None not in years and len(set(years)) == len(years):
        desert_weights = compute_desert_curves(
            class_maps, [year or 0 for year in years], pixel_areas=pixel_areas, zones=zones, run=fitting_run
        )
    bootstrap = models.bootstrap
    margins = bootstrap.estimate_margins(models.legend, zones, seed, bootstrap_run) if bootstrap else {}
    _remove_stale_maps(output_directory, run)
    return MonitoringResult(
        dates=stack.dates,
        maps=maps,
        date_areas=date_areas,
        periods=periods,
        desert_weights=desert_weights,
        report=report_path,
        zone_polygons=zones,
        margins=margins,
    )


def _write_change_maps(
    dates: Sequence[SceneDate],
    class_maps: Sequence[ClassMap],
    *,
    is_graded: bool,
    pixel_areas: PixelAreas,
    zones: Zones | None,
    output_directory: Path,
    overall_path: Path | None,
    run: Run,
) -> list[ChangePeriod]:
    """Compare consecutive dates, then the first with the last. Only that last pair must overlap."""
    index_pairs = list_periods(len(dates))
    periods = []
    for (before, after), period_run in zip(index_pairs, run.split(len(index_pairs))):
        map_pair = ClassMapPair.from_maps(class_maps[before], class_maps[after], "value")
        rule = ChangeRule(map_pair.resolve_desert_keys(()), is_graded)
        comparison = MapComparison(map_pair, pixel_areas, rule, zones)
        name = f"change_{dates[before].label}_{dates[after].label}.tif"
        is_overall = (before, after) == index_pairs[-1]
        path = overall_path if is_overall and overall_path else run.stage_raster(output_directory / name)
        try:
            transitions = comparison.write_change_map(path, period_run, {MONITORING_TAG: name})
        except NoValidPixelError as error:
            if is_overall:
                raise
            run.feedback.warn(str(error))
            path.unlink()
            continue
        change_map = MapResult(run.staging.get_destination(path), path, transitions[None].areas)
        periods.append(ChangePeriod(dates[before], dates[after], change_map, transitions))
    return periods


def _remove_stale_maps(output_directory: Path, run: Run) -> None:
    """Schedule the removal of an earlier run's maps, which could be mistaken for this run's."""
    for path in sorted(path for pattern in OUTPUT_PATTERNS for path in output_directory.glob(pattern)):
        with suppress(TerraSiftError), RasterSource.from_path(path).open() as dataset:
            if dataset.tags().get(MONITORING_TAG) == path.name:
                run.staging.schedule_removal(path)
