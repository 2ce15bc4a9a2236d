"""The confusion matrix and the error-adjusted areas of a class map."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..accuracy.adjusted_areas import (
    group_units_by_zone,
    tabulate_adjusted_areas,
    tabulate_adjusted_areas_by_zone,
)
from ..accuracy.confusion_tables import tabulate_confusion_matrix
from ..accuracy.reference_counts import to_sample_units
from ..accuracy.reference_features import clear_unsure_labels, count_against_features
from ..accuracy.reference_raster import count_against_raster
from ..accuracy.report import Assessment, build_assessment_sections
from ..accuracy.strata import Strata, measure_stratum_areas, read_point_strata
from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..i18n import tr
from ..imagery.class_map_pair import ClassMapPair
from ..metrics.accuracy import (
    SampleUnits,
    StratifiedEstimate,
    compute_kappa,
    compute_overall_accuracy,
    to_optional_float,
)
from ..pipeline.labelled_samples import make_no_samples_error
from ..pipeline.opening import open_class_map, open_pixel_areas
from ..pipeline.rasters import RasterLike
from ..pipeline.reporting import write_report
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..pipeline.zonal_areas import measure_areas
from ..raster.source import PathLike
from ..raster.zones import Zones
from ..specifications.accuracy import ASSESS_ACCURACY
from ..vector.features import Features, VectorLike


@workflow(ASSESS_ACCURACY)
def assess_accuracy(
    class_map: RasterLike,
    *,
    reference: VectorLike | None = None,
    class_field: str | None = None,
    reference_raster: RasterLike | None = None,
    unlabelled: int | None = None,
    strata: RasterLike | None = None,
    zones: VectorLike | None = None,
    zone_field: str | None = None,
    pixel_size: float | None = None,
    report: PathLike | None = None,
    nodata: int | None = None,
    run: Run = LOCAL,
) -> Assessment:
    """Compare a map with reference data, and estimate its accuracy and its error-adjusted class areas.

    Parameters
    ----------
    class_map : raster
        A raster of class codes, or the result of another workflow.
    reference : vectors, optional
        Labelled points, lines or polygons.
    class_field : str, optional
        The field of `reference` that contains each feature's class.
    reference_raster : raster, optional
        A map of the true classes, as an alternative to `reference`.
    unlabelled : int, optional
        The value of unlabelled pixels in `reference_raster`.
    strata : raster, optional
        The map that stratified the sample, if it is not `class_map`. Points from `sample_points` record their strata.
    zones : vectors, optional
        Polygons. The adjusted areas and confidence intervals of each are estimated from the samples in it.
    zone_field : str, optional
        The field that contains the zone names.
    pixel_size : float, optional
        The pixel size in metres, for a map with no CRS.
    report : path, optional
        The HTML report to write.
    nodata : int, optional
        The nodata value, if the map does not declare it.
    run : Run, optional
        Threads, a cluster, and callbacks for messages, progress and cancellation.

    Returns
    -------
    Assessment
        `matrix`, `areas` with 95 % confidence intervals, `overall_accuracy`, `weighted_accuracy` and `kappa`. With
        zones, `whole` has the areas of the entire map.

    Examples
    --------
    >>> terrasift.assess_accuracy("map.tif", reference="points.gpkg", class_field="reference").areas
    """
    if (reference is None) == (reference_raster is None) or (reference is not None and not class_field):
        raise TerraSiftError(tr("Set either REFERENCE with its CLASS_FIELD, or REFERENCE_RASTER."))
    if zones is not None and reference is None:
        raise TerraSiftError(tr("ZONES requires REFERENCE samples; it cannot be used with REFERENCE_RASTER."))
    staged_report = run.staging.stage(report) if report else None
    classes = open_class_map(class_map, run, nodata)
    zoning = Zones.from_vectors(zones, zone_field, classes.grid)
    strata_map = None if strata is None else open_class_map(strata, run, nodata).align_to_grid(classes.grid)
    measuring, stratifying, comparing = run.steps(
        Step.MEASURE, Step.MEASURE if strata_map else None, Step.COMPARE
    )
    areas = measure_areas(classes, open_pixel_areas(classes.grid, pixel_size, run), None, measuring).whole

    features, field = None, str(class_field)
    if reference is not None:
        features = clear_unsure_labels(Features.from_input(reference), field, areas.legend, run)
        legend, counts, centres = count_against_features(
            classes, strata_map, areas.legend, features=features, field=field, run=comparing
        )
    elif reference_raster is not None:
        reference_map = open_class_map(reference_raster, run, unlabelled)
        legend, counts = count_against_raster(
            ClassMapPair.from_maps(classes, reference_map), strata_map, areas.legend, comparing
        )
    if not len(counts):
        raise make_no_samples_error(classes.name)

    design = None
    if strata_map:
        design = Strata.from_areas(
            measure_stratum_areas(strata_map, classes, areas.pixel_areas, stratifying), counts
        )
    elif features:
        design = read_point_strata(features, field, areas, counts)
    if design:
        run.feedback.note(
            tr(
                "The samples are weighted by the strata of another map, in which they were drawn (Stehman 2014)."
            )
        )
    else:
        design = Strata.from_areas(areas, counts)

    samples = to_sample_units(counts, legend, design.row_indices)
    matrix = samples.compute_confusion_matrix(len(legend.classes)).astype(np.int64)
    estimate = StratifiedEstimate.from_samples(samples, design.area_fractions, len(legend.classes))
    _warn_about_design(samples, design, estimate, run.feedback)
    is_correct = samples.predicted == samples.reference
    interval = samples.estimate_ratio_interval(design.area_fractions, is_correct, np.ones_like(is_correct))

    area_table = map_table = tabulate_adjusted_areas(replace(areas, legend=legend), estimate, matrix)
    if zoning:
        areas_by_zone = measure_areas(classes, areas.pixel_areas, zoning, run.without_progress).by_zone
        area_table = tabulate_adjusted_areas_by_zone(
            {name: replace(zone_areas, legend=legend) for name, zone_areas in areas_by_zone.items()},
            group_units_by_zone(zoning, centres),
            samples=samples,
            stratum_fractions=design.area_fractions,
            feedback=run.feedback,
        )
    result = Assessment(
        matrix=tabulate_confusion_matrix(matrix, legend),
        areas=area_table,
        overall_accuracy=compute_overall_accuracy(matrix),
        weighted_accuracy=compute_overall_accuracy(estimate.matrix),
        kappa=compute_kappa(matrix),
        accuracy_ci95=to_optional_float(interval),
        whole=map_table,
    )
    if staged_report:
        title = tr("Accuracy of {name}", name=classes.name)
        write_report(staged_report, title, build_assessment_sections(result, legend, matrix), run)
    return result


def _warn_about_design(
    samples: SampleUnits, strata: Strata, estimate: StratifiedEstimate, feedback: Feedback
) -> None:
    """Warn about sample units that are larger than a pixel, and about strata with fewer than two units."""
    if (samples.pixel_count > samples.unit_count).any():
        feedback.warn(
            tr(
                "The confidence intervals count each polygon or patch as one sample, and are valid only if those "
                "were sampled at random."
            )
        )
    undersampled_names = [
        name
        for name, fraction, unit_count in zip(strata.names, strata.area_fractions, estimate.unit_counts)
        if fraction and unit_count < 2
    ]
    if undersampled_names:
        feedback.warn(
            tr(
                "Adjusted areas and their intervals need two samples in each mapped class; add some in: {names}.",
                names=", ".join(undersampled_names),
            )
        )
