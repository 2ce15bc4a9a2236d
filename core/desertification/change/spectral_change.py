"""The map of spectral change between two images, which needs no samples."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...imagery.scene import PixelBlock
from ...numerics.radiometry import RadiometricChange
from ...pipeline.mapping import CLASSES
from ...pipeline.writing import Arrays
from ..method.irmad import HALO, ChangeScorer
from .normalisation import select_least_changed

MAGNITUDE = "magnitude"  # the key of the predictor's second output


@dataclass(frozen=True)
class SpectralChangePredictor:
    """Thresholds the change score of a scene whose first `before_band_count` bands are the earlier date's."""

    scorer: ChangeScorer
    before_band_count: int
    threshold: float
    halo: int = HALO

    @classmethod
    def fit(cls, pixels: np.ndarray, before_band_count: int, threshold: float) -> SpectralChangePredictor:
        """Fit the score to a (band_count of both dates, pixel_count) random sample."""
        before, after = np.split(pixels, [before_band_count])
        anchor = None
        if len(before) == len(after):
            normalised = RadiometricChange.fit(after, before).transform(after)
            anchor = pixels[:, select_least_changed(before, normalised)]
        return cls(ChangeScorer.fit(before, after, anchor), before_band_count, threshold)

    def predict(self, pixels: PixelBlock) -> Arrays:
        """Return the codes 0 (unchanged) and 1 (changed), and the score as MAGNITUDE."""
        before, after = np.split(pixels.values, [self.before_band_count])
        scores = self.scorer.score_image(before, after, pixels.valid)
        return {CLASSES: (scores > self.threshold).view(np.uint8), MAGNITUDE: scores}
