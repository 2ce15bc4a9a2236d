"""Measure the detection rate of a gain in a single band, and the false-positive rate on real scenes.

scripts/run python -m terrasift.benchmarks.band_gain
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations

import numpy as np
import rasterio

from ..core.numerics.domain_shift import compute_band_percentiles, detect_single_band_gain
from .labelled_scenes import DATA
from .markdown import print_header, print_row

GAINS = (1.1, 1.25, 1.5, 2)
REGIONS = [  # glob patterns of the scenes, and band numbers
    (["lc-chiapas-landsat7/*_stack.tif"], range(1, 7)),
    (["lc-chiapas-landsat7/*_stack.tif"], range(1, 5)),
    (["lc-para-landsat5/landsat5_1988.tif"], range(1, 8)),
    (["lc-amazon-sentinel2/sentinel2_l2a.tif"], range(1, 13)),
    (["lc-slovenia-sentinel2/sentinel2_l1c.tif", "clouds-slovenia/scene[23].tif"], range(1, 14)),
    (["lc-slovenia-sentinel2/sentinel2_l1c.tif", "clouds-slovenia/scene[23].tif"], (2, 3, 4, 8)),
    (["lc-zion-landsat8/landsat8_dn.tif"], range(1, 5)),
    (["change-taizhou/landsat_*.tif"], range(1, 7)),
    (["change-costa-rica/landsat5_*.tif"], range(1, 5)),
    (["change-aral-sea/aral_????.jpg"], range(1, 4)),
]


def iter_subset_percentiles(values: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the band percentiles of a scene, its four halves, its quarters and its ninths."""
    for row_count, column_count in ((1, 1), (1, 2), (2, 1), (2, 2), (3, 3)):
        for strip in np.array_split(values, row_count, axis=1):
            for subset in np.array_split(strip, column_count, axis=2):
                yield compute_band_percentiles(subset.reshape(len(subset), -1))


def detect_simulated_gains(reference: np.ndarray, others: list[np.ndarray], gain: float) -> list[bool]:
    """Apply `gain` to each band of each of `others` in turn, and return whether it is detected."""
    return [
        bool(
            detect_single_band_gain(reference, other * np.where(is_changed, gain, 1)[:, None])[is_changed][0]
        )
        for other in others
        for is_changed in np.eye(len(reference), dtype=bool)
    ]


def main() -> None:
    """Print the false positives, and the detection rate for each of `GAINS`."""
    regions: list[list[np.ndarray]] = []
    for patterns, bands in REGIONS:
        regions.append([])
        for path in (path for pattern in patterns for path in sorted(DATA.glob(pattern))):
            with rasterio.open(path) as dataset:
                regions[-1] += iter_subset_percentiles(dataset.read(list(bands)))
    false_positives = [
        detect_single_band_gain(*pair).any() for region in regions for pair in permutations(region, 2)
    ]
    print_header("Real scenes, and parts of them", "pairs", "refused")
    print_row(len(false_positives), int(sum(false_positives)))
    print_header("A gain in one band: % refused", "", *map(str, GAINS))
    for name, others in (("the same ground", slice(1)), ("half of it", slice(1, 5))):
        detections = [
            [detect_simulated_gains(region[0], region[others], gain) for region in regions] for gain in GAINS
        ]
        print_row(
            name,
            *(100 * float(np.concatenate(gain_detections).mean()) for gain_detections in detections),
            digits=0,
        )


if __name__ == "__main__":
    main()
