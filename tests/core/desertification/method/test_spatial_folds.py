"""Spatial cross-validation folds keep test samples independent of training samples."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from terrasift.core.desertification.method.spatial_folds import BUFFER_PIXELS, make_spatial_folds

ROWS, COLUMNS = np.indices((40, 40)).reshape(2, -1)
for_random_sites = given(seed=st.integers(0, 999), site_size=st.sampled_from([1, 6, 20]))


def split_square_sites(seed, site_size):
    """Return the labels, sites and folds of a grid of square sites with random classes."""
    rng = np.random.default_rng(seed)
    sites = ROWS // site_size * 100 + COLUMNS // site_size
    labels = rng.integers(3, size=5000)[sites]
    return labels, sites, make_spatial_folds(labels, sites, rows=ROWS, columns=COLUMNS, rng=rng)


@for_random_sites
def test_folds_exist_and_have_disjoint_test_sets(seed, site_size):
    labels, _, folds = split_square_sites(seed, site_size)
    assert len(folds) >= 1 or len(set(labels)) == 1
    assert np.max(sum(fold.test.astype(int) for fold in folds)) <= 1


@for_random_sites
def test_training_samples_are_outside_the_buffer(seed, site_size):
    coordinates = np.column_stack([ROWS, COLUMNS])
    for fold in split_square_sites(seed, site_size)[2]:
        assert cdist(coordinates[fold.train], coordinates[fold.test], "chebyshev").min() > BUFFER_PIXELS


@for_random_sites
def test_every_tested_class_is_trained(seed, site_size):
    labels, _, folds = split_square_sites(seed, site_size)
    for fold in folds:
        assert set(labels[fold.test]) <= set(labels[fold.train])


@for_random_sites
def test_site_is_split_only_if_its_class_has_no_other(seed, site_size):
    labels, sites, folds = split_square_sites(seed, site_size)
    for fold in folds:
        for site in set(sites[fold.train]) & set(sites[fold.test]):
            assert len(set(sites[labels == labels[sites == site][0]])) == 1
