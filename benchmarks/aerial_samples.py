"""The Dubai aerial images, with small training samples drawn at random from their reference masks."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from scipy import ndimage

from ..core.vector.features import Features
from .labelled_scenes import DATA

SAMPLES_PER_CLASS, SAMPLE_SIZE = 10, 7
TEST_TILES = "2468"  # the settings were tuned on the other tiles


@dataclass(frozen=True)
class AerialImage:
    """An aerial image, its reference mask and its training samples.

    Attributes
    ----------
    reference : (height, width) array
        Class codes, or 0 where unlabelled.
    squares : (sample_count, 3) array
        The class, top row and left column of each sample.
    """

    path: Path
    values: np.ndarray
    reference: np.ndarray
    squares: np.ndarray

    @classmethod
    def from_path(cls, path: Path, seed: int = 0) -> AerialImage:
        """Read an image, and sample each class that has at least 500 possible positions."""
        with (
            rasterio.open(path) as image,
            rasterio.open(path.parents[1] / "masks" / f"{path.stem}.png") as mask,
        ):
            values, reference = image.read().astype(np.float32), mask.read(1)
        rng, squares = np.random.default_rng(seed), []
        for code in range(1, 6):
            candidates = np.argwhere(ndimage.minimum_filter(reference == code, SAMPLE_SIZE, mode="constant"))
            if len(candidates) >= 500:
                squares += [
                    (code, *corner)
                    for corner in rng.choice(candidates, SAMPLES_PER_CLASS, replace=False) - SAMPLE_SIZE // 2
                ]
        return cls(path, values, reference, np.array(squares))

    @property
    def sample_ids(self) -> np.ndarray:
        """The number, from 1, of the sample at each pixel, or 0."""
        sample_ids = np.zeros(self.reference.shape, int)
        for number, (_, top, left) in enumerate(self.squares, 1):
            sample_ids[top : top + SAMPLE_SIZE, left : left + SAMPLE_SIZE] = number
        return sample_ids

    @property
    def features(self) -> Features:
        """The samples as polygons in pixel coordinates."""
        corners = SAMPLE_SIZE * np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
        return Features(
            [
                {
                    "geometry": {
                        "type": "Polygon",
                        "coordinates": [(corners + np.array([left, top])).tolist()],
                    },
                    "properties": {"class": int(code)},
                }
                for code, top, left in self.squares
            ]
        )


def list_aerial_paths(tiles: str) -> list[Path]:
    """Return the images of the tiles whose digits are in `tiles`."""
    return sorted((DATA / "dubai-aerial/images").glob(f"tile[{tiles}]_*.jpg"))
