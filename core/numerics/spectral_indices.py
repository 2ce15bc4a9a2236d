"""Spectral indices of desertification.

Each function takes `bands`, a mapping from band role to an array of reflectance from 0 to 1, and works
element by element.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

Reflectance = Mapping[str, np.ndarray]

ROLES = ("blue", "green", "red", "nir", "swir1", "swir2")
SOIL_NDVI, CANOPY_NDVI = 0.05, 0.70
COVER_THRESHOLDS = (0.1, 0.3, 0.5, 0.7)
UNAFFECTED_GRADE, WATER_GRADE = 1, 6  # grades 2 to 5 range from slight to very severe
_ALBEDO_WEIGHTS = {"blue": 0.356, "red": 0.130, "nir": 0.373, "swir1": 0.085, "swir2": 0.072}


def compute_ndvi(bands: Reflectance) -> np.ndarray:
    """Compute the normalised difference vegetation index."""
    nir, red = _clip_to_positive(bands["nir"]), _clip_to_positive(bands["red"])
    return (nir - red) / (nir + red)


def compute_msavi(bands: Reflectance) -> np.ndarray:
    """Compute the modified soil-adjusted vegetation index in closed form, or MSAVI2 (Qi et al. 1994)."""
    nir, red = _clip_to_positive(bands["nir"]), _clip_to_positive(bands["red"])
    return (2 * nir + 1 - np.sqrt((2 * nir - 1) ** 2 + 8 * red)) / 2


def compute_albedo(bands: Reflectance) -> np.ndarray:
    """Compute the shortwave broadband albedo (Liang 2001) from all bands except green."""
    return sum(
        (weight * bands[role] for role, weight in _ALBEDO_WEIGHTS.items()),
        np.float32(-0.0018) * np.ones_like(bands["red"]),
    )


def compute_tgsi(bands: Reflectance) -> np.ndarray:
    """Compute the topsoil grain size index (Xiao et al. 2006)."""
    red, green, blue = (_clip_to_positive(bands[role]) for role in ("red", "green", "blue"))
    return (red - blue) / (red + green + blue)


def compute_vegetation_cover(bands: Reflectance) -> np.ndarray:
    """Compute fractional vegetation cover from 0 to 1, as a linear NDVI mixture of bare soil and canopy."""
    return np.clip((compute_ndvi(bands) - SOIL_NDVI) / (CANOPY_NDVI - SOIL_NDVI), 0, 1)


def is_water(bands: Reflectance) -> np.ndarray:
    """Return a mask of water.

    Clear water is nearly black in the near infrared. Turbid water is dark there, and darker in the infrared
    than in the visible bands.
    """
    visible = np.maximum(bands["red"], bands.get("green", bands["red"]))
    infrared = np.minimum(bands["nir"], bands.get("swir1", bands["nir"]))
    is_turbid = (bands["nir"] < 0.15) & (infrared < visible) & (bands["nir"] - bands["red"] < 0.05)
    return is_turbid | (bands["nir"] < 0.04)


def fit_ddi_slope(bands: Reflectance) -> float | None:
    """Fit k of the desertification difference index, DDI = k × NDVI - albedo.

    The index is perpendicular to the regression line of albedo on NDVI over land. The result is None if
    albedo does not decrease with NDVI.
    """
    is_land = ~is_water(bands)
    ndvi, albedo = compute_ndvi(bands)[is_land].astype(float), compute_albedo(bands)[is_land].astype(float)
    if is_land.sum() < 2 or not np.ptp(ndvi):
        return None
    regression_slope = float(np.polyfit(ndvi, albedo, 1)[0])
    return -1 / regression_slope if regression_slope < -0.05 else None


def compute_indices(bands: Reflectance, slope: float) -> dict[str, np.ndarray]:
    """Compute every index for which the bands are available, by name. `slope` is k of the DDI."""
    indices = {"NDVI": compute_ndvi(bands), "MSAVI": compute_msavi(bands)}
    if has_albedo_bands(bands):
        indices["albedo"] = compute_albedo(bands)
    if {"blue", "green"} <= set(bands):
        indices["TGSI"] = compute_tgsi(bands)
    indices["cover"] = compute_vegetation_cover(bands)
    if has_albedo_bands(bands):
        indices["DDI"] = slope * indices["NDVI"] - indices["albedo"]
    return indices


def has_albedo_bands(bands: Reflectance) -> bool:
    """Return whether `bands` include all roles that `compute_albedo` needs."""
    return set(_ALBEDO_WEIGHTS) <= set(bands)


def classify_grades(bands: Reflectance, thresholds: Sequence[float]) -> np.ndarray:
    """Return each pixel's uint8 desertification grade, or WATER_GRADE.

    Parameters
    ----------
    thresholds : sequence of float
        Vegetation cover fractions. The grade is UNAFFECTED_GRADE plus the number that exceed the cover.
    """
    cover = compute_vegetation_cover(bands)
    grades = np.full(cover.shape, UNAFFECTED_GRADE, np.uint8)
    for threshold in thresholds:
        grades += (cover < np.float32(threshold)).view(np.uint8)
    grades[is_water(bands)] = WATER_GRADE
    return grades


def _clip_to_positive(band: np.ndarray) -> np.ndarray:
    """Keep ratios stable over dark water, which atmospheric correction leaves slightly negative."""
    return np.maximum(band, np.float32(1e-4))
