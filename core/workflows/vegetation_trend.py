"""Mapping where vegetation has declined or improved over the years, optionally corrected for rainfall."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..base.number_format import format_number, format_percent
from ..base.summary import SummaryMixin
from ..base.table import Table
from ..i18n import tr
from ..imagery.class_map import ClassMap
from ..pipeline.mapping import MapTarget, OutputLike, map_scene
from ..pipeline.rasters import RasterLike, open_raster
from ..pipeline.reporting import build_limitations_section, format_class_area, write_report
from ..pipeline.results import MapResult
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..pipeline.zonal_areas import ZonalAreas, measure_areas
from ..raster.source import PathLike
from ..raster.styles import ColourRamp, write_ramp_style
from ..raster.writer import OutputLayer
from ..raster.zones import Zones
from ..report.page import Section, SectionRole, build_summary_section
from ..specifications.timeseries import VEGETATION_TREND, YEARLY
from ..timeseries.curves import AnnualCurves
from ..timeseries.inputs import Series, SeriesLike
from ..timeseries.method.mann_kendall import compute_variance_inflation, find_significance_threshold
from ..timeseries.trend import (
    DECLINING,
    IMPROVING,
    POSSIBLY_DECLINING,
    STATISTICS_BANDS,
    TrendPredictor,
    TrendStatistics,
    build_trend_legend,
    measure_trends,
)
from ..timeseries.vegetation import VegetationSeries, build_result_sections, describe_rainfall_limitation
from ..vector.features import VectorLike


@dataclass(frozen=True, repr=False)
class VegetationTrend(SummaryMixin):
    """The result of `vegetation_trend`.

    Attributes
    ----------
    map : MapResult
        The five trend classes.
    areas : ZonalAreas
        The area of each class, by zone if there are zones.
    curves : Table
        The annual means of the vegetation index and of rainfall.
    years : sequence of int
        The years that were tested.
    """

    summary_fields = ("declining_km2", "improving_km2", "map")

    map: MapResult
    areas: ZonalAreas
    curves: Table
    years: Sequence[int]

    @property
    def declining_km2(self) -> float | None:
        """The area of class 1; None if the pixel size is unknown."""
        return self.map.areas.sum_km2([DECLINING])

    @property
    def improving_km2(self) -> float | None:
        """The area of class 5; None if the pixel size is unknown."""
        return self.map.areas.sum_km2([IMPROVING])


@workflow(VEGETATION_TREND)
def vegetation_trend(
    series: SeriesLike,
    output: OutputLike = None,
    *,
    yearly: str = YEARLY.default,
    rainfall: Sequence[RasterLike] = (),
    zones: VectorLike | None = None,
    zone_field: str | None = None,
    statistics: PathLike | None = None,
    run: Run = LOCAL,
) -> VegetationTrend:
    """Map each pixel's vegetation trend, by Sen's slope and the Mann-Kendall test.

    Parameters
    ----------
    series : Series, or one or more rasters
        At least eight years of a vegetation index or of reflectance, with a band or a file for each date.
    output : path or MapOutput, optional
        The map: 1 declining, 2 possibly declining, 3 no trend, 4 possibly improving, 5 improving.
    yearly : {"mean", "peak"}
        The annual statistic: the mean of the monthly means, or the maximum.
    rainfall : sequence of rasters
        Daily, monthly or annual rainfall, on any grid. The trend is then that of the residuals of a
        regression on rainfall (RESTREND).
    zones : vectors, optional
        Polygons by which to break down the areas and the curves.
    zone_field : str, optional
        The field that names the zones.
    statistics : path, optional
        Where to write the bands `slope` (per year, in the input's units), `p_value` and `years`.
    run : Run, optional
        Threads, a cluster, and callbacks for messages, progress and cancellation.

    Returns
    -------
    VegetationTrend
        `map`, `declining_km2`, `improving_km2`, and the tables `areas.table` and `curves`.

    Examples
    --------
    >>> files = terrasift.sample_data("samples")
    >>> terrasift.vegetation_trend(files["ndvi"], "trend.tif", rainfall=files["rainfall"]).declining_km2
    """
    target = MapTarget.stage(output, run)
    statistics_layer = OutputLayer(run.stage_raster(statistics), STATISTICS_BANDS) if statistics else None
    opening_run, testing_run, mapping_run = run.steps(Step.FIT, Step.LONG_MAPPING, Step.MAP)

    vegetation = VegetationSeries.open(Series.from_input(series), yearly, rainfall, opening_run)
    region, years = vegetation.region, vegetation.annual_bands.years
    zoning = Zones.from_vectors(zones, zone_field, region.grid)
    levels, trend_statistics, curves = measure_trends(vegetation, zoning, statistics_layer, testing_run)
    inflation = compute_variance_inflation(trend_statistics.serial_correlation, len(years))
    predictor = TrendPredictor(find_significance_threshold(trend_statistics.level_counts, inflation))
    map_result = map_scene(levels, predictor, legend=build_trend_legend(), target=target, run=mapping_run)

    areas = ZonalAreas(map_result.areas, {})
    if zoning:
        class_map = ClassMap.from_raster(open_raster(map_result, run), map_result.areas.legend)
        areas = measure_areas(class_map, region.pixel_areas, zoning, run.without_progress)
    if statistics_layer:
        write_ramp_style(statistics_layer.path, _build_slope_ramp(trend_statistics))

    result = VegetationTrend(map_result, areas, curves.table, years)
    limitations = _describe_limitations(trend_statistics, bool(rainfall))
    for text in limitations:
        run.feedback.info(text)
    if target.report:
        title = tr("Vegetation trend from {first} to {last}", first=years[0], last=years[-1])
        write_report(target.report, title, _build_sections(result, curves, zoning, limitations), run)
    return result


def _build_slope_ramp(statistics: TrendStatistics) -> ColourRamp:
    """Build a symmetric ramp that spans the 98th percentile of the absolute slopes."""
    limit = float(np.percentile(np.abs(np.concatenate([*statistics.slopes, [0]])), 98)) or 1.0
    return ColourRamp(-limit, limit, tuple(build_trend_legend().colours))


def _describe_limitations(statistics: TrendStatistics, has_rainfall: bool) -> list[str]:
    texts = [describe_rainfall_limitation(has_rainfall)]
    if has_rainfall:
        texts.append(
            tr(
                "Vegetation is positively correlated with rainfall in {percent} of the pixels; the trend of the "
                "others is not adjusted.",
                percent=format_percent(100 * statistics.rain_adjusted_count / statistics.level_counts.sum()),
            )
        )
    if statistics.serial_correlation:
        texts.append(
            tr(
                "The serial correlation of consecutive years is {correlation}, so the significance threshold "
                "is raised.",
                correlation=format_number(statistics.serial_correlation),
            )
        )
    return texts


def _build_sections(
    result: VegetationTrend, curves: AnnualCurves, zones: Zones | None, limitations: Sequence[str]
) -> list[Section]:
    summary = tr(
        "From {first} to {last}, vegetation declined on {declining} and improved on {improving}. "
        "Another {possibly} shows a decline that could be due to chance.",
        first=result.years[0],
        last=result.years[-1],
        declining=format_class_area(result.map.areas, [DECLINING]),
        improving=format_class_area(result.map.areas, [IMPROVING]),
        possibly=format_class_area(result.map.areas, [POSSIBLY_DECLINING]),
    )
    method = tr(
        "The Mann-Kendall test is applied to each pixel's annual values. A trend with p ≤ 0.05 is possible. It "
        "is classed as declining or improving if it also passes the Benjamini-Hochberg procedure, at a false "
        "discovery rate of 10 % over the entire map."
    )
    return [
        build_summary_section(summary),
        build_limitations_section(*limitations),
        # The thumbnail shows significance levels, not imagery.
        *build_result_sections(replace(result.map, thumbnail=None), zones),
        Section(tr("Annual means"), curves.build_charts()),
        Section(tr("Zones"), [result.areas.table] if zones else []),
        Section(tr("Method"), [method], role=SectionRole.METHOD),
    ]
