"""The result of multi-date monitoring: its maps and tables."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...base.summary import SummaryMixin
from ...base.table import Table, concatenate_tables
from ...imagery.dates import SceneDate
from ...metrics.rates import FittedRate
from ...pipeline.results import MapResult
from ...pipeline.zonal_areas import ZonalAreas
from ...raster.class_histogram import AREA_COLUMNS, Areas
from ...raster.zones import Zones
from .intervals import Interval, Margins
from .joint import list_periods
from .transitions import Transitions


@dataclass(frozen=True)
class ChangePeriod:
    """The change map between two dates, and the transitions by zone. The key None has the full extent's."""

    before: SceneDate
    after: SceneDate
    map: MapResult
    transitions: Mapping[str | None, Transitions]

    @property
    def total(self) -> Transitions:
        """The transitions of the full extent."""
        return self.transitions[None]

    def compute_net_km2_per_year(self, zone: str | None = None) -> float | None:
        """Compute the annual net change of the desert area, or None if the area or duration is unknown."""
        net_km2, years = self.transitions[zone].net_km2, self.before.count_years_until(self.after)
        return net_km2 / years if net_km2 is not None and years else None


@dataclass(frozen=True, repr=False)
class MonitoringResult(SummaryMixin):
    """The result of `monitor_desertification`.

    Attributes
    ----------
    dates : sequence of SceneDate
    maps : sequence of MapResult
        The class map of each date.
    date_areas : sequence of ZonalAreas
        The class areas of each date.
    periods : sequence of ChangePeriod
        Each pair of consecutive dates, followed by the first and last dates if there are more than two.
    desert_weights : mapping
        The result of `compute_desert_curves`; empty unless there are desert classes and at least three dates.
    report : Path
    zone_polygons : Zones or None
    margins : mapping
        The bootstrap margins by zone; empty unless the dates were classified from samples.
    """

    summary_fields = ("report", "changes")

    dates: Sequence[SceneDate]
    maps: Sequence[MapResult]
    date_areas: Sequence[ZonalAreas]
    periods: Sequence[ChangePeriod]
    desert_weights: Mapping[str | None, Sequence[float]]
    report: Path
    zone_polygons: Zones | None = None
    margins: Mapping[str | None, Margins] = field(default_factory=dict)

    @property
    def class_maps(self) -> list[Path]:
        """The path of each date's class map."""
        return [map_result.path for map_result in self.maps]

    @property
    def overall(self) -> ChangePeriod:
        """The period from the first date to the last."""
        return self.periods[-1]

    @property
    def net_interval(self) -> Interval | None:
        """The 95 % interval of the `overall` net change in km², as (low, high). None without samples."""
        return self.compute_net_interval(self.overall)

    @property
    def zones(self) -> list[str | None]:
        """The zone names, or [None] if there are no zones."""
        return [zone for zone in self.overall.transitions if zone is not None] or [None]

    @property
    def areas(self) -> Table:
        """The class areas of each date, within that date's valid area (`valid_km2`), with intervals."""
        tables = [
            ([date.label], zone, self._tabulate_areas(date_index, zone))
            for date_index, date in enumerate(self.dates)
            for zone in self.zones
        ]
        return _concatenate_zone_tables(["date"], tables)

    @property
    def transitions(self) -> Table:
        """The transition table of each period."""
        tables = [
            ([period.before.label, period.after.label], zone, period.transitions[zone].table)
            for period in self.periods
            for zone in self.zones
        ]
        return _concatenate_zone_tables(["from_date", "to_date"], tables)

    @property
    def changes(self) -> Table:
        """Each period's gain, loss, net change and annual rate, within the area valid on both dates."""
        return self.tabulate_changes(self.zones)

    def get_date_areas(self, date_index: int, zone: str | None = None) -> Areas:
        """Return one date's class areas, within that date's valid area."""
        areas = self.date_areas[date_index]
        return areas.whole if zone is None else areas.by_zone[zone]

    def compute_net_interval(self, period: ChangePeriod, zone: str | None = None) -> Interval | None:
        """Compute the 95 % bootstrap interval of a period's net change of the desert area, in km²."""
        transitions = period.transitions[zone]
        margin = self._get_net_margins(period, zone)[-1]
        return Interval.from_margin(transitions.net_km2, margin, transitions.areas.total_km2)

    def compute_class_changes(self) -> dict[str, tuple[float | None, Interval | None]]:
        """Compute each class's `overall` net change in km² and its interval, by class name."""
        before, after = (self.overall.total.compute_date_areas(index) for index in (0, 1))
        changes = {}
        for entry, margin in zip(
            self.maps[0].areas.legend.classes, self._get_net_margins(self.overall, None)
        ):
            net_weight = after.histogram.weights[entry.code] - before.histogram.weights[entry.code]
            net_km2 = before.pixel_areas.to_km2(net_weight)
            changes[entry.name] = net_km2, Interval.from_margin(net_km2, margin, before.total_km2)
        return changes

    def compute_desert_curve(self, zone: str | None = None) -> list[float] | None:
        """Compute the desert area in km² on each date, within the valid area of the `overall` period.

        The result is None if `desert_weights` is empty or the pixel size is unknown.
        """
        to_km2 = self.overall.total.pixel_areas.to_km2
        if not self.desert_weights or not to_km2(1):
            return None
        return [to_km2(weight) or 0.0 for weight in self.desert_weights[zone]]

    def fitted_rate(self, zone: str | None = None) -> FittedRate | None:
        """Fit the annual change of the desert area, in km², to all dates. None if there is no desert curve.

        Its `ci95` measures the scatter of the dates around the line, and not the uncertainty of the maps.
        """
        curve = self.compute_desert_curve(zone)
        if not curve:
            return None
        return FittedRate.fit([self.dates[0].count_years_until(date) or 0 for date in self.dates], curve)

    def tabulate_changes(self, zones: Sequence[str | None]) -> Table:
        """Build the `changes` table for the given zones. [None] selects the full extent."""
        tables = [
            ([period.before.label, period.after.label], zone, self._tabulate_period(period, zone))
            for period in self.periods
            for zone in zones
        ]
        return _concatenate_zone_tables(["from_date", "to_date"], tables)

    def _tabulate_period(self, period: ChangePeriod, zone: str | None) -> Table:
        transitions = period.transitions[zone]
        rate = self.fitted_rate(zone) if period is self.overall else None
        interval = self.compute_net_interval(period, zone)
        extra_values = {
            "net_km2_per_year": period.compute_net_km2_per_year(zone),
            "valid_km2": transitions.areas.total_km2,
            "fitted_km2_per_year": rate and rate.per_year,
            "fitted_ci95_km2_per_year": rate and rate.ci95,
            "net_low_km2": interval and interval.low,
            "net_high_km2": interval and interval.high,
        }
        summary = transitions.summary
        columns = {**summary.columns, **dict.fromkeys(extra_values, float)}
        return Table(columns, [(*summary.rows[0], *extra_values.values())])

    def _tabulate_areas(self, date_index: int, zone: str | None) -> Table:
        areas, margins = self.get_date_areas(date_index, zone), self.margins.get(zone)
        rows = []
        for class_index, row in enumerate(areas.table):
            margin = margins.areas[date_index, class_index] if margins else math.nan
            km2 = areas.sum_km2([areas.legend.codes[class_index]])
            interval = Interval.from_margin(km2, margin, areas.total_km2)
            bounds = (
                (max(interval.low, 0.0), min(interval.high, areas.total_km2 or 0.0))
                if interval
                else (None, None)
            )
            rows.append((*row.values(), areas.total_km2, *bounds))
        return Table({**AREA_COLUMNS, **dict.fromkeys(["valid_km2", "low_km2", "high_km2"], float)}, rows)

    def _get_net_margins(self, period: ChangePeriod, zone: str | None) -> list[float]:
        """Return the margin of each class and then of the desert; NaN where there is none."""
        if zone not in self.margins:
            return [math.nan] * (len(self.maps[0].areas.legend.classes) + 1)
        indices = self.dates.index(period.before), self.dates.index(period.after)
        return self.margins[zone].net_changes[list_periods(len(self.dates)).index(indices)].tolist()


def _concatenate_zone_tables(
    key_columns: list[str], tables: Sequence[tuple[list[str], str | None, Table]]
) -> Table:
    """Concatenate (keys, zone, table) items. The zone becomes a key column unless it is None."""
    if tables[0][1] is None:
        return concatenate_tables(key_columns, [(keys, table) for keys, _, table in tables])
    return concatenate_tables(
        [*key_columns, "zone"], [([*keys, zone], table) for keys, zone, table in tables]
    )
