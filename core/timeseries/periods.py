"""The periods that monitoring compares. Each is one scene, or a composite of several."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..base.errors import TerraSiftError
from ..base.feedback import SILENT
from ..base.limits import MAX_DATES, check_limit
from ..base.number_format import format_percent
from ..i18n import tr
from ..imagery.dates import SceneDate
from ..imagery.scene import Scene
from ..pipeline.clouds import apply_cloud_mask, detect_cloud_mask
from ..pipeline.opening import open_pixel_areas, open_scene
from ..pipeline.reflectance import ReflectanceScene
from ..pipeline.run import Run
from ..pipeline.time_stacks import check_overlap, check_same_level, infer_dates
from .compositing import NoValidObservationError, write_composite
from .grids import open_region
from .inputs import (
    Acquisition,
    Series,
    clip_to_series_area,
    convert_to_reflectance,
    filter_by_area,
    open_catalogue_acquisitions,
    open_file_acquisitions,
    sort_acquisitions,
)
from .registration import register_acquisitions

# Its value is the file's name, so a renamed copy is not mistaken for an output that monitoring may replace.
MONITORING_TAG = "TERRASIFT_MONITORING"

_Groups = dict[SceneDate, list[Acquisition]]


def open_periods(
    series: Series, method: str, needs_reflectance: bool, directory: Path, run: Run
) -> tuple[list[SceneDate], list[Scene]]:
    """Return the dates and the cloud-masked scenes of at least two periods, in input order.

    If no compositing or resampling is needed, each scene remains on its own grid.

    Parameters
    ----------
    method : {"median", "greenest"}
        The compositing method for periods with several scenes.
    needs_reflectance : bool
        Whether single scenes are converted to reflectance. Composites always are.
    directory : Path
        Where composites are written.
    """
    opening_run, compositing_run = run.part(0, 0.1), run.part(0.1, 1)
    local = open_file_acquisitions(series, opening_run, series.date_range.is_limited)
    acquisitions = _ensure_dates(local, run) + open_catalogue_acquisitions(series, opening_run)
    groups = _group_by_period(acquisitions, series, run)
    _check_period_count(len(groups))
    if len(groups) < len(acquisitions) or series.scenes is not None or series.crs or series.resolution:
        return _write_composites(
            groups, series=series, method=method, directory=directory, run=compositing_run
        )
    scenes = [acquisition.scene for acquisition in acquisitions]
    check_overlap(scenes)
    open_pixel_areas(scenes[0].grid, scenes[0].pixel_areas.pixel_size, run)  # warns if areas are unknown
    prepare = convert_to_reflectance if needs_reflectance else mask_clouds
    return list(groups), [prepare(scene, series, run.without_progress) for scene in scenes]


def warn_if_seasons_differ(dates: Sequence[SceneDate], run: Run) -> None:
    """Warn if any two dates are in different seasons."""
    if any(first.is_different_season(second) for first in dates for second in dates):
        run.feedback.warn(
            tr(
                "The dates ({dates}) are from different seasons, so some of the change is seasonal.",
                dates=", ".join(date.label for date in dates),
            )
        )


def _check_period_count(period_count: int) -> None:
    if period_count < 2:
        raise TerraSiftError(
            tr("Monitoring needs two dates or more, but has {count}; add scenes.", count=period_count)
        )
    check_limit(period_count, MAX_DATES, tr("dates"), tr("leave some out"))


def _ensure_dates(acquisitions: Sequence[Acquisition], run: Run) -> list[Acquisition]:
    """Infer missing dates from the file names, or else number the acquisitions from 1."""
    if all(acquisition.date for acquisition in acquisitions):
        return list(acquisitions)
    dates = infer_dates([acquisition.scene for acquisition in acquisitions])
    if not dates:
        run.feedback.warn(
            tr("Not every scene has a date, so the input order is used. Give DATES to obtain annual rates.")
        )
        dates = [SceneDate(str(number)) for number in range(1, len(acquisitions) + 1)]
    return [replace(acquisition, date=date) for acquisition, date in zip(acquisitions, dates)]


def _group_by_period(acquisitions: Sequence[Acquisition], series: Series, run: Run) -> _Groups:
    """Group by year for SCENES or MONTHS, or if a year has several dates and DATES is empty; else by date."""
    date_range = series.date_range
    by_date: _Groups = defaultdict(list)
    by_year: _Groups = defaultdict(list)
    for acquisition in acquisitions:
        date = acquisition.date or SceneDate("")
        by_date[date].append(acquisition)
        if date.day:
            by_year[SceneDate.parse(date_range.season.get_year(date))].append(acquisition)
    if date_range.season.crosses_new_year:
        _drop_truncated_seasons(by_year, run)
    is_seasonal = series.scenes is not None or bool(series.months)
    has_repeated_years = 1 < len(by_year) < len(by_date) and not series.dates
    return by_year if is_seasonal or has_repeated_years else by_date


def _drop_truncated_seasons(by_year: _Groups, run: Run) -> None:
    """Remove the seasons that either end of the series cuts at New Year, provided that two others remain."""
    years = [int(item.date.label[:4]) for group in by_year.values() for item in group if item.date]
    truncated = [year for year in by_year if not min(years) <= int(year.label) < max(years)]
    if len(by_year) - len(truncated) < 2:
        return
    for year in truncated:
        del by_year[year]
        run.feedback.note(
            tr("These years are left out, as their season is incomplete: {years}.", years=year.label)
        )


def _write_composites(
    groups: _Groups, series: Series, method: str, directory: Path, run: Run
) -> tuple[list[SceneDate], list[Scene]]:
    """Write and open a composite for each period that has cloud-free pixels."""
    subtask_run = run.without_progress
    groups = {date: _convert_group(group, series, subtask_run) for date, group in groups.items()}
    all_scenes = [acquisition.scene for group in groups.values() for acquisition in group]
    check_same_level(all_scenes)
    region = open_region([scene.reader for scene in all_scenes], series, run)
    warn_if_seasons_differ(_list_median_dates(groups), run)
    dates, scenes = [], []
    for (date, group), period_run in zip(groups.items(), run.split(len(groups))):
        acquisitions = register_acquisitions(group, region, subtask_run)
        path = run.stage_raster(directory / f"composite_{date.label}.tif")
        try:
            result = write_composite(
                acquisitions,
                region=region,
                method=method,
                path=path,
                extra_layers={},
                run=period_run,
                tags={MONITORING_TAG: path.name},
            )
        except NoValidObservationError:
            path.unlink(missing_ok=True)
            run.feedback.warn(
                tr(
                    "{date} is left out, as none of its scenes has cloud-free pixels in the area of interest.",
                    date=date.label,
                )
            )
            continue
        run.feedback.note(
            tr(
                "{date} is a composite that covers {percent} of the area of interest, from: {names}.",
                date=date.label,
                percent=format_percent(result.covered_percent),
                names=", ".join(acquisition.scene.name for acquisition in acquisitions),
            )
        )
        dates.append(date)
        scenes.append(open_scene(result, subtask_run))
    _check_period_count(len(dates))
    return dates, scenes


def _convert_group(group: Sequence[Acquisition], series: Series, run: Run) -> list[Acquisition]:
    """Return the acquisitions that intersect AREA as reflectance, in chronological order."""
    return sort_acquisitions(
        [
            replace(acquisition, scene=convert_to_reflectance(acquisition.scene, series, run, len(group)))
            for acquisition in filter_by_area(group, series)
        ]
    )


def _list_median_dates(groups: _Groups) -> list[SceneDate]:
    """List the median date of each annual composite, whose own label does not show its season."""
    medians = [
        group[(len(group) - 1) // 2].date
        for period, group in groups.items()
        if group and len(period.label) == len("YYYY")
    ]
    return [date for date in medians if date]


def mask_clouds(scene: Scene, series: Series, run: Run) -> Scene:
    """Mask clouds without rescaling the scene. Detection is skipped if its reflectance cannot be derived."""
    reflectance = None
    if not scene.metadata.has_cloud_mask:
        with suppress(TerraSiftError):
            feedback = replace(run.feedback, info=SILENT.info, warn=SILENT.warn, on_note=SILENT.on_note)
            reflectance = ReflectanceScene.from_scene_unmasked(
                scene,
                role_bands=series.bands or {},
                scale=series.scale,
                offset=series.offset,
                run=replace(run, feedback=feedback),
            )
    clipped = reflectance and clip_to_series_area(reflectance.scene, series)
    return apply_cloud_mask(scene, detect_cloud_mask(clipped, run)) if clipped else scene
