"""The report of multi-date monitoring."""

from __future__ import annotations

from ...base.number_format import format_area
from ...base.table import Table
from ...i18n import tr
from ...imagery.dates import SceneDate
from ...pipeline.map_views import MapView
from ...pipeline.reporting import build_limitations_section
from ...report import charts
from ...report.page import Block, Section, build_summary_section
from .history import MonitoringResult
from .intervals import REPLICATE_COUNT


def build_monitoring_sections(result: MonitoringResult) -> list[Section]:
    """Build the report's summary, limitations, maps, charts and tables."""
    transitions, zones = result.overall.total, result.zone_polygons
    date_views = [
        MapView(map_result, map_result.areas, date.label, zones)
        for map_result, date in zip(result.maps, result.dates)
    ]
    period_views = [
        MapView(period.map, period.map.areas, f"{period.before.label} → {period.after.label}", zones)
        for period in result.periods
    ]
    changes = _select_report_columns(result.tabulate_changes([None]))
    return [
        build_summary_section(*_summarise_change(result)),
        build_limitations_section(*_list_limitations(result)),
        Section(tr("Change"), [period_views[-1], transitions.areas.table, changes]),
        Section(tr("Net change by class"), [_tabulate_class_changes(result)]),
        Section(tr("Time series"), _plot_time_series(result)),
        Section(tr("Zones"), [] if result.zones == [None] else [_select_report_columns(result.changes)]),
        Section(tr("First and last dates"), [date_views[0], date_views[-1]]),
        Section(tr("Intermediate dates and periods"), [*date_views[1:-1], *period_views[:-1]], gallery=True),
        Section(tr("Transitions"), [transitions.build_flow_chart(), transitions.observed_transitions]),
        Section(tr("Areas by date"), [_select_report_columns(result.areas)]),
    ]


def _summarise_change(result: MonitoringResult) -> list[str]:
    """State the overall change. If its interval includes 0, state no direction and no rate."""
    transitions, interval = result.overall.total, result.net_interval
    if interval is None:
        intervals = [interval for _, interval in result.compute_class_changes().values()]
        if all(interval and interval.includes_zero for interval in intervals):
            verdict = tr("No change was shown in the area of any class: every 95 % interval includes 0.")
            return [verdict, transitions.describe_change()]
        return [transitions.describe_change(), _describe_rate(result)]
    width_km2 = max(map(abs, interval))
    low, high, net = (format_area(km2, reference_km2=width_km2) for km2 in (*interval, transitions.net_km2))
    if interval.includes_zero:
        return [
            tr(
                "No change was shown in the desert area: the net change is {net}, and its 95 % interval, from "
                "{low} to {high}, includes 0.",
                net=net,
                low=low,
                high=high,
            ),
            transitions.describe_gain_and_loss(),
        ]
    bounds = tr("The 95 % interval of the net change is from {low} to {high}.", low=low, high=high)
    return [transitions.describe_change(), bounds, _describe_rate(result)]


def _tabulate_class_changes(result: MonitoringResult) -> Table:
    rows = [
        (name, net_km2, *(interval or (None, None)))
        for name, (net_km2, interval) in result.compute_class_changes().items()
    ]
    columns = {"name": str, **dict.fromkeys(["net_km2", "net_low_km2", "net_high_km2"], float)}
    return _select_report_columns(Table(columns, rows))


def _describe_rate(result: MonitoringResult) -> str:
    if rate := result.fitted_rate():
        return tr(
            "The linear trend over all {count} dates is {rate} a year.",
            count=len(result.dates),
            rate=format_area(rate.per_year),
        )
    net_rate = result.overall.compute_net_km2_per_year()
    return tr("The net change is {rate} a year.", rate=format_area(net_rate)) if net_rate else ""


def _list_limitations(result: MonitoringResult) -> list[str]:
    limitations = [
        tr(
            "Areas are pixel counts, so the change includes the classification errors of both maps. For area "
            "estimates with confidence intervals, label random points on the change map and run Assess accuracy."
        )
    ]
    if result.margins:
        limitations.append(
            tr(
                "The 95 % intervals come from {count} refits on resampled training polygons. They cover the choice "
                "of polygons and the randomness of training. They do not cover errors that all polygons share, "
                "such as a missing class, mixed pixels or a difference of season.",
                count=REPLICATE_COUNT,
            )
        )
    if result.zone_polygons:
        limitations.append(tr("The results cover only the area within the zones."))
    if len(result.dates) == 2:
        limitations.append(tr("Two dates cannot distinguish a lasting change from a wet or a dry year."))
    max_valid_km2 = max(result.get_date_areas(index).total_km2 or 0 for index in range(len(result.dates)))
    if (result.overall.total.areas.total_km2 or 0) < 0.99 * max_valid_km2:
        limitations.append(
            tr(
                "Clouds or nodata reduce the valid area: the largest on any date is {area}. Each pair of dates "
                "is compared where both are valid, and each date's class areas refer to its own valid area.",
                area=format_area(max_valid_km2),
            )
        )
    return limitations


def _select_report_columns(table: Table) -> Table:
    """Drop the empty columns, and the fitted rate's scatter, which would be read as the maps' uncertainty."""
    names = [
        name
        for name in table.columns
        if name != "fitted_ci95_km2_per_year" and any(cell is not None for cell in table.column(name))
    ]
    return Table(
        {name: table.columns[name] for name in names}, [[row[name] for name in names] for row in table]
    )


def _plot_time_series(result: MonitoringResult) -> list[Block]:
    """Plot the desert area and the class percentages, if there are at least three dates.

    Classes are plotted as percentages, because the valid area differs between dates.
    """
    if len(result.dates) < 3:
        return []
    times = [_to_axis_value(date, index) for index, date in enumerate(result.dates)]
    x_label = tr("Year") if result.dates[0].day else tr("Date")
    blocks: list[Block] = []
    if (desert_km2 := result.compute_desert_curve()) and (rate := result.fitted_rate()):
        mean_km2, mean_time = sum(desert_km2) / len(times), sum(times) / len(times)
        trend_km2 = [mean_km2 + rate.per_year * (time - mean_time) for time in times]
        curves = [
            charts.Curve(tr("Desert"), times, desert_km2, "#b8402f"),
            charts.Curve(tr("Fitted line"), times, trend_km2, "#6e7378", has_markers=False),
        ]
        caption = tr("Desert area, within the area valid on the first and last dates")
        blocks.append(charts.plot_lines(curves, x_label, "km²", caption))
    percentages = [result.get_date_areas(index).table.column("percent") for index in range(len(times))]
    curves = [
        charts.Curve(map_class.name, times, values, map_class.colour)
        for map_class, values in zip(result.overall.total.legend.classes, zip(*percentages))
    ]
    blocks.append(charts.plot_lines(curves, x_label, "%", tr("Class percentages of each date's valid area")))
    return blocks


def _to_axis_value(date: SceneDate, index: int) -> float:
    """Convert a date to a decimal year, or to its 1-based position if the scene is undated."""
    if not date.day:
        return index + 1
    is_year_only = len(date.label) <= 4
    return date.day.year + (0 if is_year_only else date.day.timetuple().tm_yday / 366)
