import numpy as np
import pytest
from scipy.ndimage import binary_erosion
from support.rasters import make_class_blobs, simulate_imagery, write_raster
from support.scenes import read_valid_mask
from terrasift import Imagery

ROWS, COLUMNS = np.mgrid[:120, :150]
FOOTPRINT = (np.abs(ROWS - 60) / 58 + np.abs(COLUMNS - 75) / 90) < 1


def make_collared_image(band_count, fill=0, dtype="uint8"):
    values = simulate_imagery(make_class_blobs(FOOTPRINT.shape, 3), band_count, noise=40) // 8
    return np.where(FOOTPRINT, values, np.int16(fill)).astype(dtype)


@pytest.fixture(
    params=[
        ("uint8", 3, 0),
        ("uint8", 3, 255),
        ("uint8", 1, 0),
        ("uint16", 4, 0),
        ("float32", 1, 0),
        ("int16", 2, -9999),
    ],
    ids=str,
)
def collared_path(request, tmp_path):
    dtype, band_count, fill = request.param
    return write_raster(tmp_path / "scene.tif", make_collared_image(band_count, fill, dtype))


def test_undeclared_collar_is_masked(collared_path):
    assert (read_valid_mask(collared_path) == FOOTPRINT).all()


def test_keep_collar_leaves_collar_valid(collared_path):
    assert read_valid_mask(Imagery(collared_path, keep_collar=True)).all()


def test_black_interior_pixels_remain_valid(tmp_path):
    values = make_collared_image(3)
    values[:, 50:70, 60:90] = 0
    assert (read_valid_mask(write_raster(tmp_path / "scene.tif", values)) == FOOTPRINT).all()


def test_jpeg_collar_is_masked_despite_compression_noise(tmp_path):
    values = make_collared_image(1).repeat(3, axis=0)
    valid = read_valid_mask(write_raster(tmp_path / "scene.jpg", values, driver="JPEG", quality=85))
    assert valid[binary_erosion(FOOTPRINT, iterations=3, border_value=1)].all()
    assert valid[~FOOTPRINT].mean() < 0.005


def test_corner_that_fades_to_black_is_not_a_collar(tmp_path):
    noise = np.random.default_rng(0).normal(0, 3, ROWS.shape)
    values = (ROWS + COLUMNS - 60 + noise).clip(0, 200).astype(np.uint8)
    assert read_valid_mask(write_raster(tmp_path / "sar.tif", values)).all()
