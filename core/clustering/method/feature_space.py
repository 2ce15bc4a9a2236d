"""The feature space in which pixels are clustered.

Bands are standardised, so their units have no effect. The directions in which neighbouring pixels differ most
(noise, texture, shading) are then attenuated, as in the minimum noise fraction transform.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...numerics.jit import compile_kernel

MAX_AXES = 16
BLOCK_SIZE = 512  # pixels
_STRIDE = BLOCK_SIZE + 16  # of workspace rows; with a power of two they would evict each other from the cache


@dataclass(frozen=True)
class FeatureSpace:
    """A linear map from pixels to points: `point = axes @ (pixel - mean)`. `inverse` is its pseudo-inverse."""

    mean: np.ndarray
    axes: np.ndarray
    inverse: np.ndarray

    @classmethod
    def fit(cls, pixels: np.ndarray, neighbours: np.ndarray) -> FeatureSpace:
        """Fit a space of at most MAX_AXES axes. Constant and duplicate bands are ignored.

        Parameters
        ----------
        pixels : (band_count, pixel_count) array
            A sample of the scene.
        neighbours : (band_count, pixel_count) array
            An adjacent pixel for each sampled one, from which the noise covariance is estimated.
        """
        mean = pixels.mean(axis=1, dtype=float)
        covariance = _compute_covariance(pixels - mean[:, None])
        standard_deviation = np.sqrt(covariance.diagonal())
        is_varying = pixels.max(axis=1) > pixels.min(axis=1)
        scale = np.divide(1, standard_deviation, out=np.zeros_like(standard_deviation), where=is_varying)
        is_duplicate = np.tril(np.abs(covariance * np.outer(scale, scale)) > 1 - 1e-9, -1).any(axis=1)
        standardisation = np.diag(scale)[is_varying & ~is_duplicate]
        if not len(standardisation):
            return cls(
                mean.astype(np.float32), np.zeros((1, len(mean)), np.float32), np.zeros((len(mean), 1))
            )

        noise = standardisation @ _compute_covariance(neighbours.astype(float) - pixels) @ standardisation.T
        noise_variances, noise_axes = np.linalg.eigh(noise)
        # Where neighbours differ as much as independent pixels (variance 2), the difference is not noise.
        noise_floor = noise_variances.mean() / max(1e-6, 1 - noise_variances.mean() / 2) + 1e-9
        attenuation = (noise_axes / np.sqrt(1 + noise_variances.clip(0) / noise_floor)).T @ standardisation
        variances, principal_axes = np.linalg.eigh(attenuation @ covariance @ attenuation.T)
        retained = np.flatnonzero(variances > 1e-10 * variances[-1])[::-1][:MAX_AXES]
        axes = principal_axes[:, retained].T @ attenuation
        inverse = covariance @ axes.T / variances[retained]
        return cls(mean.astype(np.float32), axes.astype(np.float32), inverse)

    def project(self, pixels: np.ndarray) -> np.ndarray:
        """Map float32 (band_count, pixel_count) pixels to float32 (axis_count, pixel_count) points."""
        axes = _pad_to_multiple_of_four(self.axes, 0, 1)
        points = np.empty((len(self.axes), pixels.shape[1]), np.float32)
        _project_pixels(
            pixels=np.ascontiguousarray(pixels),
            mean=self.mean,
            axes=axes,
            workspace=_allocate_workspace(sum(axes.shape)),
            points=points,
        )
        return points

    def assign_pixels(self, pixels: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """Return the index of each pixel's nearest centre, which is also its largest membership.

        This equals `assign_points(self.project(pixels), centres)`, without the intermediate array.
        """
        axes = _pad_to_multiple_of_four(self.axes, 0, 1)
        labels = np.empty(pixels.shape[1], np.uint8)
        _label_pixels(
            pixels=np.ascontiguousarray(pixels),
            mean=self.mean,
            axes=axes,
            workspace=_allocate_workspace(sum(axes.shape)),
            centres=_pad_to_multiple_of_four(centres, 1),
            labels=labels,
        )
        return labels

    def to_bands(self, centres: np.ndarray) -> np.ndarray:
        """Map (count, axis_count) centres to (count, band_count) values in the input's units."""
        return centres @ self.inverse.T + self.mean


def assign_points(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the uint8 index of each point's nearest centre.

    Parameters
    ----------
    points : (axis_count, point_count) float32 array
    centres : (cluster_count, axis_count) array
    """
    centres = _pad_to_multiple_of_four(centres, 1)
    labels = np.empty(points.shape[1], np.uint8)
    _label_points(np.ascontiguousarray(points), _allocate_workspace(centres.shape[1]), centres, labels)
    return labels


def _compute_covariance(deviations: np.ndarray) -> np.ndarray:
    return deviations @ deviations.T / deviations.shape[1]


def _allocate_workspace(row_count: int) -> np.ndarray:
    """Allocate `row_count` rows for a block's coordinates, followed by three for `_label_block`."""
    return np.zeros((row_count + 3) * _STRIDE, np.float32)


def _pad_to_multiple_of_four(matrix: np.ndarray, *axes: int) -> np.ndarray:
    """Pad the given axes of a matrix with zeros, for the kernels' unrolled loops."""
    shape = [length + -length % 4 * (axis in axes) for axis, length in enumerate(matrix.shape)]
    padded = np.zeros(shape, np.float32)
    padded[: matrix.shape[0], : matrix.shape[1]] = matrix
    return padded


@compile_kernel
def _project_block(
    pixels: np.ndarray, start: int, mean: np.ndarray, axes: np.ndarray, workspace: np.ndarray
) -> int:
    """Write a block's points to the first rows of `workspace`, and return the block's length.

    The loop is memory-bound, so each pass combines four rows, and all rows fit the L1 cache.
    """
    count, centred = min(BLOCK_SIZE, pixels.shape[1] - start), workspace[len(axes) * _STRIDE :]
    for band in range(len(mean)):
        values, band_mean, row = pixels[band, start:], mean[band], centred[band * _STRIDE :]
        for i in range(count):
            row[i] = values[i] - band_mean
    for axis in range(len(axes)):
        out = workspace[axis * _STRIDE :]
        for i in range(BLOCK_SIZE):
            out[i] = 0
        for band in range(0, len(mean), 4):
            rows, weights = centred[band * _STRIDE :], axes[axis, band:]
            a, b, c, d = weights[0], weights[1], weights[2], weights[3]
            for i in range(BLOCK_SIZE):
                partial_sum = out[i] + a * rows[i] + b * rows[_STRIDE + i]
                out[i] = partial_sum + c * rows[2 * _STRIDE + i] + d * rows[3 * _STRIDE + i]
    return count


@compile_kernel
def _project_pixels(
    pixels: np.ndarray, mean: np.ndarray, axes: np.ndarray, workspace: np.ndarray, points: np.ndarray
) -> None:
    for start in range(0, pixels.shape[1], BLOCK_SIZE):
        count = _project_block(pixels, start, mean, axes, workspace)
        for axis in range(len(points)):
            out, row = points[axis, start:], workspace[axis * _STRIDE :]
            for i in range(count):
                out[i] = row[i]


@compile_kernel
def _label_block(workspace: np.ndarray, centres: np.ndarray, labels: np.ndarray) -> None:
    """Fill `labels` with the nearest centre of each point in the first rows of `workspace`."""
    # Three rows: the squared distance, its running minimum, and the cluster of that minimum.
    state = workspace[len(workspace) - 3 * _STRIDE :]
    for i in range(BLOCK_SIZE):
        state[_STRIDE + i], state[2 * _STRIDE + i] = np.inf, 0
    for cluster in range(len(centres)):
        for axis in range(0, centres.shape[1], 4):
            rows, centre = workspace[axis * _STRIDE :], centres[cluster, axis:]
            a, b, c, d = centre[0], centre[1], centre[2], centre[3]
            for i in range(BLOCK_SIZE):
                u, v = rows[i] - a, rows[_STRIDE + i] - b
                w, x = rows[2 * _STRIDE + i] - c, rows[3 * _STRIDE + i] - d
                state[i] = state[i] + u * u + v * v + w * w + x * x
        label = np.float32(cluster)
        for i in range(BLOCK_SIZE):  # a maximum vectorises, whereas a conditional store does not
            square, minimum = state[i], state[_STRIDE + i]
            state[2 * _STRIDE + i] = max(state[2 * _STRIDE + i], label * np.float32(square < minimum))
            state[i], state[_STRIDE + i] = 0, min(minimum, square)
    for i in range(len(labels)):
        labels[i] = np.int32(state[2 * _STRIDE + i])


@compile_kernel
def _label_pixels(
    pixels: np.ndarray,
    mean: np.ndarray,
    axes: np.ndarray,
    workspace: np.ndarray,
    centres: np.ndarray,
    labels: np.ndarray,
) -> None:
    for start in range(0, pixels.shape[1], BLOCK_SIZE):
        count = _project_block(pixels, start, mean, axes, workspace)
        _label_block(workspace, centres, labels[start : start + count])


@compile_kernel
def _label_points(points: np.ndarray, workspace: np.ndarray, centres: np.ndarray, labels: np.ndarray) -> None:
    for start in range(0, points.shape[1], BLOCK_SIZE):
        count = min(BLOCK_SIZE, points.shape[1] - start)
        for axis in range(len(points)):
            values, row = points[axis, start:], workspace[axis * _STRIDE :]
            for i in range(count):
                row[i] = values[i]
        _label_block(workspace, centres, labels[start : start + count])
