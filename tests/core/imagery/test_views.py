import numpy as np
import pytest
import rasterio
from rasterio.transform import Affine
from rasterio.warp import Resampling, reproject
from support.rasters import LEFT, TOP, UTM, make_class_blobs, simulate_imagery, write_raster
from support.scenes import read_full_scene
from terrasift import Imagery, Run
from terrasift.core.imagery.cloud_flags import ZERO_IS_CLEAR
from terrasift.core.imagery.views import mask_reader, rescale_reader, stack_readers
from terrasift.core.pipeline.rasters import open_raster

SCENE = simulate_imagery(make_class_blobs((60, 80), 3))
CLOUDY_PIXEL = 9, 22


def test_complex_values_are_converted_to_power(tmp_path):
    _, pixels = read_full_scene(write_raster(tmp_path / "slc.tif", np.array([[3 + 4j, 2j]], np.complex64)))
    assert pixels.values.tolist() == [[[25, 4]]]


def test_bands_of_different_resolutions_stack_on_finest_grid(tmp_path):
    rng = np.random.default_rng(0)
    bands = {
        factor: rng.integers(1, 999, (60 // factor, 60 // factor)).astype(np.uint16) for factor in (2, 1, 6)
    }
    paths = [
        write_raster(
            tmp_path / f"B{factor}.tif", band, transform=Affine(10 * factor, 0, LEFT, 0, -10 * factor, TOP)
        )
        for factor, band in bands.items()
    ]
    scene, pixels = read_full_scene(Imagery(paths[0], extra_rasters=paths[1:]))
    assert scene.band_names == ("B2", "B1", "B6")
    assert (
        pixels.values == [np.kron(band, np.ones((factor, factor))) for factor, band in bands.items()]
    ).all()


def test_band_in_another_crs_matches_gdal_reprojection(tmp_path):
    values = np.arange(1, 901, dtype=np.uint16).reshape(30, 30)
    transform = Affine(0.0004, 0, 122.999, 0, -0.0004, 43.354)
    extra_path = write_raster(tmp_path / "extra.tif", values, "EPSG:4326", transform)
    imagery = Imagery(write_raster(tmp_path / "scene.tif", SCENE), extra_rasters=[extra_path])
    scene, pixels = read_full_scene(imagery)
    expected = np.zeros((60, 80), np.uint16)
    reproject(
        values,
        expected,
        src_transform=transform,
        src_crs="EPSG:4326",
        dst_transform=scene.grid.transform,
        dst_crs=UTM,
        resampling=Resampling.nearest,
    )
    assert pixels.valid.all()
    assert (pixels.values[-1] == expected).mean() > 0.99


@pytest.fixture
def product_reader(tmp_path):
    """Two rescaled band files with 4× overviews, masked by a flag file that has one cloudy pixel."""
    flags = np.zeros((60, 80), np.uint8)
    flags[CLOUDY_PIXEL] = 1
    paths = [write_raster(tmp_path / f"B{index}.tif", SCENE[index]) for index in range(2)]
    for path in paths:
        with rasterio.open(path, "r+") as dataset:
            dataset.build_overviews([4], Resampling.average)
    with Run().started() as run:
        bands = [
            rescale_reader(open_raster(path, run).reader, scale, -0.1)
            for path, scale in zip(paths, (1e-4, 2e-4))
        ]
        flag_reader = open_raster(write_raster(tmp_path / "flags.tif", flags), run).reader
        yield mask_reader(stack_readers(bands, bands[0].grid), flag_reader, ZERO_IS_CLEAR)


def test_split_scaling_returns_stored_integers_and_factors(product_reader):
    reader, scales, offsets = product_reader.split_scaling()
    values, _ = reader.read(reader.grid.window)
    assert values.dtype == np.uint16
    assert (values == SCENE[:2]).all()
    assert scales.tolist() == [1e-4, 2e-4]
    assert offsets.tolist() == [-0.1, -0.1]


def test_split_masks_moves_cloud_to_separate_reader(product_reader):
    reader, (mask,) = product_reader.split_masks()
    assert reader.read(reader.grid.window)[1].all()
    assert np.argwhere(~mask.read(reader.grid.window)[1]).tolist() == [list(CLOUDY_PIXEL)]


def test_split_band_files_returns_one_reader_per_band(product_reader):
    reader, _ = product_reader.split_masks()
    assert [band.name for band in reader.split_band_files()] == ["B0.tif", "B1.tif"]


def test_to_overview_masks_every_pixel_that_contains_cloud(product_reader):
    overview = product_reader.to_overview(5)
    _, valid = overview.read(overview.grid.window)
    assert valid.shape == (15, 20)
    assert np.argwhere(~valid).tolist() == [[index // 4 for index in CLOUDY_PIXEL]]


def test_to_overview_ignores_overviews_coarser_than_factor(product_reader):
    assert product_reader.to_overview(3).grid == product_reader.grid
