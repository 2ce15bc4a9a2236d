import subprocess
import zipfile

import numpy as np
import pytest
import rasterio
from rasterio.enums import ColorInterp
from rasterio.windows import Window
from support.imagery import COLUMNS, DRYLAND_REFLECTANCE, SIX_BANDS, compute_grades
from support.rasters import make_class_blobs, read_band, simulate_imagery, write_raster
from support.scenes import read_full_scene
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.numerics.spectral_indices import ROLES
from terrasift.core.pipeline.rasters import open_raster
from terrasift.core.pipeline.run import Run
from terrasift.core.raster import caches
from terrasift.core.workflows.fuzzy_cluster import fuzzy_cluster

SCENE = simulate_imagery(make_class_blobs((60, 80), 3))


@pytest.mark.parametrize("sentinel", [np.nan, np.inf, -np.inf, -3.4e38, -1.7e308])
def test_non_finite_and_extreme_values_are_nodata(tmp_path, sentinel):
    values = SCENE.astype(float)
    values[1, 10:20, 30:35] = sentinel
    _, pixels = read_full_scene(write_raster(tmp_path / "scene.tif", values))
    assert (~pixels.valid).sum() == 50
    assert (pixels.values[:, pixels.valid] == SCENE[:, pixels.valid]).all()
    assert not pixels.values[:, ~pixels.valid].any()


def test_alpha_band_masks_multispectral_scene(tmp_path):
    alpha = np.full((1, 60, 80), 65535, np.uint16)
    alpha[0, :, 20:30] = 0
    path = write_raster(tmp_path / "scene.tif", np.concatenate([SCENE, alpha]))
    with rasterio.open(path, "r+") as dataset:
        dataset.colorinterp = [*dataset.colorinterp[:4], ColorInterp.alpha]
    _, pixels = read_full_scene(path)
    assert len(pixels.values) == 4
    assert (pixels.valid == (alpha[0] > 0)).all()


def test_nir_band_marked_as_alpha_is_imagery(tmp_path):
    _, pixels = read_full_scene(write_raster(tmp_path / "scene.tif", (SCENE // 8).astype(np.uint8)))
    assert len(pixels.values) == 4


@pytest.mark.parametrize("nodata", [None, 0])
def test_nir_band_marked_as_alpha_is_imagery_when_mostly_nodata(tmp_path, nodata):
    has_data = COLUMNS > 80
    path = write_raster(
        tmp_path / "scene.tif", (has_data * SIX_BANDS[:4] // 8).astype(np.uint8), nodata=nodata
    )
    with rasterio.open(path) as dataset:
        assert dataset.colorinterp[3] == ColorInterp.alpha
    scene, pixels = read_full_scene(path)
    assert len(scene.band_names) == 4
    assert (pixels.valid == has_data).all()


def test_vrt_inherits_band_names_of_its_sources(tmp_path):
    tile = write_raster(tmp_path / "tile.tif", DRYLAND_REFLECTANCE, names=ROLES)
    subprocess.run(["gdalbuildvrt", "-q", tmp_path / "mosaic.vrt", tile], check=True)
    assert (compute_grades(tmp_path / "mosaic.vrt") == compute_grades(tile)).all()


@pytest.fixture(scope="module")
def large_image():
    classes = np.kron(make_class_blobs((110, 110), 3), np.ones((20, 20), np.uint8))
    return (simulate_imagery(classes, 1) // 8).astype(np.uint8)


@pytest.fixture(scope="module")
def tiled_file_clusters(large_image, tmp_path_factory):
    directory = tmp_path_factory.mktemp("tiled")
    fuzzy_cluster(
        write_raster(directory / "tiled.tif", large_image, tiled=True), directory / "map.tif", clusters=3
    )
    return read_band(directory / "map.tif")


@pytest.mark.parametrize("layout", ["strips", "png", "zip"])
def test_storage_layout_does_not_change_map(tmp_path, large_image, tiled_file_clusters, layout):
    if layout == "png":
        path = write_raster(tmp_path / "scene.png", large_image, driver="PNG", zlevel=1)
    else:
        path = write_raster(tmp_path / "scene.tif", large_image, blockysize=1)
    if layout == "zip":
        with zipfile.ZipFile(tmp_path / "scene.zip", "w") as archive:
            archive.write(path, "scene.tif")
        path = f"/vsizip/{tmp_path}/scene.zip/scene.tif"
    fuzzy_cluster(path, tmp_path / "map.tif", clusters=3)
    assert (read_band(tmp_path / "map.tif") == tiled_file_clusters).all()


@pytest.mark.parametrize(
    ("name", "driver"), [("a.tif", "GTiff"), ("a.jpg", "JPEG"), ("a.png", "PNG"), ("a.bil", "ENVI")]
)
def test_truncated_file_is_rejected(tmp_path, name, driver):
    values = (simulate_imagery(make_class_blobs((300, 300), 3), 3, noise=80) // 8).astype(np.uint8)
    path = write_raster(tmp_path / name, values, driver=driver)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(TerraSiftError, match=f"{name} cannot be read"):
        fuzzy_cluster(path, tmp_path / "map.tif", clusters=2)
    assert not (tmp_path / "map.tif").exists()


def test_windows_sharing_cached_blocks_receive_independent_arrays(tmp_path, monkeypatch):
    monkeypatch.setattr(caches, "MAX_MEMORY_CACHE_BYTES", 6 * 3 * 32 * 32 * 2)
    rng = np.random.default_rng(0)
    values = rng.integers(100, 900, (3, 150, 170), np.uint16)
    path = write_raster(
        tmp_path / "a.tif", values, tiled=True, blockxsize=32, blockysize=32, compress="deflate"
    )
    windows = [Window(left, top, 40, 44) for left, top in rng.integers(0, 106, (200, 2)).tolist()]

    def read_and_overwrite(window):
        stored = reader.read(window)[0]
        copy = stored.copy()
        stored[:] = 0
        return copy

    with Run(threads=4).started() as run:
        reader = open_raster(path, run).reader
        for window, actual in zip(windows, run.map(read_and_overwrite, windows)):
            assert (actual == values[(..., *window.toslices())]).all()
