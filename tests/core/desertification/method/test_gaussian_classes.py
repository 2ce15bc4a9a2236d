import numpy as np
import pytest
from scipy.stats import multivariate_normal
from terrasift.core.desertification.method.gaussian_classes import GaussianClasses


@pytest.fixture(scope="module")
def samples():
    rng = np.random.default_rng(0)
    pixels = np.hstack([rng.normal(size=(2, 2)) @ rng.normal(size=(2, 300)) + shift for shift in (0, 1, 3)])
    return pixels, np.repeat([0, 2, 5], 300)


def fit_reference(pixels, labels, label):
    return multivariate_normal(pixels[:, labels == label].mean(axis=1), np.cov(pixels[:, labels == label]))


def test_predictions_match_scipy_densities(samples):
    pixels, labels = samples
    densities = [fit_reference(pixels, labels, label).logpdf(pixels.T) for label in (0, 2, 5)]
    expected = np.array([0, 2, 5])[np.argmax(densities, axis=0)]
    assert (GaussianClasses.fit(pixels, labels).predict_labels(pixels) == expected).all()


def test_jeffries_matusita_matches_integral_of_densities(samples):
    pixels, labels = samples
    step = 0.04
    grid = np.dstack(np.mgrid[-14:14:step, -14:14:step])
    first, second = (np.sqrt(fit_reference(pixels, labels, label).pdf(grid)) for label in (0, 2))
    expected = ((first - second) ** 2).sum() * step**2
    assert GaussianClasses.fit(pixels, labels).compute_jeffries_matusita()[0, 2] == pytest.approx(
        expected, abs=1e-3
    )


def test_separability_is_independent_of_units(samples):
    pixels, labels = samples
    expected = GaussianClasses.fit(pixels, labels).compute_jeffries_matusita()
    actual = GaussianClasses.fit(pixels * [[1e4], [1e-4]] + 7, labels).compute_jeffries_matusita()
    assert actual == pytest.approx(expected)


def test_single_sample_class_and_degenerate_bands_are_classified():
    band = np.array([0.0, 0.1, 0.2, 0.1, 9.0])
    pixels, labels = np.array([band, band, np.full(5, 255.0)]), np.array([0, 0, 0, 0, 1])
    classes = GaussianClasses.fit(pixels, labels)
    assert classes.predict_labels(pixels + 0.01).tolist() == labels.tolist()
    assert classes.compute_jeffries_matusita()[0, 1] == pytest.approx(2)
