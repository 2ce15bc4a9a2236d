"""The report of a land degradation assessment."""

from __future__ import annotations

from pathlib import Path

from ..base.number_format import format_area
from ..i18n import tr
from ..pipeline.map_views import MapView
from ..pipeline.reporting import format_class_area
from ..pipeline.results import MapResult
from ..raster.class_histogram import Areas
from ..raster.source import PathLike
from ..raster.zones import Zones
from ..report.page import Section, build_summary_section
from .curves import AnnualCurves
from .degradation import build_productivity_legend
from .degradation_tables import DegradationTables, with_report_headings
from .method import sdg_rules as rules
from .productivity import ProductivityAnalysis
from .vegetation import build_result_sections, describe_rainfall_limitation


def describe_series_productivity(analysis: ProductivityAnalysis) -> list[str]:
    """Return sentences that state how productivity was computed from the series."""
    vegetation = analysis.vegetation
    years, has_rainfall = vegetation.annual_bands.years, bool(vegetation.rainfall)
    texts = [
        tr(
            "Productivity is based on {count} years of {quantity}, {first} to {last}; the UNCCD recommends 16.",
            count=len(years),
            quantity=vegetation.quantity or "NDVI",
            first=years[0],
            last=years[-1],
        ),
        tr(
            "Trend and state use the tests of Trends.Earth, which call more unchanged land degraded than the "
            "z-scores in the UNCCD's guidance."
        )
        if analysis.tests.follows_trends_earth
        else tr(
            "Trend and state are significant at |z| > 1.96. Trends.Earth, which supplies the UNCCD's default data, "
            "uses looser tests and reports more degraded land; METHOD selects them."
        ),
        tr("Performance is compared within each class of COVER_BEFORE and LAND_UNITS.")
        if len(analysis.units.maps) > 1
        else tr(
            "Performance is compared within each class of COVER_BEFORE, without soil types (LAND_UNITS)."
        ),
        describe_rainfall_limitation(has_rainfall),
    ]
    if has_rainfall:
        texts.append(
            tr("It was also removed from the productivity state, unlike in the UNCCD's default method.")
        )
    return texts


def describe_unassessed_land(areas: Areas) -> list[str]:
    """Return sentences on the land that lacks a sub-indicator; none if there is no such land."""
    codes, weights, texts = [rules.NOT_ASSESSED, rules.NOT_ASSESSED_DEGRADED], areas.histogram.weights, []
    if any(weights[code] for code in codes):
        texts.append(
            tr(
                "{area} of the land could not be assessed, as it lacks productivity or land cover. It counts in "
                "the total land area, but not as degraded.",
                area=format_class_area(areas, codes),
            )
        )
    if weights[rules.NOT_ASSESSED_DEGRADED]:
        texts.append(
            tr(
                "On {area}, a sub-indicator is degraded while another has no data. With that land, {total} would "
                "be degraded.",
                area=format_class_area(areas, [rules.NOT_ASSESSED_DEGRADED]),
                total=format_class_area(areas, [rules.DEGRADED, rules.NOT_ASSESSED_DEGRADED]),
            )
        )
    return texts


def describe_cover_rules(
    tables: DegradationTables, transition_table: PathLike | None, period_years: float
) -> list[str]:
    """Return sentences that state how land cover, soil carbon and water were assessed.

    Parameters
    ----------
    transition_table : path or None
        The custom transition table, if one was used.
    period_years : float
        The time between the two land-cover maps.
    """
    texts = []
    if transition_table:
        texts.append(
            tr("Land-cover transitions are assessed with the table {name}.", name=Path(transition_table).name)
        )
    else:
        texts.append(tr("Land-cover transitions are assessed with the UNCCD's default table."))
    if tables.indicator.carbon is None:
        texts.append(tr("Soil carbon was not assessed, as no CLIMATE was given."))
    else:
        texts.append(
            tr(
                "Soil carbon is inferred from land-cover change, which is assumed to occur at the midpoint of "
                "{years:.0f} years. Its stocks in tonnes were not assessed.",
                years=period_years,
            )
        )
    statuses = tables.indicator.statuses
    if water_km2 := tables.sum_km2(lambda combination: any(combination[:3]) and not statuses[combination]):
        texts.append(
            tr(
                "The total land area excludes {water} that was water at the start of the period.",
                water=format_area(water_km2),
            )
        )
    return texts


def build_degradation_sections(
    map_result: MapResult,
    productivity_path: Path,
    tables: DegradationTables,
    curves: AnnualCurves | None,
    zones: Zones | None,
) -> list[Section]:
    """Build the report's sections, except Limitations, from the status map and the staged productivity map."""
    summary = tr(
        "Of the total land area, {degraded} is degraded and {improved} has improved.",
        degraded=format_class_area(map_result.areas, [rules.DEGRADED]),
        improved=format_class_area(map_result.areas, [rules.IMPROVED]),
    )
    statuses = tables.indicator.statuses
    histogram = tables.totals[None].group_by(
        lambda combination: (
            combination.productivity if combination.productivity and statuses[combination] else None
        )
    )
    productivity_view = MapView(
        productivity_path, Areas(build_productivity_legend(), histogram, tables.pixel_areas)
    )
    zonal_tables = [
        with_report_headings(tables.tabulate_by_zone(tabulate))
        for tabulate in (tables.tabulate_indicators, tables.tabulate_cover_areas, tables.tabulate_transitions)
    ]
    return [
        build_summary_section(summary, *describe_unassessed_land(map_result.areas)),
        Section(tr("Sub-indicators"), [with_report_headings(tables.tabulate_indicators())]),
        *build_result_sections(map_result, zones),
        Section(
            tr("Land cover"),
            [
                tables.tabulate_cover_areas(),
                tr("Land-cover change matrix (km²):"),
                tables.tabulate_cover_matrix(),
            ],
        ),
        Section(tr("Productivity"), [productivity_view, with_report_headings(tables.tabulate_transitions())]),
        Section(tr("Annual means"), curves.build_charts() if curves else []),
        Section(tr("Zones"), zonal_tables if zones else []),
    ]
