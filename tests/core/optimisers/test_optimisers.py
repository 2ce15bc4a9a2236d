"""The contract of `Optimiser`, and the convergence of each implementation."""

import numpy as np
import pytest
from terrasift.core.oil.method.optimisers import OPTIMISERS, PUBLISHED_HSOA
from terrasift.core.optimisers.ga import GA
from terrasift.core.optimisers.gapso import GAPSO
from terrasift.core.optimisers.interface import SearchBounds
from terrasift.core.optimisers.krill import DKHA, IKHA, KHA
from terrasift.core.optimisers.pso import PSO

BOUNDS = SearchBounds(np.full(2, -100.0), np.full(2, 100.0))
OIL_OPTIMISERS = {**OPTIMISERS, "published": PUBLISHED_HSOA}
OIL_EVALUATION_COUNT = 252


def compute_negative_sphere(point):
    """Return a cost whose minimum is negative and close to the bounds."""
    return np.square(point - 90).sum() - 50


def compute_positive_sphere(point):
    """Return a cost that is always positive, as the krill herds require."""
    return 1e-9 + np.square(point - [60, -35]).sum()


CASES = {
    **{f"oil-{name}": (optimiser, compute_negative_sphere) for name, optimiser in OIL_OPTIMISERS.items()},
    **{cls.__name__: (cls(), compute_positive_sphere) for cls in (GA, PSO, GAPSO, KHA, DKHA, IKHA)},
}


def run_search(case):
    """Return the optimum, and every point that was evaluated."""
    optimiser, cost = CASES[case]
    points = []

    def compute_cost(point):
        points.append(point.copy())
        return cost(point)

    return optimiser.minimise(compute_cost, BOUNDS, np.random.default_rng(1)), points


@pytest.fixture(scope="module")
def searches():
    return {case: run_search(case) for case in CASES}


def compute_median_sphere_cost(optimiser, centre):
    optima = [
        optimiser.minimise(lambda point: np.square(point - centre).sum(), BOUNDS, np.random.default_rng(seed))
        for seed in range(15)
    ]
    return np.median([optimum.cost for optimum in optima])


@pytest.mark.parametrize("case", CASES)
def test_optimiser_evaluates_only_within_bounds(searches, case):
    _, points = searches[case]
    assert np.abs(points).max() <= 100


@pytest.mark.parametrize("case", CASES)
def test_history_is_running_minimum_of_evaluations(searches, case):
    (optimum, points), (_, cost) = searches[case], CASES[case]
    assert optimum.history.tolist() == np.minimum.accumulate([cost(point) for point in points]).tolist()
    assert optimum.cost == optimum.history[-1]


@pytest.mark.parametrize("case", CASES)
def test_optimiser_is_reproducible_with_same_seed(searches, case):
    assert run_search(case)[0].cost == searches[case][0].cost


@pytest.mark.parametrize("case", ["GA", "PSO", "GAPSO", "KHA", "DKHA", "IKHA"])
def test_optimiser_finds_off_centre_minimum(searches, case):
    optimum, _ = searches[case]
    assert optimum.point == pytest.approx([60, -35], abs=1)


@pytest.mark.parametrize("name", OIL_OPTIMISERS)
def test_oil_optimisers_use_equal_evaluation_counts(searches, name):
    _, points = searches[f"oil-{name}"]
    assert len(points) == OIL_EVALUATION_COUNT


@pytest.mark.parametrize("name", OIL_OPTIMISERS)
def test_oil_optimiser_outperforms_random_search(name):
    # The median squared distance to the nearest of that many uniform points.
    random_search_cost = np.log(2) * 200**2 / (np.pi * OIL_EVALUATION_COUNT)
    assert compute_median_sphere_cost(OIL_OPTIMISERS[name], 5) < random_search_cost / 2


@pytest.mark.parametrize("name", ["published", "SOA"])
def test_published_seagull_algorithms_converge_only_at_origin(name):
    assert compute_median_sphere_cost(OIL_OPTIMISERS[name], 0) < 1e-4
    assert compute_median_sphere_cost(OIL_OPTIMISERS[name], 60) > 1


@pytest.mark.parametrize("centre", [0, 60])
def test_hsoa_converges_regardless_of_origin(centre):
    assert compute_median_sphere_cost(OPTIMISERS["HSOA"], centre) < 1e-3
