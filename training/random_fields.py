"""Random fields, oil outlines and crops: the components of every simulated example."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

DEFAULT_SIZE = 160
_CACHED_FIELD_SIZE = 512
Item = TypeVar("Item")


class FieldSampler:
    """A random generator of square planes.

    It samples from precomputed fields and trails, as generating new ones would take longer than training.

    Parameters
    ----------
    seed : int
    size : int
        The edge length of each plane, below 512.
    trail_count : int
        The number of trail masks to precompute.
    """

    def __init__(self, seed: int, size: int = DEFAULT_SIZE, trail_count: int = 1500) -> None:
        self.rng, self.size = np.random.default_rng(seed), size
        self.grid = np.indices((size, size), np.float32) - size / 2  # rows and columns from the centre
        self._scales = np.geomspace(0.3, 48, 16)
        self._fields = [[self._generate_field(scale) for _ in range(4)] for scale in self._scales]
        self._trails = [self._generate_trails(float(width)) for width in np.geomspace(1.6, 16, trail_count)]

    def sample_bernoulli(self, probability: float) -> bool:
        """Return True with this probability."""
        return self.rng.random() < probability

    def sample_uniform(self, low: float, high: float) -> float:
        """Sample uniformly from [low, high)."""
        return low + (high - low) * self.rng.random()

    def sample_log_uniform(self, low: float, high: float) -> float:
        """Sample from [low, high), uniformly in the logarithm."""
        return low * (high / low) ** self.rng.random()

    def choose(self, items: Sequence[Item]) -> Item:
        """Return one item, with equal probabilities."""
        return items[self.rng.integers(len(items))]

    def sample_orientation(self, array: np.ndarray) -> np.ndarray:
        """Apply a random one of the eight rotations and flips to the last two axes."""
        array = array[..., :: self.choose((1, -1)), :: self.choose((1, -1))]
        return array.swapaxes(-1, -2) if self.sample_bernoulli(0.5) else array

    def sample_field(self, min_scale: float, max_scale: float) -> np.ndarray:
        """Sample a Gaussian random field of unit variance, with a correlation length in this range of pixels."""
        scale = self.sample_log_uniform(min_scale, max_scale)
        field = self.choose(self._fields[np.abs(np.log(self._scales / scale)).argmin()])
        top, left = self.rng.integers(_CACHED_FIELD_SIZE - self.size, size=2)
        return self.sample_orientation(field[top : top + self.size, left : left + self.size]) * self.choose(
            (1, -1)
        )

    def sample_ramp(self) -> np.ndarray:
        """Sample a linear ramp from about -1 to 1, in a random direction."""
        angle = self.sample_uniform(0, 2 * np.pi)
        return (self.grid[0] * float(np.cos(angle)) + self.grid[1] * float(np.sin(angle))) * (2 / self.size)

    def sample_trails(self, reduction: int = 1, thin: bool = False) -> np.ndarray:
        """Sample the coverage, in [0, 1], of one or a few ship trails or seeps, downsampled by `reduction`."""
        count = len(self._trails)
        masks = self._trails[count // 4 : 2 * count // 3] if thin else self._trails
        coverage = np.asarray(Image.fromarray(self.choose(masks)).reduce(reduction)) * np.float32(1 / 255)
        margin = self.size - len(coverage)
        padding = [(offset, margin - offset) for offset in self.rng.integers(margin + 1, size=2)]
        return self.sample_orientation(np.pad(coverage, padding))

    def sample_blobs(
        self,
        min_scale: float = 5,
        max_scale: float = 40,
        max_fraction: float = 0.6,
        min_fraction: float = 0.02,
    ) -> np.ndarray:
        """Sample the coverage, in [0, 1], of irregular patches that occupy this range of fractions of the plane."""
        scale = self.sample_log_uniform(min_scale, max_scale)
        field = self.sample_field(scale, scale) + self.sample_uniform(0.1, 0.45) * self.sample_field(
            scale / 6, scale / 2
        )
        field += self.sample_uniform(0, 0.12) * self.sample_field(0.7, 2)
        threshold = np.quantile(field[::8, ::8], 1 - self.sample_log_uniform(min_fraction, max_fraction))
        return np.clip((field - float(threshold)) * scale / self.sample_log_uniform(0.7, 5) + 0.5, 0, 1)

    def sample_crop(
        self, stack: np.ndarray, zoom: float, centre: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Sample a rotated square crop, by nearest neighbour because interpolation would smooth the speckle.

        Parameters
        ----------
        stack : (planes, rows, columns) array
        zoom : float
            Source pixels per output pixel.
        centre : (2,) array, optional
            The row and column of the centre, which is random by default.

        Returns
        -------
        crop : (planes, size, size) array
        inside : (size, size) bool array
            The pixels that lie inside `stack`.
        """
        shape = np.array(stack.shape[1:])
        inset = np.minimum(0.42 * self.size * zoom, shape / 2)
        centre = self.rng.uniform(inset, shape - inset) if centre is None else centre
        row, column = np.clip(centre, inset, shape - inset).tolist()
        angle = self.sample_uniform(0, 2 * np.pi) if self.sample_bernoulli(0.4) else 0
        cos, sin, (ys, xs) = zoom * float(np.cos(angle)), zoom * float(np.sin(angle)), self.grid
        # The offset makes the cast to integer round negative coordinates down.
        rows = (cos * ys - sin * xs + (row + 1024)).astype(np.int32) - 1024
        columns = (sin * ys + cos * xs + (column + 1024)).astype(np.int32) - 1024
        inside = (rows >= 0) & (rows < shape[0]) & (columns >= 0) & (columns < shape[1])
        flat_indices, inside = self.sample_orientation(
            np.array([(rows * int(shape[1]) + columns) * inside, inside])
        )
        return stack.reshape(len(stack), -1).take(flat_indices, axis=1), inside > 0

    def _generate_field(self, scale: float) -> np.ndarray:
        """Filter white noise with an anisotropic Gaussian, in the frequency domain."""
        row_frequencies = np.fft.fftfreq(_CACHED_FIELD_SIZE)[:, None]
        column_frequencies = np.fft.rfftfreq(_CACHED_FIELD_SIZE)
        angle = self.sample_uniform(0, np.pi)
        anisotropy = self.sample_log_uniform(1, 2.2) if scale > 0.8 else 1
        parallel = row_frequencies * np.cos(angle) + column_frequencies * np.sin(angle)
        perpendicular = row_frequencies * np.sin(angle) - column_frequencies * np.cos(angle)
        gain = np.exp(
            -2 * (np.pi * scale) ** 2 * ((parallel * anisotropy) ** 2 + (perpendicular / anisotropy) ** 2)
        )
        noise = np.fft.irfft2(np.fft.rfft2(self.rng.standard_normal((_CACHED_FIELD_SIZE,) * 2)) * gain)
        return ((noise - noise.mean()) / noise.std()).astype(np.float32)

    def _generate_trails(self, max_width: float) -> np.ndarray:
        """Draw tapering random walks at twice the resolution, and return their 8-bit coverage."""
        canvas = Image.new("L", (2 * self.size,) * 2)
        draw, course = ImageDraw.Draw(canvas), self.sample_uniform(0, 2 * np.pi)
        for _ in range(self.choose((1, 1, 1, 1, 2, 2, 3, 5))):
            length = int(self.sample_log_uniform(25, 1.6 * self.size))
            noise = ndimage.gaussian_filter1d(
                self.rng.standard_normal((3, length)), self.sample_log_uniform(2, 10)
            )
            noise /= noise.std(axis=1, keepdims=True)
            initial_heading = course + self.sample_uniform(-0.3, 0.3)
            headings = initial_heading + np.cumsum(noise[0]) * self.sample_log_uniform(0.001, 0.04)
            headings += noise[2] * self.sample_uniform(0, 0.35)
            if self.sample_bernoulli(0.25):  # a change of course
                headings[self.rng.integers(length) :] += self.sample_uniform(-1.8, 1.8)
            path = np.cumsum([np.cos(headings), np.sin(headings)], axis=1).T
            path += self.rng.uniform(0.2, 0.8, 2) * self.size - path.mean(axis=0)
            phases = np.pi * np.linspace(0.03, 0.97, length) ** self.sample_log_uniform(0.5, 2)
            taper = np.sin(phases) ** self.sample_uniform(0, 1)
            radii = (
                max_width
                * self.sample_uniform(0.6, 1)
                * taper
                * (1 + self.sample_uniform(0, 0.45) * noise[1])
            )
            for (x, y), radius in zip(2 * path, radii):
                if radius > 0.7:
                    draw.ellipse((x - radius, y - radius, x + radius, y + radius), 255)
        coverage = np.asarray(canvas.reduce(2), np.float32)
        displacement = self.sample_field(1, 4) * max_width * self.sample_uniform(0, 0.3)
        offsets = np.array([displacement * np.cos(course + 1), displacement * np.sin(course + 1)])
        coverage = ndimage.map_coordinates(coverage, self.grid + self.size / 2 + offsets, order=1)
        return ndimage.gaussian_filter(coverage, min(self.sample_log_uniform(0.4, 2), max_width / 4)).astype(
            np.uint8
        )
