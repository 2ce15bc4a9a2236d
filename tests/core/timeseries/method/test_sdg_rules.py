import itertools

import numpy as np
import pytest
from support.unccd import CROP_FACTORS, DEGRADED, EFFECTS, IMPROVED, STABLE, get_carbon_factors
from terrasift.core.timeseries.method import sdg_rules as rules

STATUSES = (DEGRADED, STABLE, IMPROVED)
TRENDS_EARTH = rules.ProductivityTests(follows_trends_earth=True)


@pytest.mark.parametrize(
    ("trend", "state", "is_poor"), list(itertools.product(STATUSES, STATUSES, (True, False)))
)
def test_classify_productivity_follows_unccd_table(trend, state, is_poor):
    class_by_trend = {DEGRADED: 1, STABLE: 4, IMPROVED: 5}
    exceptions = {
        (STABLE, DEGRADED, True): 1,
        (STABLE, DEGRADED, False): 2,
        (IMPROVED, DEGRADED, True): 2,
        (STABLE, STABLE, True): 3,
    }
    actual = rules.classify_productivity(np.array([trend]), np.array([state]), np.array([is_poor]))
    assert actual == exceptions.get((trend, state, is_poor), class_by_trend[trend])


def test_productivity_status_follows_unccd_table():
    assert rules.PRODUCTIVITY_STATUS[1:].tolist() == [DEGRADED, DEGRADED, STABLE, STABLE, IMPROVED]


def test_trends_earth_state_matches_numpy_deciles():
    ndvi = np.random.default_rng(0).normal(0.4, 0.03, (16, 500)).astype(np.float32)
    earlier = ndvi[:13].astype(float)
    margin = 0.05 * np.ptp(earlier, axis=0)
    extended = [*earlier, earlier.min(axis=0) - margin, earlier.max(axis=0) + margin]
    deciles = np.percentile(extended, range(10, 100, 10), axis=0)
    earlier_mean, recent_mean = earlier.mean(axis=0), ndvi[13:].mean(axis=0)
    class_change = (recent_mean > deciles).sum(axis=0) - (earlier_mean > deciles).sum(axis=0)
    class_change *= np.abs(recent_mean - earlier_mean) > 0.01
    expected = np.select([class_change >= 2, class_change <= -2], [IMPROVED, DEGRADED], STABLE)
    assert np.array_equal(TRENDS_EARTH.classify_state(ndvi, np.arange(16)), expected)


def test_default_state_matches_z_score_of_reporting_manual():
    gpp = np.random.default_rng(0).normal(900, 60, (16, 2000)).astype(np.float32)
    gpp[::5, ::3] = np.nan
    earlier = gpp[:13].astype(float)
    z = (np.nanmean(gpp[13:], axis=0) - np.nanmean(earlier, axis=0)) / np.nanstd(earlier, axis=0, ddof=1)
    expected = np.select([z > 1.96, z < -1.96], [IMPROVED, DEGRADED], STABLE)
    assert set(expected) == set(STATUSES)
    assert np.array_equal(rules.ProductivityTests(index_unit=0).classify_state(gpp, np.arange(16)), expected)


def make_declining_years(kendall_s):
    """Return 16 distinct annual values whose Mann-Kendall S is -`kendall_s`, by swapping adjacent years."""
    values, swap_count = list(np.linspace(0.7, 0.3, 16)), (120 - kendall_s) // 2
    for index in itertools.islice(itertools.cycle([*range(0, 15, 2), *range(1, 15, 2)]), 1000):
        if swap_count and values[index] > values[index + 1]:
            values[index], values[index + 1], swap_count = values[index + 1], values[index], swap_count - 1
    return values


@pytest.mark.parametrize(("tests", "critical_s"), [(rules.ProductivityTests(), 46), (TRENDS_EARTH, 36)])
def test_trend_of_16_years_is_significant_from_critical_s(tests, critical_s):
    ndvi = np.column_stack([make_declining_years(critical_s), make_declining_years(critical_s - 2)])
    assert tests.classify_trend(ndvi.astype(np.float32), np.arange(16)).tolist() == [DEGRADED, STABLE]


def test_default_transitions_follow_unccd_table():
    assert np.array_equal(rules.build_default_transitions()[1:, 1:], EFFECTS)


@pytest.mark.parametrize("climate", CROP_FACTORS)
def test_carbon_factors_follow_unccd_table(climate):
    actual = rules.build_carbon_factors(rules.CROP_FACTORS[climate])
    assert np.allclose(actual[1:, 1:], get_carbon_factors(climate))
