import numpy as np
import pytest
from terrasift.core.numerics.spectral_indices import (
    COVER_THRESHOLDS,
    ROLES,
    classify_grades,
    compute_albedo,
    compute_indices,
    compute_ndvi,
    fit_ddi_slope,
)

SAND = dict(zip(ROLES, np.float32([[0.15], [0.22], [0.30], [0.38], [0.50], [0.45]])))


def test_compute_indices_matches_published_formulas():
    actual = {name: float(values[0]) for name, values in compute_indices(SAND, slope=2).items()}
    expected = {
        "NDVI": 0.08 / 0.68,
        "MSAVI": (1.76 - (1.76**2 - 8 * 0.08) ** 0.5) / 2,
        "albedo": 0.0534 + 0.039 + 0.14174 + 0.0425 + 0.0324 - 0.0018,
        "TGSI": 0.15 / 0.67,
        "cover": (0.08 / 0.68 - 0.05) / 0.65,
        "DDI": 2 * 0.08 / 0.68 - 0.30724,
    }
    assert actual == pytest.approx(expected, rel=1e-5)


def test_classify_grades_follows_cover_thresholds():
    ndvi = 0.05 + 0.65 * np.array([0.9, 0.6, 0.4, 0.2, 0.05])
    bands = {"red": 0.3 * (1 - ndvi) / (1 + ndvi), "nir": np.full(5, 0.3)}
    assert classify_grades(bands, COVER_THRESHOLDS).tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("red", "nir", "grade"), [(0.03, -0.002, 6), (0.6, 0.55, 5)], ids=["water", "salt flat"]
)
def test_classify_grades_separates_water_from_salt_flat(red, nir, grade):
    bands = {"red": np.array([red]), "nir": np.array([nir])}
    assert classify_grades(bands, COVER_THRESHOLDS).tolist() == [grade]


def test_ddi_slope_is_perpendicular_to_albedo_regression():
    bands = {role: np.linspace(value[0], 0.04, 50) for role, value in SAND.items()}
    bands["nir"] = np.full(50, 0.38)
    covariance = np.cov(compute_ndvi(bands), compute_albedo(bands))
    assert fit_ddi_slope(bands) * covariance[0, 1] / covariance[0, 0] == pytest.approx(-1)
