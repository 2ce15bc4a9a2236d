import numpy as np
import pytest
from skimage.transform import downscale_local_mean, resize
from support.oil import make_uniform_noise
from terrasift.core.oil.method.resampling import compute_block_means, resize_planes

PLANES = make_uniform_noise(0, 2, 30, 45)
UPSAMPLED = resize(PLANES, (2, 120, 180), order=1, mode="edge")


def test_compute_block_means_matches_scikit_image():
    assert compute_block_means(PLANES, 3) == pytest.approx(downscale_local_mean(PLANES, (1, 3, 3)), abs=1e-6)


def test_compute_block_means_ignores_nodata():
    planes = np.full((1, 4, 8), np.nan, np.float32)
    planes[0, 1, 2] = 7
    np.testing.assert_array_equal(compute_block_means(planes, 4).ravel(), [7, np.nan])


def test_resize_planes_matches_scikit_image():
    assert resize_planes(PLANES, (120, 180)) == pytest.approx(UPSAMPLED, abs=1e-6)


def test_resize_planes_with_slices_equals_crop_of_full_result():
    slices = slice(17, 64), slice(100, 180)
    assert resize_planes(PLANES, (120, 180), slices) == pytest.approx(UPSAMPLED[(..., *slices)], abs=1e-5)
