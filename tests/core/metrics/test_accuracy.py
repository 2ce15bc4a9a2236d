import numpy as np
import pytest
from sklearn import metrics
from support.rasters import make_class_blobs
from terrasift.core.metrics import accuracy
from terrasift.core.metrics.accuracy import SampleUnits, StratifiedEstimate

RNG = np.random.default_rng(0)
REFERENCE = np.append(RNG.integers(3, size=499), 3)
PREDICTED = np.where(RNG.random(500) < 0.7, REFERENCE, RNG.integers(4, size=500))
MATRIX = accuracy.compute_confusion_matrix(PREDICTED, REFERENCE, 4)

# Table 8 of Olofsson et al. (2014), for which they give an overall accuracy of 0.95 ± 0.02.
OLOFSSON_COUNTS = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
OLOFSSON_FRACTIONS = np.array([0.02, 0.015, 0.32, 0.645])


def make_point_units(stratum, predicted, reference):
    ones = np.ones(len(stratum))
    return SampleUnits(
        np.arange(len(stratum)), stratum, predicted, reference, pixel_count=ones, unit_count=ones
    )


@pytest.fixture
def olofsson_samples():
    predicted, reference = np.divmod(np.repeat(np.arange(16), OLOFSSON_COUNTS.ravel()), 4)
    return make_point_units(predicted, predicted, reference)


def test_kappa_matches_scikit_learn():
    assert accuracy.compute_kappa(MATRIX) == pytest.approx(metrics.cohen_kappa_score(PREDICTED, REFERENCE))


def test_overall_accuracy_matches_scikit_learn():
    assert accuracy.compute_overall_accuracy(MATRIX) == pytest.approx(
        metrics.accuracy_score(REFERENCE, PREDICTED)
    )


def test_users_accuracy_matches_scikit_learn_precision():
    expected = metrics.precision_score(REFERENCE, PREDICTED, average=None)
    assert accuracy.compute_users_accuracy(MATRIX) == pytest.approx(expected)


def test_producers_accuracy_matches_scikit_learn_recall():
    expected = metrics.recall_score(REFERENCE, PREDICTED, average=None)
    assert accuracy.compute_producers_accuracy(MATRIX) == pytest.approx(expected)


def test_overall_accuracy_is_none_without_samples():
    assert accuracy.compute_overall_accuracy(np.zeros((2, 2))) is None


def test_kappa_is_none_for_single_class():
    assert accuracy.compute_kappa(np.array([[5, 0], [0, 0]])) is None


def test_ratio_interval_matches_olofsson_equation_5(olofsson_samples):
    row_totals = OLOFSSON_COUNTS.sum(axis=1)
    users = OLOFSSON_COUNTS.diagonal() / row_totals
    expected = 1.96 * np.sqrt((OLOFSSON_FRACTIONS**2 * users * (1 - users) / (row_totals - 1)).sum())
    is_correct = olofsson_samples.predicted == olofsson_samples.reference
    actual = olofsson_samples.estimate_ratio_interval(OLOFSSON_FRACTIONS, is_correct, np.ones(640, bool))
    assert actual == pytest.approx(expected)


def test_domain_intervals_of_entire_map_match_olofsson(olofsson_samples):
    estimate = StratifiedEstimate.from_domain(olofsson_samples, np.ones(640, bool), OLOFSSON_FRACTIONS, 4)
    assert 900_000 * estimate.intervals == pytest.approx([6158, 3756, 15510, 16282], abs=1)  # hectares


def test_domain_intervals_have_nominal_coverage_with_strata_of_another_map():
    truth = make_class_blobs((200, 200), 3)
    is_error = np.random.default_rng(0).random(truth.shape) < 0.25
    predicted = np.where(is_error, make_class_blobs((200, 200), 3, seed=1), truth)
    strata = make_class_blobs((200, 200), 2, seed=5).ravel()
    stratum_pixels = [np.flatnonzero(strata == stratum) for stratum in (0, 1)]
    is_west = np.arange(40_000) % 200 < 100
    true_fractions = np.bincount(truth[:, :100].ravel()) / 20_000

    rng, is_covered = np.random.default_rng(0), []
    for _ in range(300):
        indices = np.concatenate([rng.choice(stratum_pixels[0], 80), rng.choice(stratum_pixels[1], 240)])
        samples = make_point_units(
            *(values.ravel()[indices].astype(int) for values in (strata, predicted, truth))
        )
        estimate = StratifiedEstimate.from_domain(samples, is_west[indices], np.bincount(strata) / 40_000, 3)
        is_covered.append(abs(estimate.area_fractions - true_fractions) < estimate.intervals)
    assert np.mean(is_covered) == pytest.approx(0.95, abs=0.025)


def test_pooled_units_give_same_intervals_as_separate_units():
    rng, fractions = np.random.default_rng(0), np.array([0.5, 0.3, 0.2])
    predicted, reference = rng.integers(0, 3, (2, 30))
    pixel_counts, unit_counts = rng.integers(1, 9, (2, 30))
    pooled = SampleUnits(
        np.arange(30),
        predicted,
        predicted,
        reference,
        pixel_count=pixel_counts * unit_counts,
        unit_count=unit_counts,
    )
    columns = (column.repeat(unit_counts) for column in (predicted, predicted, reference, pixel_counts))
    separate = SampleUnits(np.arange(unit_counts.sum()), *columns, unit_count=np.ones(unit_counts.sum()))

    def compute_intervals(units):
        is_correct = units.predicted == units.reference
        accuracy_interval = units.estimate_ratio_interval(fractions, is_correct, units.pixel_count > 0)
        return [*StratifiedEstimate.from_samples(units, fractions, 3).intervals, accuracy_interval]

    assert compute_intervals(pooled) == pytest.approx(compute_intervals(separate))
