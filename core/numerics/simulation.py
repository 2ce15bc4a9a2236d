"""Simulated scenes for the sample data. None shows a real location."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter, zoom

SCENE_SIZE = 400
YEARS = range(2006, 2026)
SERIES_STEP = 5  # the pixel size of the series, in scene pixels
LAND_CLASSES = ("water", "cropland", "grassland", "sand")
_SPECTRA = np.array(  # blue, green, red, NIR, SWIR1, SWIR2
    [
        [0.050, 0.065, 0.045, 0.025, 0.012, 0.008],
        [0.035, 0.070, 0.045, 0.420, 0.190, 0.090],
        [0.070, 0.105, 0.115, 0.270, 0.290, 0.190],
        [0.170, 0.250, 0.330, 0.400, 0.520, 0.480],
    ]
)


def _sample_noise_field(rng: np.random.Generator, sigma: float | tuple[float, float]) -> np.ndarray:
    """Return Gaussian-smoothed noise with a standard deviation of 1."""
    noise = gaussian_filter(rng.standard_normal((SCENE_SIZE, SCENE_SIZE)), sigma, mode="wrap")
    return noise / noise.std()


def simulate_dryland(rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the classes and the reflectance on two dates.

    Dunes expand in the east, and are revegetated in the west.
    """
    rows, columns = np.mgrid[:SCENE_SIZE, :SCENE_SIZE] / SCENE_SIZE
    dryness = _sample_noise_field(rng, (12, 22)) + 0.25 * _sample_noise_field(rng, 3)
    lake = np.hypot(rows - 0.3, columns - 0.3) + 0.015 * _sample_noise_field(rng, 10) < 0.11
    plots = np.kron(rng.random((16, 16)) < 0.65, np.ones((SCENE_SIZE // 16,) * 2, bool))
    vigour, dates = 1 + 0.06 * _sample_noise_field(rng, 5), []
    for drying in (0, 1.6 * (columns - 0.3)):
        classes = np.select([lake, plots & (dryness < -0.5), dryness + drying > 0.6], [0, 1, 3], 2)
        mixed = gaussian_filter(_SPECTRA.T[:, classes], (0, 0.6, 0.6)) * vigour
        dates.append(
            (classes, (mixed + 0.004 * rng.standard_normal(mixed.shape)).clip(0.001).astype(np.float32))
        )
    return dates


def simulate_slick(rng: np.random.Generator) -> np.ndarray:
    """Return each pixel's oil fraction, for a trail that widens as it drifts."""
    rows, columns = np.mgrid[:SCENE_SIZE, :SCENE_SIZE] / SCENE_SIZE
    trail_distance = np.abs(
        rows - 0.3 - 0.4 * columns - 0.06 * np.sin(9 * columns) + 0.008 * _sample_noise_field(rng, 6)
    )
    width = 0.075 * np.sin(np.pi * ((columns - 0.1) / 0.8).clip(0, 1) ** 1.6)
    return gaussian_filter((trail_distance < width - 1e-6).astype(float), 1)


def simulate_sar_sea(oil: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return speckled backscatter in linear power, which the oil fraction `oil` damps by up to 7 dB."""
    power = 0.03 * (1 + 0.05 * _sample_noise_field(rng, 25)) * (1 - 0.8 * oil)
    return (power * rng.gamma(4.4, 1 / 4.4, oil.shape)).astype(np.float32)[None]


def simulate_optical_sea(oil: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return an 8-bit RGB image of the sea with the oil fraction `oil`."""
    sea, crude = np.array([[28, 84, 122], [138, 84, 48]])[:, :, None, None]
    waves = 5 * _sample_noise_field(rng, (0.8, 2.5)) * (1 - 0.6 * oil) + 2 * _sample_noise_field(rng, 30)
    return (sea + oil * (crude - sea) + waves).clip(0, 255).astype(np.uint8)


def simulate_stained_soil(rng: np.random.Generator) -> np.ndarray:
    """Return an 8-bit RGB image of soil with two oil stains."""
    rows, columns = np.mgrid[:SCENE_SIZE, :SCENE_SIZE] / SCENE_SIZE
    relative_distance = np.minimum(
        np.hypot(rows - 0.35, columns - 0.4) / 0.11, np.hypot(rows - 0.7, columns - 0.68) / 0.07
    )
    oil = gaussian_filter((relative_distance + 0.15 * _sample_noise_field(rng, 7) < 1).astype(float), 1.2)
    soil = np.array([186, 160, 124])[:, None, None] * (
        1 + 0.05 * _sample_noise_field(rng, 0.8) + 0.03 * _sample_noise_field(rng, 12)
    )
    crude = np.array([44, 34, 25])[:, None, None] + _sample_noise_field(rng, 2)
    return (soil + oil * (crude - soil)).clip(0, 255).astype(np.uint8)


def simulate_dryland_series(
    classes: list[np.ndarray], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return monthly NDVI and rainfall (mm) for YEARS on coarser grids, from the first and last `classes`.

    The last years are dry, so all grassland declines. Only where the dunes expand is the decline
    greater than rainfall explains.
    """
    before, after = (
        date_classes[SERIES_STEP // 2 :: SERIES_STEP, SERIES_STEP // 2 :: SERIES_STEP]
        for date_classes in classes
    )
    elapsed_fraction = np.linspace(0, 1, len(YEARS))[:, None, None]
    wetness = 1.1 - 0.3 * elapsed_fraction**2 + 0.13 * rng.standard_normal((len(YEARS), 1, 1))
    rain = wetness * (330 + 8 * rng.standard_normal((len(YEARS), 4, 4)))
    relative_rainfall = (
        zoom(rain, (1, len(before) / 4, len(before) / 4), order=1, grid_mode=True, mode="nearest") / 330
    )
    class_greenness = np.array([0, 0.55, 0.3, 0.03])
    green = class_greenness[before] + elapsed_fraction * (class_greenness[after] - class_greenness[before])
    green *= np.where(before == 1, 1, relative_rainfall) * (1 + 0.06 * rng.standard_normal(green.shape))
    season = np.exp(-(((np.arange(12) - 6.5) / 2.2) ** 2))[:, None, None]
    ndvi = np.where(before == 0, -0.2, 0.08) + green[:, None] * season
    ndvi += 0.01 * rng.standard_normal(ndvi.shape)
    return ndvi.reshape(-1, *before.shape), (rain[:, None] * season / season.sum()).reshape(-1, 4, 4)
