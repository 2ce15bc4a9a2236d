"""IR-MAD against the generalised eigenproblem of canonical correlation, and its invariances."""

import numpy as np
import pytest
from scipy import linalg
from terrasift.core.desertification.method.irmad import ChangeScorer, MadTransform

RNG = np.random.default_rng(0)
BEFORE = RNG.standard_normal((4, 5000))
AFTER = RNG.standard_normal((4, 4)) @ BEFORE + RNG.standard_normal((4, 5000))


def test_correlations_solve_generalised_eigenproblem():
    covariance = np.cov(BEFORE, AFTER)
    xx, xy, yy = covariance[:4, :4], covariance[:4, 4:], covariance[4:, 4:]
    expected = np.sqrt(linalg.eigvalsh(xy @ np.linalg.solve(yy, xy.T), xx))[::-1]
    assert MadTransform.fit(BEFORE, AFTER, iteration_count=1).correlations == pytest.approx(
        expected, abs=1e-3
    )


def test_chi_square_mean_is_variate_count():
    chi_square = MadTransform.fit(BEFORE, AFTER, iteration_count=1).compute_chi_square(BEFORE, AFTER)
    assert chi_square.mean() == pytest.approx(4, rel=0.01)


def test_score_is_invariant_to_gain_and_offset():
    rescaled = AFTER * np.array([[1e4], [0.5], [3], [20]]) + 100
    expected = ChangeScorer.fit(BEFORE, AFTER).score_pixels(BEFORE, AFTER)
    assert ChangeScorer.fit(BEFORE, rescaled).score_pixels(BEFORE, rescaled) == pytest.approx(
        expected, abs=0.01
    )


@pytest.mark.parametrize("pixels", [BEFORE, BEFORE[:1], np.ones((3, 100)), BEFORE[[0, 0, 1]], BEFORE[:, :2]])
def test_identical_images_have_negative_scores(pixels):
    assert (ChangeScorer.fit(pixels, pixels).score_pixels(pixels, pixels) < 0).all()
