"""The tables that a country enters in its report to the UNCCD."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..base.table import Table, concatenate_tables
from ..i18n import tr
from ..raster.class_histogram import Areas, ClassHistogram
from ..raster.pixel_areas import PixelAreas
from .degradation import DegradationIndicator, SubIndicators, build_productivity_legend, build_status_legend
from .land_cover import build_cover_legend
from .method import sdg_rules as rules

# Column names without the suffix "_km2", in the order of the legends.
_STATUS_COLUMNS = ("degraded", "stable", "improved")
_PRODUCTIVITY_COLUMNS = ("declining", "moderate_decline", "stressed", "stable", "increasing")


@dataclass(frozen=True)
class DegradationTables:
    """The areas of an assessment. Where a method takes a `zone`, None selects the entire map.

    Attributes
    ----------
    totals : mapping
        The area of each `SubIndicators` combination by zone name, and for the entire map under None.
    zones : sequence of str
        The zone names, in the order of the tables' rows.
    """

    totals: Mapping[str | None, ClassHistogram]
    zones: Sequence[str]
    indicator: DegradationIndicator
    pixel_areas: PixelAreas

    def compute_status_areas(self, zone: str | None = None) -> Areas:
        """Return the area of the land in each class of the status legend."""
        statuses = self.indicator.statuses
        histogram = self.totals[zone].group_by(lambda combination: int(statuses[combination]) or None)
        return Areas(build_status_legend(), histogram, self.pixel_areas)

    def sum_km2(self, predicate: Callable[[SubIndicators], object], zone: str | None = None) -> float | None:
        """Return the area of the combinations that satisfy `predicate`; None if the pixel size is unknown."""
        weights = self.totals[zone].weights
        return self.pixel_areas.to_km2(
            sum(weight for combination, weight in weights.items() if predicate(combination))
        )

    def tabulate_by_zone(self, tabulate: Callable[[str | None], Table]) -> Table:
        """Concatenate the table of each zone under a column `zone`; without zones, tabulate the entire map."""
        if not self.zones:
            return tabulate(None)
        return concatenate_tables(["zone"], [([zone], tabulate(zone)) for zone in self.zones])

    def tabulate_indicators(self, zone: str | None = None) -> Table:
        """Return the land area in each status of each sub-indicator and of the total.

        As the indicator is defined, each percentage is of all land, whether or not it was assessed.
        """
        cover, carbon, statuses = self.indicator.cover, self.indicator.carbon, self.indicator.statuses
        status_getters: dict[str, Callable[[SubIndicators], int]] = {
            tr("Productivity"): lambda codes: rules.PRODUCTIVITY_STATUS[codes.productivity],
            tr("Land cover"): lambda codes: cover[codes.before, codes.after],
            tr("Soil carbon"): lambda codes: 0 if carbon is None else carbon[codes.before, codes.after],
        }
        if any(combination.baseline for combination in self.totals[None].weights):
            status_getters[tr("This period")] = lambda codes: statuses[codes._replace(baseline=0)]
            status_getters[tr("Baseline")] = lambda codes: codes.baseline
        status_getters["SDG 15.3.1"] = lambda codes: statuses[codes]
        rows = []
        for name, get_status in status_getters.items():
            weights = np.zeros(4)  # indexed by status
            for combination, weight in self.totals[zone].weights.items():
                status = get_status(combination)
                weights[status if status <= rules.IMPROVED else 0] += weight * bool(statuses[combination])
            percent = float(100 * weights[rules.DEGRADED] / weights.sum()) if weights[1:].any() else None
            areas = [
                self.pixel_areas.to_km2(float(weights[status]))
                for status in (rules.DEGRADED, rules.STABLE, rules.IMPROVED, 0)
            ]
            rows.append((name, *areas, percent))
        area_columns = {f"{name}_km2": float for name in (*_STATUS_COLUMNS, "no_data")}
        return Table({"indicator": str, **area_columns, "degraded_percent": float}, rows)

    def tabulate_transitions(self, zone: str | None = None) -> Table:
        """Return each land-cover transition's effect, and its area in each productivity class."""
        cover_names, status_names = build_cover_legend().names, build_status_legend().names
        productivity_codes = (*build_productivity_legend().codes, 0)
        weights = self.totals[zone].group_by(lambda combination: combination[:3]).weights
        rows = []
        for before, after in sorted({key[:2] for key in weights if all(key[:2])}):
            class_weights = [weights[before, after, code] for code in productivity_codes]
            effect = status_names[self.indicator.cover[before, after] - 1]
            areas = map(self.pixel_areas.to_km2, (sum(class_weights), *class_weights))
            rows.append((before, after, cover_names[before - 1], cover_names[after - 1], effect, *areas))
        key_columns = {"from_class": int, "to_class": int, "from_name": str, "to_name": str, "effect": str}
        area_columns = {f"{name}_km2": float for name in ("area", *_PRODUCTIVITY_COLUMNS, "no_data")}
        return Table({**key_columns, **area_columns}, rows)

    def tabulate_cover_areas(self, zone: str | None = None) -> Table:
        """Return the initial area, the final area and the net change of each land-cover class."""
        initial_weights = self.totals[zone].group_by(lambda combination: combination.before).weights
        final_weights = self.totals[zone].group_by(lambda combination: combination.after).weights
        rows = []
        for cover in build_cover_legend().classes:
            initial, final = initial_weights[cover.code], final_weights[cover.code]
            rows.append((cover.name, *map(self.pixel_areas.to_km2, (initial, final, final - initial))))
        columns = {"name": str, tr("Before (km²)"): float, tr("After (km²)"): float, "net_km2": float}
        return Table(columns, rows)

    def tabulate_cover_matrix(self) -> Table:
        """Return the land-cover change matrix in km², with a row for each initial class."""
        legend = build_cover_legend()
        weights = self.totals[None].group_by(lambda combination: combination[:2]).weights
        rows = [
            (cover.name, *(self.pixel_areas.to_km2(weights[cover.code, after]) for after in legend.codes))
            for cover in legend.classes
        ]
        return Table({"from_name": str, **dict.fromkeys(legend.names, float)}, rows)


def with_report_headings(table: Table) -> Table:
    """Return `table` with translated headings and without class codes."""
    area_headings = [
        *zip(_STATUS_COLUMNS, build_status_legend().names),
        *zip(_PRODUCTIVITY_COLUMNS, build_productivity_legend().names),
        ("no_data", tr("Not assessed")),
    ]
    headings = {
        "indicator": tr("Indicator"),
        "effect": tr("Land cover"),
        "degraded_percent": tr("Degraded (%)"),
        **{f"{column}_km2": f"{heading} (km²)" for column, heading in area_headings},
    }
    names = [name for name in table.columns if name not in ("from_class", "to_class")]
    columns = {headings.get(name, name): table.columns[name] for name in names}
    return Table(columns, [[row[name] for name in names] for row in table])
