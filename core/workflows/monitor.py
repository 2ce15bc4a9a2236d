"""Multi-date desertification monitoring: from scenes to class maps, change maps, tables and a report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..base.errors import TerraSiftError
from ..desertification.change.classification import StackTrainer
from ..desertification.change.date_models import build_grade_models
from ..desertification.change.grades import build_grade_legend, parse_cover_cuts
from ..desertification.change.history import MonitoringResult
from ..desertification.change.history_report import build_monitoring_sections
from ..desertification.change.monitoring import write_monitoring_maps
from ..desertification.change.shared_clusters import fit_shared_clusters
from ..desertification.method.ga_pso_bp import NetworkTrainer
from ..i18n import tr
from ..imagery.time_stack import TimeStack
from ..pipeline.mapping import log_areas
from ..pipeline.opening import ImageryLike, clip_scene
from ..pipeline.reporting import write_report
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.staging import make_temporary_path
from ..pipeline.steps import Step
from ..pipeline.time_stacks import check_same_level, select_clear_dates
from ..pipeline.training_sites import TrainingSites
from ..raster.grid import CrsInput
from ..raster.source import PathLike
from ..raster.zones import Zones
from ..specifications.common import MIN_PATCH, SEED
from ..specifications.desertification import CLASSIFIER, MONITOR_DESERTIFICATION, TEMPORAL
from ..specifications.timeseries import COMPOSITE_METHOD
from ..timeseries.inputs import Series
from ..timeseries.periods import open_periods, warn_if_seasons_differ
from ..timeseries.registration import MIN_CHANGE_DETECTION_SHIFT, register_scenes
from ..timeseries.seasons import DateLike
from ..vector.features import VectorLike


@workflow(MONITOR_DESERTIFICATION)
def monitor_desertification(
    inputs: Sequence[ImageryLike] = (),
    output_folder: PathLike | None = None,
    *,
    products: PathLike | None = None,
    scenes: VectorLike | None = None,
    dates: Sequence[DateLike] = (),
    start: DateLike | None = None,
    end: DateLike | None = None,
    months: Sequence[int | str] = (),
    method: str = COMPOSITE_METHOD.default,
    crs: CrsInput = None,
    resolution: float | None = None,
    training: VectorLike | None = None,
    class_fields: Sequence[str] = (),
    desert_classes: Sequence[object] = (),
    clusters: int | None = None,
    temporal: str = TEMPORAL.default,
    classifier: str = CLASSIFIER.default,
    cuts: Sequence[float | str] = (),
    bands: Mapping[str, int | str] | None = None,
    scale: float | None = None,
    offset: float | None = None,
    area: VectorLike | None = None,
    exclude: VectorLike | None = None,
    zones: VectorLike | None = None,
    zone_field: str | None = None,
    min_patch: float = MIN_PATCH.default,
    change_map: PathLike | None = None,
    report: PathLike | None = None,
    seed: int = SEED.default,
    run: Run = LOCAL,
) -> MonitoringResult:
    """Map each of several dates, and detect the change between them.

    Dates are classified from `training` samples, or divided into `clusters`, or else graded by vegetation cover.

    Parameters
    ----------
    inputs : sequence of imagery
        Scenes on any grids. Those of one date, or of one year among several, are composited.
    output_folder : path, optional
        The directory for the maps; by default, a temporary one.
    products : path, optional
        A directory of Landsat or Sentinel-2 products, instead of `inputs`.
    scenes : vectors, optional
        Footprints from `find_scenes`, instead of `inputs`.
    dates : sequence
        Years or ISO dates, in the order of `inputs`. By default, those of the files. Scenes with the same date
        are composited.
    start, end : year or ISO date, optional
        The date range. Both ends are included.
    months : sequence
        The season, as in "6-9". The scenes of each year's season are composited.
    method : {"median", "greenest"}
        A median composite, or a maximum-NDVI composite.
    crs : optional
        The CRS of the maps.
    resolution : float, optional
        The pixel size of the maps, in metres.
    training : vectors, optional
        Labelled points, lines or polygons: a path, a GeoDataFrame or GeoJSON.
    class_fields : sequence of str
        One field of `training` for stable sites, or one for each date in the order of `inputs`.
    desert_classes : sequence
        The names or values of the desert classes, in order of increasing severity.
    clusters : int, optional
        The number of fuzzy clusters to fit to all dates together, instead of using `training`.
    temporal : {"joint", "independent"}
        With "joint", one model maps all dates, and a pixel changes class only if its spectrum changed. With
        "independent", each date is classified on its own. Grades are always independent.
    classifier : {"GA-PSO-BP", "PSO-BP", "GA-BP", "BP"}
        The optimiser of the network's initial weights.
    cuts : sequence of float
        Four vegetation cover thresholds between the grades, in %. By default 10, 30, 50 and 70.
    bands : dict, optional
        The band number or name of "blue", "green", "red", "nir", "swir1" or "swir2", where the band names do
        not identify it.
    scale, offset : float, optional
        Reflectance is value × scale + offset.
    area, exclude : vectors, optional
        The area of interest, and polygons to exclude from it.
    zones : vectors, optional
        Polygons to report the areas by.
    zone_field : str, optional
        The field that contains the zone names.
    min_patch : float
        The minimum mapping unit, in m². Smaller patches are merged into their surroundings.
    change_map : path, optional
        Where to write the change map from the first date to the last; by default, in `output_folder`.
    report : path, optional
        The HTML report to write; by default, report.html in `output_folder`.
    seed : int
        The random seed. The same seed gives the same result.
    run : Run, optional
        Threads, a distributed scheduler, and callbacks for messages, progress and cancellation.

    Returns
    -------
    MonitoringResult
        The tables `areas`, `transitions` and `changes`; the `class_maps`; and the `overall` change from the
        first date to the last. With `training`, `net_interval` is the 95 % interval of its net change.

    Examples
    --------
    >>> result = terrasift.monitor_desertification(["2015.tif", "2025.tif"], "maps", desert_classes=[4, 5])
    >>> result.changes
    """
    if clusters and training is not None:
        raise TerraSiftError(
            tr("CLUSTERS={count} cannot be combined with TRAINING; set only one of them.", count=clusters)
        )
    is_graded, is_joint = training is None and not clusters, temporal == "joint"
    thresholds = parse_cover_cuts(cuts) if is_graded else ()
    output_directory = Path(output_folder or make_temporary_path("monitoring"))
    report_path = run.staging.stage(report or output_directory / "report.html")
    change_path = run.stage_raster(change_map) if change_map else None
    opening_run, screening_run, fitting_run, mapping_run = run.steps(
        Step.OPEN if scenes is None and not months else Step.LONG_MAPPING,
        Step.SAMPLE,
        Step.FIT if is_graded else Step.TRAIN,
        Step.MAP,
    )
    series = Series(
        inputs=inputs,
        products=products,
        scenes=scenes,
        dates=dates,
        start=start,
        end=end,
        months=months,
        area=area,
        exclude=exclude,
        crs=crs,
        resolution=resolution,
        scale=scale,
        offset=offset,
        bands=bands,
    )
    scene_dates, date_scenes = open_periods(
        series, method, needs_reflectance=is_graded, directory=output_directory, run=opening_run
    )
    if training is not None and len(class_fields) not in (1, len(date_scenes)):
        raise TerraSiftError(
            tr(
                "CLASS_FIELDS has {field_count} fields; expected one, or one for each of the {count} dates.",
                field_count=len(class_fields),
                count=len(date_scenes),
            )
        )
    stack = TimeStack.from_scenes(scene_dates, date_scenes)
    stack = stack.clip_to_region(clip_scene(stack.scenes[0], series.area, series.exclude))
    stack = _register_to_first_date(select_clear_dates(stack, screening_run), run.without_progress)
    grid = stack.scenes[0].grid
    reporting_zones = Zones.from_vectors(zones, zone_field, grid)
    warn_if_seasons_differ(stack.dates, run)

    if clusters:
        models = fit_shared_clusters(
            stack,
            cluster_count=clusters,
            desert_classes=desert_classes,
            is_joint=is_joint,
            seed=seed,
            run=fitting_run,
        )
    elif training is None:
        check_same_level(stack.scenes)
        legend = build_grade_legend(desert_classes, run.feedback)
        models = build_grade_models(stack, thresholds, legend, seed=seed, run=fitting_run)
    else:
        sites = TrainingSites.from_fields(
            training, class_fields, desert_classes, grid=grid, feedback=run.feedback
        )
        trainer = StackTrainer(stack, sites, NetworkTrainer(classifier), seed)
        models = trainer.train_jointly(fitting_run) if is_joint else trainer.train_independently(fitting_run)

    result = write_monitoring_maps(
        stack,
        models,
        is_graded=is_graded,
        zones=reporting_zones,
        min_patch=min_patch,
        output_directory=output_directory,
        change_path=change_path,
        report_path=run.staging.get_destination(report_path),
        seed=seed,
        run=mapping_run,
    )
    log_areas(result.overall.total.areas, run.feedback)
    first, last = stack.dates[0].label, stack.dates[-1].label
    if models.legend.desert:
        title = tr("Desertification from {first} to {last}", first=first, last=last)
    else:
        title = tr("Change from {first} to {last}", first=first, last=last)
    write_report(report_path, title, [*build_monitoring_sections(result), *models.sections], run)
    return result


def _register_to_first_date(stack: TimeStack, run: Run) -> TimeStack:
    """Co-register the dates, and cache the first one, which the prediction of every date reads."""
    scenes = register_scenes(stack.scenes, stack.scenes[0], MIN_CHANGE_DETECTION_SHIFT, run)
    stack = replace(stack, scenes=tuple(scenes))
    # With a scheduler, the cached pixels would be serialised into every task.
    return stack if run.scheduler else stack.cache_first_scene(run.map)
