import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import confusion_matrix, f1_score
from terrasift.core.desertification.comparison.scores import CandidateScores, compute_clustered_t_test


@pytest.mark.parametrize("pixels_per_site", [1, 50])
def test_clustered_t_test_counts_identical_pixels_of_site_once(pixels_per_site):
    values = np.random.default_rng(0).normal(0.3, 1, 12)
    half_width, p_value = compute_clustered_t_test(
        values.repeat(pixels_per_site), np.arange(12).repeat(pixels_per_site)
    )
    assert p_value == pytest.approx(stats.ttest_1samp(values, 0).pvalue)
    assert half_width == pytest.approx(stats.t.ppf(0.975, 11) * stats.sem(values))


def test_identical_predictions_do_not_differ():
    assert compute_clustered_t_test(np.zeros(6), np.arange(6) // 2) == (0, 1)


def test_single_site_has_no_interval():
    assert compute_clustered_t_test(np.ones(4), np.zeros(4, int)) == (None, None)


def test_f1_scores_match_scikit_learn():
    reference, predicted = np.random.default_rng(0).integers(0, 4, (2, 200))
    scores = CandidateScores(
        "BP", confusion_matrix(predicted, reference), None, None, areas_km2=[], seconds=0
    )
    assert scores.f1_scores == pytest.approx(f1_score(reference, predicted, average=None))
