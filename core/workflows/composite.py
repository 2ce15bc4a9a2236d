"""A cloud-free composite of a region, from any number of scenes."""

from __future__ import annotations

from dataclasses import replace

from ..base.number_format import format_percent
from ..i18n import tr
from ..pipeline.reporting import write_report
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..raster.source import PathLike
from ..raster.styles import CONFIDENCE_RAMP, write_ramp_style
from ..raster.writer import OutputLayer
from ..specifications.timeseries import COMPOSITE, COMPOSITE_METHOD
from ..timeseries.compositing import (
    COUNT_CLASS_LAYER,
    COUNT_LAYER,
    CompositeResult,
    build_observation_count_legend,
    write_composite,
)
from ..timeseries.grids import measure_area_exceeding_grid, open_region
from ..timeseries.inputs import Series, SeriesLike, open_acquisitions
from ..timeseries.registration import register_acquisitions

_COUNT_BAND_NAME = "clear looks"  # stored in the file, so scripts may depend on it
_MAX_COUNT_IN_RAMP = 20


@workflow(COMPOSITE)
def composite(
    series: SeriesLike,
    output: PathLike | None = None,
    *,
    method: str = COMPOSITE_METHOD.default,
    count: PathLike | None = None,
    report: PathLike | None = None,
    run: Run = LOCAL,
) -> CompositeResult:
    """Make a cloud-free reflectance composite from many scenes, on any grids.

    Parameters
    ----------
    series : Series, sequence of imagery, or the result of `find_scenes`
        The scenes. A `Series` also takes products, a date range, an area of interest and the output grid.
    output : path, optional
        The GeoTIFF to write; by default, a temporary file.
    method : {"median", "greenest"}
        Each band's median over the cloud-free observations, or the maximum-NDVI composite.
    count : path, optional
        Where to write each pixel's number of cloud-free observations.
    report : path, optional
        The HTML report to write.
    run : Run, optional
        Threads, a cluster, and callbacks for messages, progress and cancellation.

    Returns
    -------
    CompositeResult
        `path`, `valid_km2`, `covered_percent` and the table `scenes`, with `read()` and `plot()`.

    Examples
    --------
    >>> summer = terrasift.Series(products="downloads", months="6-9", area="province.gpkg")
    >>> terrasift.composite(summer, "summer.tif", method="greenest").covered_percent
    """
    series, path = Series.from_input(series), run.stage_raster(output)
    report_path = run.staging.stage(report) if report else None
    extra_layers = {COUNT_LAYER: OutputLayer(run.stage_raster(count), (_COUNT_BAND_NAME,))} if count else {}
    if report_path:
        extra_layers[COUNT_CLASS_LAYER] = OutputLayer(
            run.staging.make_scratch_path("count_classes.tif"),
            legend=build_observation_count_legend(),
            is_scratch=True,
        )
    opening_run, registration_run, mapping_run = run.steps(Step.OPEN, Step.SAMPLE, Step.LONG_MAPPING)

    acquisitions = open_acquisitions(series, opening_run)
    region = open_region([acquisition.scene.reader for acquisition in acquisitions], series, run)
    result = write_composite(
        register_acquisitions(acquisitions, region, registration_run),
        region=region,
        method=method,
        path=path,
        extra_layers=extra_layers,
        run=mapping_run,
        requested_km2=measure_area_exceeding_grid(region, series),
    )
    if count:
        ramp = replace(CONFIDENCE_RAMP, maximum=min(len(acquisitions), _MAX_COUNT_IN_RAMP))
        write_ramp_style(extra_layers[COUNT_LAYER].path, ramp)

    run.feedback.info(
        tr(
            "The composite covers {percent} of the area of interest.",
            percent=format_percent(result.covered_percent),
        )
    )
    if report_path:
        sections = result.build_report_sections(extra_layers[COUNT_CLASS_LAYER], run)
        write_report(report_path, tr("Cloud-free composite"), sections, run)
    return result
