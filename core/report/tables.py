"""Formatting of tables for reports: readable headings, and one unit and precision for all areas."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from ..base.number_format import SMALL_KM2, UNDEFINED_TEXT, choose_decimal_count, format_number
from ..base.table import Table
from ..i18n import tr

MAX_ROW_COUNT = 500
MAX_EXTRA_DECIMALS = 3
_IDENTIFIER_COLUMNS = ("class", "from_class", "to_class", "point", "year")
_SCORE_COLUMNS = (
    "users_accuracy",
    "producers_accuracy",
    "overall_accuracy",
    "accuracy_ci95",
    "kappa",
    "p_value",
)
_DECIMALS = {"percent": 1, "seconds": 2, "lon": 5, "lat": 5, **dict.fromkeys(_SCORE_COLUMNS, 3)}


@dataclass(frozen=True)
class FormattedTable:
    """The first MAX_ROW_COUNT rows of a table, as text."""

    headings: list[str]
    is_number: list[bool]
    rows: list[tuple[str, ...]]
    is_truncated: bool

    @classmethod
    def from_table(cls, table: Table) -> FormattedTable:
        """Format `table`. Areas are converted to m² if all of them are below SMALL_KM2."""
        headings_by_column, rows = get_column_headings(), table.rows[:MAX_ROW_COUNT]
        titles = [headings_by_column.get(name, name) for name in table.columns]
        columns = [[row[index] for row in rows] for index in range(len(titles))]
        is_area = ["km²" in title for title in titles]
        magnitudes = [_list_magnitudes(column) for column in columns]
        area_magnitudes = [value for values in compress(magnitudes, is_area) for value in values]
        area_factor = 1e6 if 0 < max(area_magnitudes, default=0) < SMALL_KM2 else 1
        area_decimals = _choose_shared_decimal_count([area_factor * value for value in area_magnitudes])
        maxima = [max(values, default=0) for values in magnitudes]
        is_other = [name not in _DECIMALS and not flag for name, flag in zip(table.columns, is_area)]
        other_maximum = max(compress(maxima, is_other), default=0)
        texts = []
        for index, name in enumerate(table.columns):
            if is_area[index]:
                factor, decimals = area_factor, area_decimals
            else:  # columns of a similar magnitude have the same precision
                maximum = other_maximum if 10 * maxima[index] > other_maximum else maxima[index]
                factor, decimals = 1, _DECIMALS.get(name, choose_decimal_count(maximum))
            texts.append([_format_cell(cell, name, factor, decimals) for cell in columns[index]])
        headings = [title.replace("km²", "m²") if area_factor > 1 else title for title in titles]
        return cls(
            headings,
            [column_type is not str for column_type in table.columns.values()],
            list(zip(*texts)),
            len(table) > MAX_ROW_COUNT,
        )


def _list_magnitudes(column: Sequence[object]) -> list[float]:
    """List the absolute values of a column's finite, non-zero floats."""
    return [abs(cell) for cell in column if isinstance(cell, float) and cell and math.isfinite(cell)]


def _choose_shared_decimal_count(magnitudes: Sequence[float]) -> int:
    """Return the decimals of the largest value, plus up to MAX_EXTRA_DECIMALS to show two digits of the smallest."""
    if not magnitudes:
        return 0
    decimals = choose_decimal_count(max(magnitudes))
    return min(max(decimals, 1 - math.floor(math.log10(min(magnitudes)))), decimals + MAX_EXTRA_DECIMALS)


def _format_cell(cell: object, column: str, factor: float, decimals: int) -> str:
    if isinstance(cell, float):
        if cell > 0 and round(cell * factor, decimals) == 0:
            return f"< {format_number(10.0**-decimals, decimals)}"
        return format_number(cell * factor, decimals)
    if isinstance(cell, int) and column not in _IDENTIFIER_COLUMNS:
        return format_number(cell, 0)
    return UNDEFINED_TEXT if cell is None else str(cell)


def get_column_headings() -> dict[str, str]:
    """Return the translated heading for each column name."""
    return {
        "class": tr("Code"),
        "name": tr("Class"),
        "pixels": tr("Pixels"),
        "samples": tr("Samples"),
        "area_km2": tr("Area (km²)"),
        "percent": tr("Proportion (%)"),
        "date": tr("Date"),
        "zone": tr("Zone"),
        "from_class": tr("From code"),
        "to_class": tr("To code"),
        "from_name": tr("From"),
        "to_name": tr("To"),
        "from_date": tr("From date"),
        "to_date": tr("To date"),
        "desert_km2": tr("Desert (km²)"),
        "gain_km2": tr("Gain (km²)"),
        "loss_km2": tr("Loss (km²)"),
        "net_km2": tr("Net (km²)"),
        "net_low_km2": tr("Net, lower bound (km²)"),
        "net_high_km2": tr("Net, upper bound (km²)"),
        "low_km2": tr("Lower bound (km²)"),
        "high_km2": tr("Upper bound (km²)"),
        "changed_km2": tr("Changed (km²)"),
        "net_km2_per_year": tr("Net (km² a year)"),
        "valid_km2": tr("Valid area (km²)"),
        "fitted_km2_per_year": tr("Fitted (km² a year)"),
        "fitted_ci95_km2_per_year": tr("Scatter around the fitted rate (km² a year)"),
        "adjusted_km2": tr("Adjusted area (km²)"),
        "ci95_km2": tr("± 95 % (km²)"),
        "optimiser": tr("Optimiser"),
        "runs": tr("Runs"),
        "evaluations": tr("Evaluations"),
        "mean": tr("Mean"),
        "std": tr("Standard deviation"),
        "best": tr("Best"),
        "worst": tr("Worst"),
        "seconds": tr("Time (s)"),
        "p_value": tr("p-value"),
        "against_hsoa": tr("Against HSOA"),
        "method": tr("Method"),
        "overall_accuracy": tr("Overall accuracy"),
        "accuracy_ci95": "± 95 %",
        "kappa": tr("Kappa"),
        "other_name": tr("Other class"),
        "jeffries_matusita": "Jeffries-Matusita",
        "users_accuracy": tr("User's accuracy"),
        "producers_accuracy": tr("Producer's accuracy"),
    }
