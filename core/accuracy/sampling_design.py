"""The sample size and allocation of a stratified random sample (Olofsson et al. 2014)."""

from __future__ import annotations

import math

import numpy as np

from ..base.errors import TerraSiftError
from ..base.limits import MAX_FEATURES
from ..i18n import tr
from ..metrics.accuracy import Z_95
from ..raster.class_histogram import ClassHistogram

RARE_CLASS_POINTS = 50  # enough to estimate the user's accuracy of a class
_BISECTION_STEPS = 200


def compute_sample_size(histogram: ClassHistogram, half_width: float, accuracy: float) -> int:
    """Compute the number of points that estimates the overall accuracy to a given precision.

    The result is Olofsson's equation 13, increased until the precision also holds for `allocate_points`, which
    oversamples rare classes.

    Parameters
    ----------
    histogram : ClassHistogram
        The size of each class of the map.
    half_width : float
        The target half-width of the 95 % confidence interval, as a fraction.
    accuracy : float
        The expected overall accuracy, as a fraction.
    """
    point_variance, target_variance = accuracy * (1 - accuracy), (half_width / Z_95) ** 2
    total_weight = sum(histogram.weights.values())
    min_count = 2 * len(histogram.pixel_counts)
    max_count = min(MAX_FEATURES, sum(histogram.pixel_counts.values()))

    def compute_variance(count: int) -> float:
        return sum(
            (histogram.weights[code] / total_weight) ** 2 * point_variance / max(1, class_size - 1)
            for code, class_size in allocate_points(histogram, count).items()
        )

    count = max(min_count, math.ceil(point_variance / target_variance))
    while count < max_count and target_variance < compute_variance(count):
        count += 1 + count // 200
    return max(min_count, min(count, max_count))


def allocate_points(histogram: ClassHistogram, count: int) -> dict[int, int]:
    """Return the number of points for each class code, in proportion to area.

    Rare classes get a minimum of up to RARE_CLASS_POINTS, and no class gets more points than it has pixels.
    """
    codes = sorted(histogram.pixel_counts)
    if count < 2 * len(codes):
        raise TerraSiftError(
            tr(
                "COUNT={count} is too low, because each class needs two points; expected at least {minimum}.",
                count=count,
                minimum=2 * len(codes),
            )
        )
    pixel_counts = np.array([histogram.pixel_counts[code] for code in codes], float)
    areas = np.array([histogram.weights[code] for code in codes], float)
    count = min(count, int(pixel_counts.sum()))
    min_counts = np.minimum(pixel_counts, max(2, min(RARE_CLASS_POINTS, count // (2 * len(codes)))))

    # Bisect for the sampling density at which the clipped allocations sum to `count`.
    low, high = 0.0, 1 + (pixel_counts / areas.clip(1)).max()
    for _ in range(_BISECTION_STEPS):
        density = (low + high) / 2
        if np.clip(density * areas, min_counts, pixel_counts).sum() < count:
            low = density
        else:
            high = density

    # Round by the largest remainder method.
    exact = np.clip(high * areas, min_counts, pixel_counts)
    rounded = np.floor(exact + 1e-9).astype(int)
    rounded[np.argsort(rounded - exact, kind="stable")[: count - rounded.sum()]] += 1
    return dict(zip(codes, rounded.tolist()))
