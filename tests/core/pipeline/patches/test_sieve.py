"""The sieve filter behind MIN_PATCH, against scikit-image's labelling."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_dilation
from skimage.measure import label
from support.patches import NODATA, make_classes_with_nodata, map_class_array
from support.rasters import make_class_blobs

PIXEL_M2 = 100

random_cases = given(
    seed=st.integers(0, 999), sigma=st.sampled_from([0, 1, 2]), min_pixel_count=st.sampled_from([2, 9, 60])
)


def label_patches(classes):
    return label(classes, background=NODATA, connectivity=1)


def find_large_patches(labels, min_pixel_count):
    return (np.bincount(labels.ravel())[labels] >= min_pixel_count) & (labels > 0)


@random_cases
def test_sieve_is_independent_of_tile_size(tmp_path_factory, seed, sigma, min_pixel_count):
    classes, directory = make_classes_with_nodata(seed, sigma), tmp_path_factory.mktemp("run")
    _, expected = map_class_array(directory, classes, min_patch=PIXEL_M2 * min_pixel_count)
    _, actual = map_class_array(directory, classes, tile_size=16, min_patch=PIXEL_M2 * min_pixel_count)
    assert (actual == expected).all()


@random_cases
def test_sieve_replaces_only_small_patches_and_leaves_only_islands(
    tmp_path_factory, seed, sigma, min_pixel_count
):
    classes, directory = make_classes_with_nodata(seed, sigma), tmp_path_factory.mktemp("run")

    result, sieved = map_class_array(directory, classes, min_patch=PIXEL_M2 * min_pixel_count)

    assert ((sieved == NODATA) == (classes == NODATA)).all()
    assert result.areas.table.column("pixels") == np.bincount(sieved.ravel(), minlength=256)[:4].tolist()
    assert (sieved == classes)[find_large_patches(label_patches(classes), min_pixel_count)].all()
    labels = label_patches(sieved)
    is_large = find_large_patches(labels, min_pixel_count)
    assert not (binary_dilation(is_large) & ~is_large & (sieved != NODATA)).any()
    islands = label(classes != NODATA, connectivity=1)
    for small_label in np.unique(labels[~is_large & (labels > 0)]):
        island = islands == islands[labels == small_label][0]
        assert island.sum() < min_pixel_count or len(np.unique(labels[island])) > 1


def test_sieve_removes_patch_wider_than_growth_radius(tmp_path):
    classes = np.zeros((300, 300), np.uint8)
    classes[50:230, 60:240] = 1
    _, sieved = map_class_array(tmp_path, classes, tile_size=64, min_patch=PIXEL_M2 * 40_000)
    assert not sieved.any()


def test_sieve_does_not_fill_noisy_area_from_distant_patch(tmp_path):
    classes = np.zeros((120, 120), np.uint8)
    classes[:, 20:] = 1 + make_class_blobs((120, 100), 3, sigma=1.5)
    _, sieved = map_class_array(tmp_path, classes, min_patch=PIXEL_M2 * 600)
    assert (sieved == 0).mean() < 0.3
