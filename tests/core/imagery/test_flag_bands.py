import numpy as np
import pytest
import rasterio
import terrasift
from support.imagery import CLOUD, SIX_BANDS
from support.rasters import write_raster
from support.scenes import read_full_scene, read_valid_mask
from terrasift import Imagery, TerraSiftError

CHIAPAS_SCENES = (
    "lc-chiapas-landsat7/LE70220491999322EDC01_stack.tif",
    "lc-chiapas-landsat7/LE70220492002106EDC00_stack.tif",
)


@pytest.fixture(
    params=[
        ("QA_PIXEL", 21824, 22280, 1),
        ("QA_PIXEL", 5504, 0, 1),  # water lacks the clear bit; Earth Engine writes 0 for masked pixels
        ("QA_PIXEL", 21824, 23888, 1e-4),
        ("SCL", 4, 9, 1),
        ("SCL", 5, 3, 1e-4),
        ("QA60", 0, 1024, 1e-4),
        ("Fmask", 0, 4, 1),
        ("Fmask", 64, 66, 1),
        ("pixel_qa", 66, 224, 1),
        ("cloud_mask", 0, 1, 1),
        ("cloud_mask", 1, 0, 1),
        (None, 21824, 22280, 1),
        (None, 4, 9, 1),
        (None, 0, 4, 1),
    ],
    ids=str,
)
def cloudy_path(request, tmp_path):
    """Six bands with a bright cloud, and a flag band of each encoding."""
    name, clear_code, cloud_code, scale = request.param
    flags = np.where(CLOUD, cloud_code, clear_code)
    values = np.concatenate([np.where(CLOUD, SIX_BANDS + 4000, SIX_BANDS), flags[None]])
    values = values.astype(np.uint16) if scale == 1 else np.float32(values * scale)
    return write_raster(tmp_path / "scene.tif", values, names=[*"abcdef", name], nodata=0)


def test_flag_band_masks_cloud_and_is_excluded(cloudy_path):
    scene, pixels = read_full_scene(cloudy_path)
    assert len(scene.band_names) == 6
    assert (pixels.valid == ~CLOUD).all()


def test_flag_band_masks_selected_bands(cloudy_path):
    assert (read_valid_mask(Imagery(cloudy_path, [2, 3])) == ~CLOUD).all()


def test_keep_clouds_ignores_flag_band(cloudy_path):
    assert read_valid_mask(Imagery(cloudy_path, keep_clouds=True)).all()


def test_flags_in_extra_raster_mask_cloud(tmp_path):
    bands = {"B04": SIX_BANDS[0], "B08": SIX_BANDS[1], "SCL": np.uint8(4 + 5 * CLOUD)}
    paths = [write_raster(tmp_path / f"T51TWH_{name}_20m.tif", band) for name, band in bands.items()]
    scene, pixels = read_full_scene(Imagery(paths[0], extra_rasters=paths[1:]))
    assert scene.metadata.roles == {"red": 0, "nir": 1}
    assert (pixels.valid == ~CLOUD).all()


@pytest.fixture
def unknown_scheme_path(tmp_path):
    return write_raster(tmp_path / "scene.tif", np.concatenate([SIX_BANDS, np.uint16(2 + 5 * CLOUD)[None]]))


def test_unknown_scheme_requires_clear_values(unknown_scheme_path):
    with pytest.raises(TerraSiftError, match="CLEAR_VALUES"):
        read_full_scene(unknown_scheme_path)


def test_clear_values_decode_unknown_scheme(unknown_scheme_path):
    assert (read_valid_mask(Imagery(unknown_scheme_path, clear_values=[2])) == ~CLOUD).all()


def test_unnamed_fmask_in_real_stack_is_identified(data):
    with rasterio.open(data / CHIAPAS_SCENES[1]) as dataset:
        is_clear = dataset.read(8) == 0
    result = terrasift.monitor_desertification([data / name for name in CHIAPAS_SCENES], scale=1e-4)
    assert ((result.overall.map.read() != 255) == is_clear).all()


def test_fully_cloudy_scene_is_rejected(tmp_path):
    values = np.concatenate([SIX_BANDS, np.full_like(SIX_BANDS[:1], 9)])
    path = write_raster(tmp_path / "scene.tif", values, names=[*"abcdef", "SCL"])
    with pytest.raises(TerraSiftError, match="all cloud"):
        terrasift.fuzzy_cluster(path)
