"""Localised formatting of numbers, areas and percentages for reports."""

from __future__ import annotations

import math

from ..i18n import tr

SIGNIFICANT_DIGITS = 4
SMALL_KM2 = 0.01  # smaller areas are formatted in m²
UNDEFINED_TEXT = "–"


def choose_decimal_count(magnitude: float) -> int:
    """Return the number of decimals that shows SIGNIFICANT_DIGITS digits of `magnitude`."""
    return (
        min(8, max(0, SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(abs(magnitude)))))
        if magnitude and math.isfinite(magnitude)
        else 0
    )


def format_number(value: float | None, decimals: int | None = None) -> str:
    """Format `value` with `decimals` decimals or, by default, with SIGNIFICANT_DIGITS digits."""
    if value is None or not math.isfinite(value):
        return UNDEFINED_TEXT
    decimal_count = choose_decimal_count(value) if decimals is None else decimals
    text = f"{round(value, decimal_count) + 0:,.{decimal_count}f}"  # adding 0 drops the sign of -0
    return localise_number(text.rstrip("0").rstrip(".") if decimals is None and "." in text else text)


def localise_number(number: str) -> str:
    """Convert a Python-formatted number to the current language's separators and a Unicode minus sign."""
    separators = tr("1,234.5")[1::4]
    return number.translate(str.maketrans(",.-", separators + "−"))


def format_area(km2: float | None, reference_km2: float | None = None) -> str:
    """Format an area with its unit, m² or km².

    Parameters
    ----------
    reference_km2 : float, optional
        An area whose unit and decimals to use, so that an interval matches its estimate.
    """
    if km2 is None:
        return UNDEFINED_TEXT
    factor, unit = (1e6, "m²") if 0 < abs(reference_km2 or km2) < SMALL_KM2 else (1, "km²")
    return f"{format_number(km2 * factor, choose_decimal_count(reference_km2 * factor) if reference_km2 else None)}\N{NO-BREAK SPACE}{unit}"


def format_percent(percent: float | None) -> str:
    """Format a percentage with one decimal; a positive one that rounds to 0 becomes "< 0.1 %"."""
    if percent is None:
        return UNDEFINED_TEXT
    return (
        f"{'< ' + format_number(0.1) if 0 < percent < 0.05 else format_number(percent, 1)}\N{NO-BREAK SPACE}%"
    )
