"""A cross-validated test of whether context features improve the classifier."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from .ga_pso_bp import train_draft_network
from .spatial_folds import group_samples, make_spatial_folds

MAX_SAMPLES = 12_000
MIN_TEST_DISTANCE = 12  # pixels; closer samples of one class have the same context, which inflates the gain
MIN_SITE_COUNT = 8
MIN_GAIN = 0.02
MIN_Z_SCORE = 2.5


@dataclass(frozen=True)
class ContextGain:
    """The increase that context gives in the probability of the true class, over held-out sites."""

    site_count: int = 0
    mean: float = 0
    standard_error: float = 0

    @property
    def is_significant(self) -> bool:
        threshold = max(MIN_GAIN, MIN_Z_SCORE * self.standard_error)
        return self.site_count >= MIN_SITE_COUNT and self.mean > threshold


def estimate_context_gain(
    features: np.ndarray,
    labels: np.ndarray,
    sites: np.ndarray,
    coordinates: np.ndarray,
    scene_pixels: np.ndarray,
    rng: np.random.Generator,
) -> ContextGain:
    """Compare draft networks with and without context by spatial cross-validation.

    Parameters
    ----------
    features : (feature_count, sample_count) float32 array
        The bands, followed by the context features.
    labels, sites : (sample_count,) int arrays
        Each sample's 0-based class and its site.
    coordinates : (2, sample_count) int array
        Each sample's row and column.
    scene_pixels : (band_count, pixel_count) float32 array
        A random sample of the scene's bands.
    rng : numpy.random.Generator
    """
    groups = group_samples(sites, *coordinates)
    if len(np.unique(groups)) < MIN_SITE_COUNT:
        return ContextGain()
    selected = _select_subsample(groups, rng)
    features, labels, groups = features[:, selected], labels[selected], groups[selected]
    rows, columns = coordinates[:, selected]
    band_count = len(scene_pixels)

    def predict_true_class_probability(inputs: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        network = train_draft_network(
            inputs[:, train],
            labels[train],
            class_count=int(labels.max()) + 1,
            scene_pixels=scene_pixels,
            rng=rng,
            context_feature_count=len(inputs) - band_count,
        )
        probabilities = network.predict_probabilities(inputs[:, test])[1]
        return probabilities[labels[test], np.arange(len(test))]

    # The third coordinate separates the classes, so that a query finds only samples of the same class.
    positions = np.column_stack([rows, columns, 2 * MIN_TEST_DISTANCE * labels])
    gains = np.full(len(labels), np.nan)
    for fold in make_spatial_folds(labels, sites[selected], rows=rows, columns=columns, rng=rng):
        distances = KDTree(positions[fold.train]).query(positions, distance_upper_bound=MIN_TEST_DISTANCE)[0]
        test = np.flatnonzero(fold.test & np.isinf(distances))
        without_context = predict_true_class_probability(features[:band_count], fold.train, test)
        with_context = predict_true_class_probability(features, fold.train, test)
        gains[test] = with_context - without_context

    is_tested = ~np.isnan(gains)
    group_indices = np.unique(groups[is_tested], return_inverse=True)[1]
    site_gains = np.bincount(group_indices, gains[is_tested]) / np.bincount(group_indices)
    if len(site_gains) < 2:
        return ContextGain()
    standard_error = float(site_gains.std(ddof=1) / np.sqrt(len(site_gains)))
    return ContextGain(len(site_gains), float(site_gains.mean()), standard_error)


def _select_subsample(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Select the indices of at most MAX_SAMPLES samples, discarding mainly from large groups."""
    _, group_indices, group_sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return np.sort(np.argsort(rng.random(len(groups)) * group_sizes[group_indices])[:MAX_SAMPLES])
