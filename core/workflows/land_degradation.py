"""SDG indicator 15.3.1: the proportion of land that is degraded, by the UNCCD's rules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import TerraSiftError
from ..base.summary import SummaryMixin
from ..base.table import Table
from ..i18n import tr
from ..pipeline.mapping import log_areas
from ..pipeline.opening import open_class_map
from ..pipeline.rasters import RasterLike
from ..pipeline.reporting import build_limitations_section, write_report
from ..pipeline.results import MapResult
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..raster.source import PathLike
from ..raster.writer import OutputLayer
from ..raster.zones import Zones
from ..specifications.timeseries import COVER_LEGEND, LAND_DEGRADATION, PRODUCTIVITY_METHOD
from ..timeseries.degradation import (
    PRODUCTIVITY_LAYER,
    STATUS_LAYER,
    CodeReader,
    DegradationIndicator,
    DegradationMapper,
    build_productivity_legend,
    build_status_legend,
)
from ..timeseries.degradation_inputs import open_baseline, open_productivity_map
from ..timeseries.degradation_report import (
    build_degradation_sections,
    describe_cover_rules,
    describe_series_productivity,
    describe_unassessed_land,
)
from ..timeseries.degradation_tables import DegradationTables
from ..timeseries.inputs import Series, SeriesLike
from ..timeseries.land_cover import LandCoverMap
from ..timeseries.method import sdg_rules as rules
from ..timeseries.method.annual_statistics import MEAN
from ..timeseries.productivity import LandUnits, ProductivityAnalysis, infer_index_unit
from ..timeseries.transition_tables import read_transitions
from ..timeseries.vegetation import VegetationSeries
from ..vector.features import VectorLike

_, _TRENDS_EARTH, _PRECOMPUTED = PRODUCTIVITY_METHOD.values


@dataclass(frozen=True, repr=False)
class LandDegradation(SummaryMixin):
    """The result of `land_degradation`. The tables are by zone, if there are zones.

    Attributes
    ----------
    map : MapResult
        The status: 1 degraded, 2 stable, 3 improved, 4 not assessed, 5 not assessed with a degraded sub-indicator.
    areas : Table
        The area of each status.
    indicators : Table
        The area of each status of each sub-indicator.
    transitions : Table
        The area of each land-cover transition, by productivity class.
    """

    summary_fields = ("degraded_km2", "degraded_percent", "indicators")

    map: MapResult
    areas: Table
    indicators: Table
    transitions: Table

    @property
    def degraded_km2(self) -> float | None:
        """The degraded area; None if the pixel size is unknown."""
        return self.map.areas.sum_km2([rules.DEGRADED])

    @property
    def degraded_percent(self) -> float:
        """The indicator: the degraded percentage of all land, including land that was not assessed."""
        return self.map.areas.table.column("percent")[0]


@workflow(LAND_DEGRADATION)
def land_degradation(
    series: SeriesLike,
    output: PathLike | None = None,
    *,
    cover_before: RasterLike | None = None,
    cover_after: RasterLike | None = None,
    legend: str = COVER_LEGEND.default,
    transition_table: PathLike | None = None,
    climate: str | None = None,
    rainfall: Sequence[RasterLike] = (),
    baseline: RasterLike | None = None,
    method: str = PRODUCTIVITY_METHOD.default,
    land_units: RasterLike | None = None,
    zones: VectorLike | None = None,
    zone_field: str | None = None,
    productivity: PathLike | None = None,
    report: PathLike | None = None,
    run: Run = LOCAL,
) -> LandDegradation:
    """Map SDG indicator 15.3.1 from productivity, land cover and soil carbon, by the one-out, all-out rule.

    Parameters
    ----------
    series : Series, or one or more rasters
        NDVI, GPP, NPP or reflectance, as for `vegetation_trend`. Productivity is computed from its last 16 years.
    output : path, optional
        The map: 1 degraded, 2 stable, 3 improved, 4 and 5 not assessed. By default, a temporary file.
    cover_before, cover_after : rasters
        Land cover at the start and at the end of the period.
    legend : {"UNCCD", "ESA CCI", "WorldCover", "MODIS IGBP"}
        The legend of the two maps. With "UNCCD", they have the codes 1 to 7, or class names such as "forest".
    transition_table : path, optional
        A CSV file or a spreadsheet that defines which land-cover transitions are degradation.
    climate : str, optional
        "temperate dry", "temperate moist", "tropical dry", "tropical moist" or "tropical montane". Without it,
        soil carbon is not assessed.
    rainfall : sequence of rasters
        Daily, monthly or annual rainfall, whose effect is removed from the productivity trend and state.
    baseline : raster, optional
        The map of an earlier period, from TerraSift or Trends.Earth. Land that has been stable since then retains
        its baseline status.
    method : {"UNCCD", "Trends.Earth", "precomputed"}
        The tests of the productivity trend and state: the z-scores of the UNCCD's guidance, or Trends.Earth's.
        With "precomputed", `series` is one map of the five productivity classes.
    land_units : raster, optional
        Soil types or ecological zones. Performance is compared within each class of it and of `cover_before`.
    zones : vectors, optional
        Polygons by which to break down the tables.
    zone_field : str, optional
        The field that names the zones.
    productivity : path, optional
        Where to write the five productivity classes.
    report : path, optional
        The HTML report to write.
    run : Run, optional
        Threads, a cluster, and callbacks for messages, progress and cancellation.

    Returns
    -------
    LandDegradation
        `map`, `degraded_km2`, `degraded_percent`, and the tables `areas`, `indicators` and `transitions`.

    Examples
    --------
    >>> files = terrasift.sample_data("samples")
    >>> terrasift.land_degradation(files["ndvi"], cover_before=files["cover_before"], cover_after=files["cover_after"])
    """
    assert cover_before is not None and cover_after is not None  # nosec B101  # required by the specification
    status_path = run.stage_raster(output)
    layers = {STATUS_LAYER: OutputLayer(status_path, legend=build_status_legend())}
    report_path = run.staging.stage(report) if report else None
    if productivity or report_path:
        path = (
            run.stage_raster(productivity)
            if productivity
            else run.staging.make_scratch_path("productivity.tif")
        )
        layers[PRODUCTIVITY_LAYER] = OutputLayer(path, legend=build_productivity_legend())
    if transition_table:
        cover_transitions = read_transitions(Path(transition_table))
    else:
        cover_transitions = rules.build_default_transitions()
    opening_run, mapping_run = run.steps(Step.FIT, Step.LONG_MAPPING)

    series, vegetation, curves = Series.from_input(series), None, None
    productivity_classes: CodeReader
    if method == _PRECOMPUTED:
        if rainfall or land_units is not None:
            raise TerraSiftError(
                tr("RAINFALL and LAND_UNITS do not apply to a precomputed productivity map.")
            )
        productivity_classes, region = open_productivity_map(series, opening_run)
        limitations = [tr("Productivity is taken from a precomputed map.")]
    else:
        vegetation = VegetationSeries.open(
            series, MEAN, rainfall, opening_run, max_year_count=rules.PERIOD_YEARS
        )
        region = vegetation.region
    before = LandCoverMap.open(cover_before, legend, region.grid, run, is_final=False)
    after = LandCoverMap.open(cover_after, legend, region.grid, run, is_final=True)
    period_years = _measure_period(before, after, vegetation, run)
    carbon_transitions = (
        rules.build_carbon_transitions(rules.CROP_FACTORS[climate], period_years) if climate else None
    )
    indicator = DegradationIndicator(cover_transitions, carbon_transitions)
    baseline_statuses = None if baseline is None else open_baseline(baseline, region, run)
    zoning = Zones.from_vectors(zones, zone_field, region.grid)
    if vegetation:
        tests = rules.ProductivityTests(infer_index_unit(vegetation, run), method == _TRENDS_EARTH)
        unit_maps = [] if land_units is None else [open_class_map(land_units, run).align_to_grid(region.grid)]
        analysis = ProductivityAnalysis(vegetation, tests, LandUnits((before.map, *unit_maps)), zoning)
        productivity_classes, curves = analysis.write_metrics(mapping_run.part(0, 0.8))
        limitations = describe_series_productivity(analysis)
    mapper = DegradationMapper(
        region=region,
        before=before,
        after=after,
        productivity=productivity_classes,
        baseline=baseline_statuses,
        indicator=indicator,
        zones=zoning,
    )
    totals = mapper.write(layers, mapping_run.part(0.8, 1))

    tables = DegradationTables(totals, zoning.names if zoning else [], indicator, region.pixel_areas)
    map_result = MapResult(
        run.staging.get_destination(status_path), status_path, tables.compute_status_areas()
    )
    if not any(status <= rules.IMPROVED for status in map_result.areas.histogram.pixel_counts):
        raise TerraSiftError(
            tr(
                "No land pixel is valid in the series, COVER_BEFORE and COVER_AFTER; check their CRS and AREA."
            )
        )
    log_areas(map_result.areas, run.feedback)
    limitations += describe_cover_rules(tables, transition_table, period_years)
    for text in (*describe_unassessed_land(map_result.areas), *limitations):
        run.feedback.info(text)
    if report_path:
        sections = build_degradation_sections(
            map_result,
            productivity_path=layers[PRODUCTIVITY_LAYER].path,
            tables=tables,
            curves=curves,
            zones=zoning,
        )
        sections.append(build_limitations_section(*limitations))
        write_report(report_path, tr("Land degradation (SDG 15.3.1)"), sections, run)
    return LandDegradation(
        map=map_result,
        areas=tables.tabulate_by_zone(lambda zone: tables.compute_status_areas(zone).table),
        indicators=tables.tabulate_by_zone(tables.tabulate_indicators),
        transitions=tables.tabulate_by_zone(tables.tabulate_transitions),
    )


def _measure_period(
    before: LandCoverMap, after: LandCoverMap, vegetation: VegetationSeries | None, run: Run
) -> float:
    """Return the years between the two maps; if they are undated, those of the series or of a baseline period."""
    years = before.date.count_years_until(after.date) if before.date and after.date else None
    if years and years < 0:
        raise TerraSiftError(tr("COVER_BEFORE is later than COVER_AFTER; swap them."))
    if vegetation is None:
        return years or rules.PERIOD_YEARS - 1
    first_year, last_year = vegetation.all_years[0], vegetation.all_years[-1]
    if years and after.date and after.date.day and abs(after.date.day.year - last_year) > 1:
        run.feedback.warn(
            tr(
                "COVER_AFTER is from {year}, but the series ends in {last}; END sets the end of the period.",
                year=after.date.day.year,
                last=last_year,
            )
        )
    return years or last_year - first_year
