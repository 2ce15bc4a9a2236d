"""The UNCCD's rules for SDG indicator 15.3.1, as its PRAIS 4 manual and Trends.Earth apply them.

In every table and map of this module, 0 means unknown. A status is DEGRADED, STABLE or IMPROVED.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...numerics.jit import compile_kernel
from .mann_kendall import MIN_YEAR_COUNT, SIGNIFICANT_Z, compute_mann_kendall
from .regression import compute_least_squares_slopes

DEGRADED, STABLE, IMPROVED = 1, 2, 3
# The map's further codes, for land that lacks a sub-indicator. In the second, another one is degraded.
NOT_ASSESSED, NOT_ASSESSED_DEGRADED = 4, 5
TREES, GRASS, CROPS, WETLAND, ARTIFICIAL, OTHER_LAND, WATER = range(1, 8)
DECLINING, MODERATE_DECLINE, STRESSED, STEADY, INCREASING = range(1, 6)

PERIOD_YEARS = 16
RECENT_YEARS = 3
MIN_NDVI_SLOPE = 0.001  # per year
MIN_NDVI_CHANGE = 0.01  # between the means of the recent and the earlier years
# Trends.Earth's least significant |S| of the Mann-Kendall test, by the years of the period.
_TRENDS_EARTH_CRITICAL_S = dict(zip(range(8, 17), (14, 16, 19, 21, 24, 26, 31, 33, 36)))
CARBON_YEARS = 20  # until soil carbon reaches its new equilibrium
CARBON_CHANGE = 0.1  # the relative change that counts as degradation or improvement
# The fraction of soil carbon that remains after conversion to cropland, by climate.
CROP_FACTORS = {
    "temperate dry": 0.80,
    "temperate moist": 0.69,
    "tropical dry": 0.58,
    "tropical moist": 0.48,
    "tropical montane": 0.64,
}
# Rows are the initial land cover, and columns the final land cover.
_TRANSITIONS = ("0-----0", "+0+---0", "+-0---0", "---0--0", "++++0+0", "++++-00", "0000000")
# The status of each productivity class.
PRODUCTIVITY_STATUS = np.array([0, DEGRADED, DEGRADED, STABLE, STABLE, IMPROVED], np.uint8)


def build_default_transitions() -> np.ndarray:
    """Return the UNCCD's default transition matrix: an (8, 8) status, indexed by initial and final class."""
    statuses = [["-0+".index(sign) + 1 for sign in row] for row in _TRANSITIONS]
    return np.pad(np.array(statuses, np.uint8), (1, 0))


def build_carbon_factors(crop_factor: float) -> np.ndarray:
    """Return the (8, 8) ratio of final to initial soil carbon, 20 years after each land-cover transition.

    Parameters
    ----------
    crop_factor : float
        The climate's value in `CROP_FACTORS`.
    """
    factors = np.ones((8, 8))
    factors[TREES : WETLAND + 1, ARTIFICIAL : OTHER_LAND + 1] = 0.1
    factors[ARTIFICIAL : OTHER_LAND + 1, TREES : WETLAND + 1] = 2
    for cover, factor in ((TREES, crop_factor), (GRASS, crop_factor), (WETLAND, 0.71)):
        factors[cover, CROPS], factors[CROPS, cover] = factor, 1 / factor
    return factors


def build_carbon_transitions(crop_factor: float, years: float) -> np.ndarray:
    """Return the (8, 8) status of soil carbon at the end of a period, for each land-cover transition.

    Parameters
    ----------
    crop_factor : float
        The climate's value in `CROP_FACTORS`.
    years : float
        The length of the period. The conversion is assumed to happen at its midpoint.
    """
    change = ((build_carbon_factors(crop_factor) - 1) * min(years / 2 / CARBON_YEARS, 1)).round(9)
    status = (STABLE + (change > CARBON_CHANGE) - (change < -CARBON_CHANGE).astype(int)).astype(np.uint8)
    status[0] = status[:, 0] = 0
    return status


@dataclass(frozen=True)
class ProductivityTests:
    """The tests of the productivity trend and state.

    Both methods take `values`, a (year_count, pixel_count) float32 array with NaN for missing values, and
    `times`, the ascending years since the first, and return each pixel's status.

    Attributes
    ----------
    index_unit : float
        The value of an NDVI of 1, which scales `MIN_NDVI_SLOPE` and `MIN_NDVI_CHANGE`. 0 disables them.
    follows_trends_earth : bool
        Whether to use Trends.Earth's tests instead of the z-scores in the UNCCD's guidance.
    """

    index_unit: float = 1
    follows_trends_earth: bool = False

    def classify_trend(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Test the least-squares slope by Mann-Kendall. The status is 0 under `MIN_YEAR_COUNT` years."""
        (z, year_counts), slopes = compute_mann_kendall(values), compute_least_squares_slopes(values, times)
        if self.follows_trends_earth:
            is_significant = np.abs(_compute_kendall_s(values)) >= _TRENDS_EARTH_CRITICAL_S[times[-1] + 1]
        else:
            is_significant = np.abs(z) >= SIGNIFICANT_Z
        is_significant &= np.abs(slopes) > MIN_NDVI_SLOPE * self.index_unit
        status = np.where(is_significant, np.where(slopes < 0, DEGRADED, IMPROVED), STABLE)
        return np.where(year_counts >= MIN_YEAR_COUNT, status, 0).astype(np.uint8)

    def classify_state(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Compare the mean of the last `RECENT_YEARS` years with the distribution of the earlier years."""
        status = np.full(values.shape[1], STABLE, np.uint8)
        first_recent = int(np.searchsorted(times, times[-1] - RECENT_YEARS, "right"))
        _classify_state(
            values, first_recent, MIN_NDVI_CHANGE * self.index_unit, self.follows_trends_earth, status
        )
        return status


def classify_productivity(trends: np.ndarray, states: np.ndarray, is_poor: np.ndarray) -> np.ndarray:
    """Combine trend, state and performance into the five productivity classes.

    Parameters
    ----------
    trends, states : arrays
        The statuses from `ProductivityTests`.
    is_poor : bool array
        True where performance is degraded: the mean is under half of the potential of its land unit.
    """
    is_state_degraded, is_trend_stable = states == DEGRADED, trends == STABLE
    return np.select(
        [
            trends == 0,
            (trends == DEGRADED) | (is_trend_stable & is_state_degraded & is_poor),
            is_state_degraded & (is_trend_stable | is_poor),
            is_trend_stable & (states == STABLE) & is_poor,
            is_trend_stable,
        ],
        [0, DECLINING, MODERATE_DECLINE, STRESSED, STEADY],
        INCREASING,
    ).astype(np.uint8)


def apply_one_out_all_out(*statuses: np.ndarray) -> np.ndarray:
    """Combine statuses: not assessed if any is unknown; otherwise degraded if any is, or improved if any is."""
    stack = np.array(statuses, int)
    is_degraded, is_unknown = (stack == DEGRADED).any(axis=0), (stack == 0).any(axis=0)
    return np.select(
        [is_unknown & is_degraded, is_unknown, is_degraded],
        [NOT_ASSESSED_DEGRADED, NOT_ASSESSED, DEGRADED],
        stack.max(axis=0),
    )


def apply_baseline(status: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """Return `status`, except that land which has been stable since the baseline retains its baseline status."""
    return np.where((status == STABLE) & (baseline > 0), baseline, status)


def _compute_kendall_s(values: np.ndarray) -> np.ndarray:
    """Return the number of increasing pairs of years minus the number of decreasing pairs."""
    scores = np.zeros(values.shape[1], np.int16)
    for index, later in enumerate(values):
        for earlier in values[:index]:
            scores += later > earlier
            scores -= later < earlier
    return scores


@compile_kernel
def _classify_state(
    values: np.ndarray, first_recent: int, min_change: float, uses_deciles: bool, status: np.ndarray
) -> None:
    """Set `status` where the mean from row `first_recent` on differs significantly from the earlier mean."""
    earlier_values = np.empty(first_recent + 2)  # from index 1, as `_count_decile_change` needs
    for pixel in range(values.shape[1]):
        count, earlier, recent, recent_count = 0, 0.0, 0.0, 0
        for year in range(len(values)):
            value = values[year, pixel]
            if value == value and year >= first_recent:
                recent, recent_count = recent + value, recent_count + 1
            elif value == value:
                count, earlier = count + 1, earlier + value
                earlier_values[count] = value
        earlier, recent = earlier / count, recent / recent_count
        if not abs(recent - earlier) > min_change:
            continue
        if uses_deciles:
            is_significant = abs(_count_decile_change(earlier_values, count, earlier, recent)) >= 2
        else:
            squares = 0.0
            for index in range(1, count + 1):
                squares += (earlier_values[index] - earlier) ** 2
            is_significant = abs(recent - earlier) > SIGNIFICANT_Z * np.sqrt(squares / (count - 1))
        if is_significant:
            status[pixel] = DEGRADED if recent < earlier else IMPROVED


@compile_kernel
def _count_decile_change(ordered: np.ndarray, count: int, earlier: float, recent: float) -> int:
    """Count the deciles from `earlier` to `recent`.

    `ordered[1 : count + 1]` is sorted in place, between two bounds that extend its range by 5 %.
    """
    for end in range(2, count + 1):  # insertion sort
        value, index = ordered[end], end
        while index > 1 and ordered[index - 1] > value:
            ordered[index], index = ordered[index - 1], index - 1
        ordered[index] = value
    margin = 0.05 * (ordered[count] - ordered[1])
    ordered[0], ordered[count + 1] = ordered[1] - margin, ordered[count] + margin
    class_change = 0
    for tenth in range(1, 10):
        rank = tenth * (count + 1) / 10
        decile = ordered[int(rank)] + rank % 1 * (ordered[int(rank) + 1] - ordered[int(rank)])
        class_change += int(recent > decile) - int(earlier > decile)
    return class_change
