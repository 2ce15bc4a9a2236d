"""A simulated user, who digitises samples from an image's true mask."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

RELATIVE_RADIUS = 0.015  # of a disc, as a fraction of the image's longer edge


@dataclass
class SimulatedUser:
    """The mask of oil `truth`, and the GeoJSON `samples` digitised so far, in pixel coordinates with y up."""

    truth: np.ndarray
    samples: list[dict[str, object]] = field(default_factory=list)

    def add_random_samples(
        self, rng: np.random.Generator, count: int, is_oil: bool, as_points: bool = False
    ) -> None:
        """Add `count` discs or points of one class, at least a disc's radius from its boundary if possible."""
        radius = RELATIVE_RADIUS * max(self.truth.shape)
        distances = ndimage.distance_transform_edt(self.truth == is_oil)
        for row, column in rng.choice(np.argwhere(distances >= min(radius, distances.max())), count):
            self._add_sample(row, column, 0 if as_points else radius)

    def correct_largest_error(self, oil: np.ndarray) -> None:
        """Add a disc at the deepest point of the largest connected error in the mapped mask `oil`."""
        error_labels = [ndimage.label(error)[0] for error in (self.truth & ~oil, oil & ~self.truth)]
        sizes = [np.bincount(labels.ravel(), labels.ravel() > 0) for labels in error_labels]
        index = int(sizes[1].max() > sizes[0].max())
        depths = ndimage.distance_transform_edt(np.pad(error_labels[index] == sizes[index].argmax(), 1))[
            1:-1, 1:-1
        ]
        row, column = np.unravel_index(depths.argmax(), depths.shape)
        self._add_sample(row, column, min(depths.max(), RELATIVE_RADIUS * max(self.truth.shape)))

    def _add_sample(self, row: int, column: int, radius: float) -> None:
        """Add a disc, or a point if `radius` is 0."""
        centre, angles = np.array([column + 0.5, -row - 0.5]), np.linspace(0, 2 * np.pi, 17)
        ring = centre + radius * np.column_stack([np.cos(angles), np.sin(angles)])
        geometry = (
            {"type": "Polygon", "coordinates": [ring.tolist()]}
            if radius
            else {"type": "Point", "coordinates": centre.tolist()}
        )
        self.samples.append({"geometry": geometry, "properties": {"oil": int(self.truth[row, column])}})
