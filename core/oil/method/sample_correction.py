"""Correction of a stimulus by the user's samples, with Gaussian process regression.

The stimulus is the prior mean. The covariance has three terms: similar appearance at any distance, similar
appearance nearby, and close proximity. A first sample therefore affects the whole scene, and a later one
always corrects its own neighbourhood. The process is evaluated on a grid of nodes, coarser than the cells.

A descriptor is a column with these rows: the encoder's embedding, if any; local appearance features; the
prior mean; and two coordinates.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ...numerics.gaussian import MaskedGaussianFilter
from ...numerics.jit import compile_kernel
from ...numerics.slices import PlaneSlices, expand_slices
from .optical_inputs import to_opponent_colours
from .resampling import compute_block_means, resize_planes, resize_valid_pixels
from .stimulus import Stimulus, to_probability

_PRIOR_ROW = -3
_APPEARANCE_ROWS, _COORDINATE_ROWS = slice(_PRIOR_ROW), slice(-2, None)
_TARGET_NODE_COUNT, _MAX_NODE_SIZE = 90_000, 4
_MAX_DISTANCE_UNIT = 400  # nodes; the unit of distance is the scene's longer side, up to this limit
_FINE_SIGMA, _COARSE_SIGMA = 1.0, 4.0  # nodes
_MAX_LABELLED_NODES, _MAX_PSEUDO_LABELS = 200, 24

# Each row (amplitude, a, b) is one term of the covariance, amplitude / (1 + a d_appearance² + b d_spatial²).
# d_appearance² is the mean squared difference of the appearance features, in standard deviations.
_COVARIANCE_TERMS = np.array([(0.7, 0.7, 0.03), (1.4, 3.5, 4), (0.7, 0.85, 130)], np.float32)
_EMBEDDING_WEIGHT, _FINE_WEIGHT, _COARSE_WEIGHT, _TEXTURE_WEIGHT = 0.31, 0.5, 0.12, 0.07  # in d_appearance²
_LABEL_VARIANCE = 2.0
_CLASS_IMBALANCE_OFFSET = 0.2  # users label oil as often as background, although oil is rarer
_LOG_ODDS_GAIN = 8.0  # from the process, which is about ±1 at a sample, to log odds
_PRIOR_AMPLITUDE = 0.5


def compute_prior_mean(log_odds: np.ndarray) -> np.ndarray:
    """Compute the prior mean of the Gaussian process, in (-0.5, 0.5), from the stimulus's log odds."""
    return _PRIOR_AMPLITUDE * (2 * to_probability(log_odds / 2) - 1)


@dataclass(frozen=True)
class NodeGrid:
    """The grid on which the Gaussian process is evaluated.

    Attributes
    ----------
    node_size : int
        The edge length of a node, in cells.
    features : (feature_count, rows, columns) array
        The local appearance features and then the prior mean, with NaN at nodata.
    embedding : array or None
        The encoder's embedding, on a coarser grid.
    coordinate_transform : (2, 3) array
        The affine transform from a node's centre (column, row) to the units of spatial distance.
    """

    node_size: int
    features: np.ndarray
    embedding: np.ndarray | None
    coordinate_transform: np.ndarray

    @classmethod
    def from_stimulus(cls, stimulus: Stimulus) -> NodeGrid:
        """Aggregate a stimulus and its image to nodes, and compute their features."""
        node_size = min(_MAX_NODE_SIZE, math.ceil(math.sqrt(stimulus.log_odds.size / _TARGET_NODE_COUNT)))
        strip_height = 64 * node_size
        strips = (
            np.s_[..., top : top + strip_height, :] for top in range(0, stimulus.shape[0], strip_height)
        )
        planes = np.hstack(
            [
                compute_block_means(
                    _compute_cell_features(stimulus.image[strip], stimulus.log_odds[strip]), node_size
                )
                for strip in strips
            ]
        )
        valid, planes = np.isfinite(planes[0]), np.nan_to_num(planes)
        fine_filter = MaskedGaussianFilter(valid, _FINE_SIGMA)
        coarse_filter = MaskedGaussianFilter(valid, _COARSE_SIGMA)
        smoothed = [smooth(plane) for smooth in (fine_filter, coarse_filter) for plane in planes[:-1]]
        texture = np.log(fine_filter(np.abs(planes[0] - smoothed[0])) + 0.004)
        features = np.where(valid, [*smoothed, texture, planes[-1]], np.float32(np.nan))
        distance_unit = min(max(valid.shape), _MAX_DISTANCE_UNIT)
        return cls(node_size, features, stimulus.embedding, np.eye(2, 3) / distance_unit)

    @property
    def shape(self) -> tuple[int, ...]:
        """The row and column counts of the nodes."""
        return self.features.shape[1:]

    def compute_descriptors(self, slices: PlaneSlices) -> np.ndarray:
        """Compute the descriptor of each node in `slices`, in row-major order."""
        features = self.features[(..., *slices)]
        embedding = (
            features[:0] if self.embedding is None else resize_planes(self.embedding, self.shape, slices)
        )
        return self._stack_descriptors(features, embedding, *np.mgrid[slices])

    def compute_descriptors_at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Compute the descriptors of the nodes with these row and column indices."""
        nodes = ((slice(row, row + 1), slice(column, column + 1)) for row, column in zip(rows, columns))
        return np.hstack([self.compute_descriptors(node) for node in nodes])

    def sample_descriptors(self) -> np.ndarray:
        """Compute the descriptors of the valid nodes in a regular sample of about 2,000."""
        step = math.ceil(math.sqrt(np.prod(self.shape) / 2000))
        features = self.features[:, ::step, ::step]
        embedding = (
            features[:0] if self.embedding is None else resize_planes(self.embedding, features.shape[1:])
        )
        descriptors = self._stack_descriptors(features, embedding, *(step * np.indices(features.shape[1:])))
        return descriptors[:, np.isfinite(descriptors[_PRIOR_ROW])]

    def _stack_descriptors(
        self, features: np.ndarray, embedding: np.ndarray, rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        coordinates = [
            column_scale * (columns + 0.5) + row_scale * (rows + 0.5) + offset
            for column_scale, row_scale, offset in self.coordinate_transform
        ]
        return np.array([*embedding, *features, *coordinates], np.float32).reshape(-1, rows.size)


def _compute_cell_features(image: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """Compute the brightness, the two opponent colours of an RGB image, and the prior mean."""
    image = image.astype(np.float32)
    if len(image) == 1:
        return np.array([np.log(image[0] + 0.05), compute_prior_mean(log_odds)])
    return np.array([*to_opponent_colours(image), compute_prior_mean(log_odds)])


@dataclass(frozen=True)
class LabelledNodes:
    """The training data of the Gaussian process.

    Attributes
    ----------
    descriptors : (descriptor_size, node_count) array
    labels : (node_count,) array
        1 for oil and -1 for background.
    precisions : (node_count,) array
        The relative inverse variance of each label.
    """

    descriptors: np.ndarray
    labels: np.ndarray
    precisions: np.ndarray

    @classmethod
    def from_cells(
        cls, nodes: NodeGrid, rows: np.ndarray, columns: np.ndarray, is_oil: np.ndarray, site_ids: np.ndarray
    ) -> LabelledNodes:
        """Select from 1 to 16 nodes for each site, according to its size, and at most 200 for each class.

        `rows`, `columns`, `is_oil` and `site_ids` have one element for each labelled cell.
        """
        rows, columns = rows // nodes.node_size, columns // nodes.node_size
        keys = (site_ids.astype(np.int64) * nodes.shape[0] + rows) * nodes.shape[1] + columns
        _, unique_indices = np.unique(keys, return_index=True)
        _, site_starts, site_sizes = np.unique(
            site_ids[unique_indices], return_index=True, return_counts=True
        )
        quotas = np.clip(np.sqrt(site_sizes) / 1.6, 1, 16)
        counts = np.maximum(quotas * min(1, _MAX_LABELLED_NODES / quotas.sum()), 1).astype(int)
        positions = [
            start + (np.arange(count) + 0.5) * size // count
            for start, size, count in zip(site_starts, site_sizes, counts)
        ]
        selected = unique_indices[np.concatenate(positions).astype(int)]
        precisions = np.repeat(np.maximum(1, 4 / counts), counts)
        retained = np.concatenate(
            [_limit_indices(np.flatnonzero(is_oil[selected] == label)) for label in (False, True)]
        )
        selected = selected[retained]
        descriptors = nodes.compute_descriptors_at(rows[selected], columns[selected])
        return cls(descriptors, 2.0 * is_oil[selected] - 1, precisions[retained])

    @classmethod
    def concatenate(cls, groups: Sequence[LabelledNodes]) -> LabelledNodes:
        """Concatenate the nodes of several groups, in order."""
        return cls(
            np.hstack([group.descriptors for group in groups]),
            np.hstack([group.labels for group in groups]),
            np.hstack([group.precisions for group in groups]),
        )


def _limit_indices(indices: np.ndarray) -> np.ndarray:
    """Select at most `_MAX_LABELLED_NODES` evenly spaced elements."""
    return indices[np.linspace(0, len(indices) - 1, min(len(indices), _MAX_LABELLED_NODES)).astype(int)]


@dataclass(frozen=True)
class SampleCorrection:
    """A fitted Gaussian process that corrects the log odds of a stimulus.

    Attributes
    ----------
    scales : (descriptor_size, 1) array
        The divisor of each descriptor row.
    descriptors : (descriptor_size, node_count) array
        The training descriptors, already divided by `scales`.
    weights : (node_count,) array
        The dual coefficients.
    is_rejection_only : bool
        Whether no sample is labelled as oil.
    """

    scales: np.ndarray
    descriptors: np.ndarray
    weights: np.ndarray
    is_rejection_only: bool

    @classmethod
    def fit(
        cls, labelled_nodes: LabelledNodes, scene_descriptors: np.ndarray, embedding_size: int
    ) -> SampleCorrection:
        """Fit the Gaussian process to labelled nodes.

        Parameters
        ----------
        labelled_nodes : LabelledNodes
        scene_descriptors : (descriptor_size, sample_size) array
            A sample of the whole scene. It sets the scales, and supplies a class that has no label.
        embedding_size : int
            The number of leading descriptor rows that are the encoder's embedding.
        """
        scene_descriptors = np.hstack([scene_descriptors, labelled_nodes.descriptors])
        scales = _compute_scales(labelled_nodes.descriptors, scene_descriptors, embedding_size)
        is_rejection_only = not (labelled_nodes.labels > 0).any()
        if len(set(labelled_nodes.labels)) == 1:
            pseudo_labelled = _select_pseudo_labels(labelled_nodes, scene_descriptors, scales)
            labelled_nodes = LabelledNodes.concatenate([labelled_nodes, pseudo_labelled])
        descriptors = labelled_nodes.descriptors / scales
        appearance_distances, spatial_distances = (
            cdist(rows.T, rows.T, "sqeuclidean")
            for rows in (descriptors[_APPEARANCE_ROWS], descriptors[_COORDINATE_ROWS])
        )
        covariance = sum(
            amplitude / (1 + a * appearance_distances + b * spatial_distances)
            for amplitude, a, b in _COVARIANCE_TERMS
        )
        noise = np.diag(_LABEL_VARIANCE / labelled_nodes.precisions)
        residuals = labelled_nodes.labels - _CLASS_IMBALANCE_OFFSET - descriptors[_PRIOR_ROW]
        weights = np.linalg.solve(covariance + noise, residuals)
        return cls(scales, descriptors, weights.astype(np.float32), is_rejection_only)

    def correct_log_odds(self, log_odds: np.ndarray, nodes: NodeGrid, slices: PlaneSlices) -> np.ndarray:
        """Compute the posterior log odds of the cells in `slices`, whose prior `log_odds` are given."""
        size = nodes.node_size
        rows, columns = (slice(span.start // size, -(-span.stop // size)) for span in slices)
        node_slices = expand_slices((rows, columns), 1, nodes.shape)[0]
        shape = [span.stop - span.start for span in node_slices]
        descriptors = nodes.compute_descriptors(node_slices) / self.scales
        residuals = _predict_residuals(descriptors, self.descriptors, self.weights, _COVARIANCE_TERMS)
        rows, columns = (
            slice(span.start - size * node_span.start, span.stop - size * node_span.start)
            for span, node_span in zip(slices, node_slices)
        )
        upsampled = resize_valid_pixels(residuals.reshape(1, *shape), (size * shape[0], size * shape[1]))
        return _LOG_ODDS_GAIN * (compute_prior_mean(log_odds) + np.nan_to_num(upsampled[0, rows, columns]))


def _compute_scales(
    labelled_descriptors: np.ndarray, scene_descriptors: np.ndarray, embedding_size: int
) -> np.ndarray:
    """Compute the divisor of each descriptor row.

    The labelled nodes have the same weight as the scene, whose variance is only noise where oil is rare.
    """
    deviations = labelled_descriptors - scene_descriptors.mean(axis=1, keepdims=True)
    variances = (scene_descriptors.var(axis=1) + (deviations**2).mean(axis=1)) / 2
    scales, local_rows = np.ones(len(scene_descriptors)), slice(embedding_size, _PRIOR_ROW)
    plane_count = len(scales[local_rows]) // 2
    row_weights = np.repeat(
        [_FINE_WEIGHT / plane_count, _COARSE_WEIGHT / plane_count, _TEXTURE_WEIGHT],
        [plane_count, plane_count, 1],
    )
    total_weight = 1 if embedding_size else 1 - _EMBEDDING_WEIGHT
    scales[local_rows] = (np.sqrt(variances[local_rows]) + 0.01) / np.sqrt(row_weights / total_weight)
    scales[:embedding_size] = math.sqrt(variances[:embedding_size].sum() / _EMBEDDING_WEIGHT) + 1e-6
    return scales[:, None].astype(np.float32)


def _select_pseudo_labels(
    labelled_nodes: LabelledNodes, scene_descriptors: np.ndarray, scales: np.ndarray
) -> LabelledNodes:
    """Select nodes that the stimulus assigns to the class that has no samples.

    Oil must be spatially distant from the samples, and background must differ from them in appearance.
    """
    label = -labelled_nodes.labels[0]
    rows = _COORDINATE_ROWS if label > 0 else _APPEARANCE_ROWS
    distances = cdist((scene_descriptors / scales)[rows].T, (labelled_nodes.descriptors / scales)[rows].T)
    distances = distances.min(axis=1)
    is_confident = label * scene_descriptors[_PRIOR_ROW] > 0.3 * _PRIOR_AMPLITUDE
    is_distant = distances > (0.2 if label > 0 else np.percentile(distances, 40))
    candidates = scene_descriptors[:, is_confident & is_distant]
    count = min(_MAX_PSEUDO_LABELS, candidates.shape[1])
    selected = np.linspace(0, candidates.shape[1] - 1, count).astype(int)
    return LabelledNodes(candidates[:, selected], np.full(count, label), np.full(count, 0.4))


@compile_kernel
def _predict_residuals(
    descriptors: np.ndarray, training_descriptors: np.ndarray, weights: np.ndarray, terms: np.ndarray
) -> np.ndarray:
    """Compute the posterior mean minus the prior mean for each descriptor, in chunks of 512."""
    residuals = np.zeros(descriptors.shape[1], np.float32)
    distances = np.zeros((2, 512), np.float32)
    appearance, spatial = distances[0], distances[1]
    for start in range(0, len(residuals), 512):
        chunk = residuals[start : start + 512]
        for training_index in range(len(weights)):
            for node in range(len(chunk)):
                appearance[node] = spatial[node] = 0
            for row in range(len(descriptors)):
                if row != len(descriptors) + _PRIOR_ROW:
                    values, centre = descriptors[row, start:], training_descriptors[row, training_index]
                    total = appearance if row < len(descriptors) + _PRIOR_ROW else spatial
                    for node in range(len(chunk)):
                        total[node] += (values[node] - centre) * (values[node] - centre)
            for term in range(len(terms)):
                amplitude, a, b = weights[training_index] * terms[term, 0], terms[term, 1], terms[term, 2]
                for node in range(len(chunk)):
                    chunk[node] += amplitude / (np.float32(1) + a * appearance[node] + b * spatial[node])
    return residuals
