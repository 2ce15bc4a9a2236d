"""The area-weighted annual means of the vegetation index and of rainfall, for a region and for each zone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Optional

import numpy as np
from rasterio.windows import Window

from ..base.colours import get_default_colour
from ..base.errors import TerraSiftError
from ..base.table import Table
from ..i18n import tr
from ..numerics.jit import compile_reduction_kernel
from ..raster.coverage import compute_coverage
from ..raster.zones import Zones
from ..report import charts
from ..report.page import Block

MAX_ZONES_PER_CHART = 12
MAX_CHARTS_PER_QUANTITY = 10
CURVE_COLOURS = (
    "#222222",  # the entire region
    *(get_default_colour(5 * index % MAX_ZONES_PER_CHART) for index in range(MAX_ZONES_PER_CHART)),
)
MAX_MAGNITUDE_RATIO = 5  # between two groups of years; no weather explains more, so their scales must differ

# A (quantity_count, year_count, 3) array for each zone name, and for the entire region under None.
# The quantities are vegetation and optionally rainfall. The last axis has the weighted sums of x, |x| and 1.
CurveSums = dict[Optional[str], np.ndarray]
_VALUE_SUM, _MAGNITUDE_SUM, _WEIGHT_SUM = range(3)


class AnnualCurves:
    """An accumulator of the tiles' `CurveSums`, which presents their means as a table and as charts."""

    def __init__(self, years: tuple[int, ...], has_rainfall: bool, zones: Zones | None) -> None:
        self._years = years
        self._zone_names = zones.names if zones else []
        self._quantity_count = 1 + has_rainfall
        self._sums: CurveSums = defaultdict(lambda: np.zeros((self._quantity_count, len(years), 3)))

    def add(self, sums: Mapping[str | None, np.ndarray]) -> None:
        """Include one tile's result from `compute_curve_sums`."""
        for zone, zone_sums in sums.items():
            self._sums[zone] += zone_sums

    def check_units(self) -> None:
        """Raise TerraSiftError if the vegetation index has different scales in different years."""
        magnitudes = self._compute_means(None, _MAGNITUDE_SUM)[0]
        order = np.argsort(magnitudes)[: np.count_nonzero(np.isfinite(magnitudes))]
        # One year can mix both scales, and so lie between the groups. Values up to 1 are all on the scale of NDVI.
        smaller, larger = magnitudes[order[:-2]], magnitudes[order[2:]]
        if (larger > np.maximum(MAX_MAGNITUDE_RATIO * smaller, 1)).any():
            raise TerraSiftError(
                tr(
                    "The values of {large} are many times those of {small}; expected the same scale in all INPUTS. "
                    "If they have it, set SCALE so that the values are at most 1.",
                    large=self._years[np.nanargmax(magnitudes)],
                    small=self._years[np.nanargmin(magnitudes)],
                )
            )

    @property
    def table(self) -> Table:
        """A row for each zone and year. The entire region comes first, with an empty zone name."""
        rows = []
        for zone in [None, *self._zone_names]:
            key = (zone,) if self._zone_names else ()
            for year, means in zip(self._years, self._compute_means(zone).T):
                rows.append((*key, year, *(None if np.isnan(mean) else float(mean) for mean in means)))
        key_columns = {"zone": str} if self._zone_names else {}
        quantities = ("vegetation", "rainfall")[: self._quantity_count]
        return Table({**key_columns, "year": int, **dict.fromkeys(quantities, float)}, rows)

    def build_charts(self) -> list[Block]:
        """Return a vegetation chart, followed by any rainfall chart, for each group of zones."""
        labels = [tr("Vegetation index"), tr("Annual rainfall")]
        blocks: list[Block] = []
        for start in range(0, max(len(self._zone_names), 1), MAX_ZONES_PER_CHART)[:MAX_CHARTS_PER_QUANTITY]:
            zones = [None, *self._zone_names[start : start + MAX_ZONES_PER_CHART]]
            for quantity in range(self._quantity_count):
                curves = [
                    charts.Curve(
                        tr("Whole region") if zone is None else zone,
                        self._years,
                        self._compute_means(zone)[quantity],
                        colour,
                    )
                    for zone, colour in zip(zones, CURVE_COLOURS)
                ]
                blocks.append(charts.plot_lines(curves, tr("Year"), labels[quantity]))
        return blocks

    def _compute_means(self, zone: str | None, numerator: int = _VALUE_SUM) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return self._sums[zone][..., numerator] / self._sums[zone][..., _WEIGHT_SUM]


def compute_curve_sums(
    quantities: Sequence[np.ndarray], weights: np.ndarray, zones: Zones | None, window: Window
) -> CurveSums:
    """Compute one tile's contribution to the annual curves.

    Parameters
    ----------
    quantities : sequence of (year_count, pixel_count) arrays
        The vegetation index and optionally rainfall, with NaN for missing values.
    weights : (height, width) array
        Pixel areas, with 0 outside the area of interest.
    """

    def sum_quantities(zone_weights: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(zone_weights.any(axis=1))
        pixels = slice(rows[0] * window.width, (rows[-1] + 1) * window.width) if len(rows) else slice(0)
        flat_weights = zone_weights.ravel()[pixels].astype(np.float32)
        return np.array(
            [[_sum_weighted(plane[pixels], flat_weights) for plane in values] for values in quantities]
        )

    sums: CurveSums = {None: sum_quantities(weights)}
    for name, polygons, _ in zones.iter_polygons(window) if zones else ():
        sums[name] = sum_quantities(weights * compute_coverage(polygons, window).round(9))
    return sums


@compile_reduction_kernel
def _sum_weighted(values: np.ndarray, weights: np.ndarray) -> tuple[float, float, float]:
    """Return the weighted sums of x, |x| and 1 over the values that are not NaN."""
    value_sum = magnitude_sum = weight_sum = 0.0
    for pixel in range(len(values)):
        is_valid = values[pixel] == values[pixel]
        value, weight = values[pixel] if is_valid else np.float32(0), np.float64(weights[pixel])
        value_sum += weight * value
        magnitude_sum += weight * abs(value)
        weight_sum += weight * is_valid
    return value_sum, magnitude_sum, weight_sum
