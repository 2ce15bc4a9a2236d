import numpy as np
import pytest
import rasterio
import terrasift
from PIL import Image
from support.imagery import CLOUD, COLUMNS, ROWS, SIX_BANDS, STRIPES, get_areas_by_name
from support.rasters import write_raster
from support.scenes import make_logged_run, read_valid_mask
from terrasift import Imagery, TerraSiftError

NOISE = np.random.default_rng(0).uniform(0, 0.1, ROWS.shape)
CLIPPED_MAPS, CLIPPED_MAP_KM2 = "cases/clipped_class_map", 22.89


@pytest.fixture(params=[STRIPES, CLOUD], ids=["stripes", "cloud"])
def fill_mask(request):
    return request.param


@pytest.fixture(
    params=[
        ("uint16", 6, 0),
        ("uint16", 1, 0),
        ("uint16", 4, 65535),
        ("int16", 2, -9999),
        ("float32", 1, -999),
        ("int16", 1, -3000),
        ("float32", 6, -0.2),
        ("uint8", 6, 0),
    ],
    ids=str,
)
def filled_path(request, tmp_path, fill_mask):
    dtype, band_count, fill = request.param
    values = np.where(fill_mask, fill, SIX_BANDS[:band_count] / 8).astype(dtype)
    return write_raster(tmp_path / "scene.tif", values)


def test_interior_fill_is_masked(filled_path, fill_mask):
    assert (read_valid_mask(filled_path) == ~fill_mask).all()


def test_keep_collar_leaves_interior_fill_valid(filled_path):
    assert read_valid_mask(Imagery(filled_path, keep_collar=True)).all()


def test_stripes_offset_between_bands_are_masked_in_all_bands(tmp_path):
    stripes = np.array([np.roll(STRIPES, band % 2, axis=0) for band in range(6)])
    path = write_raster(tmp_path / "scene.tif", ~stripes * SIX_BANDS)
    assert (read_valid_mask(path) == ~stripes.any(axis=0)).all()


def test_stripes_in_rgb_image_are_masked(tmp_path):
    path = write_raster(tmp_path / "rgb.tif", (~STRIPES * SIX_BANDS[:3] // 8).astype(np.uint8))
    assert (read_valid_mask(path) == ~STRIPES).all()


def test_zero_in_selected_band_alone_remains_valid(tmp_path):
    values = ~STRIPES * SIX_BANDS
    values[5, CLOUD] = 0  # water, clipped to 0 in the infrared
    assert (read_valid_mask(Imagery(write_raster(tmp_path / "scene.tif", values), [6])) == ~STRIPES).all()


@pytest.mark.parametrize("full_cover", [1, 100])
def test_cover_that_fades_to_zero_remains_valid(tmp_path, full_cover):
    cover = np.float32(full_cover * ((ROWS + COLUMNS - 90) / 150 + NOISE).clip(0))
    assert read_valid_mask(write_raster(tmp_path / "cover.tif", cover)).all()


@pytest.fixture(params=[1, 100])
def sharp_cover_path(request, tmp_path):
    """Cover as a fraction or percentage, which drops abruptly to 0 left of column 49."""
    return write_raster(
        tmp_path / "cover.tif", np.float32(request.param * (COLUMNS > 48) * (0.3 + 5 * NOISE))
    )


def test_cover_with_sharp_zero_region_is_rejected_as_ambiguous(sharp_cover_path):
    with pytest.raises(TerraSiftError, match="NODATA to 0 if it is nodata, or set KEEP_COLLAR"):
        read_valid_mask(sharp_cover_path)


def test_explicit_nodata_masks_ambiguous_zero(sharp_cover_path):
    assert (read_valid_mask(Imagery(sharp_cover_path, nodata=0)) == (COLUMNS > 48)).all()


@pytest.mark.parametrize("name", ["041869.000003.tif", "041869.000103.tif", "041872.000022.tif"])
def test_real_sar_masks_blurred_collar_but_not_saturated_ships(data, name):
    with rasterio.open(data / "oil-sar-seeps/images" / name) as dataset:
        assert (read_valid_mask(dataset) == (dataset.read(1) > 0)).all()


def test_landsat_7_stripes_cause_no_change(data):
    paths = sorted((data / "cases/l7_stripes").glob("*.tif"))
    change = terrasift.monitor_desertification(paths, scale=1e-4, desert_classes=[2, 3, 4, 5]).overall.total
    assert change.areas.total_km2 == pytest.approx(29.44, abs=0.01)
    assert change.gain_km2 == 0
    assert change.loss_km2 == 0
    assert get_areas_by_name(change.compute_date_areas(1))["Water"] == 0


def test_cloud_stored_as_zero_is_not_classified(data):
    directory = data / "cases/ee_cloud_zero"
    class_map = terrasift.classify_desertification(
        directory / "s2.tif", training=directory / "train.gpkg", class_field="cls"
    ).map
    with rasterio.open(directory / "s2.tif") as dataset:
        assert ((class_map.read() == 255) == ~dataset.read().any(axis=0)).all()
    assert get_areas_by_name(class_map.areas)["grass"] == pytest.approx(12.6, abs=0.01)


def test_class_map_sentinel_is_nodata(data):
    areas = terrasift.class_areas(data / CLIPPED_MAPS / "fill_9999.tif")
    assert areas.whole.total_km2 == pytest.approx(CLIPPED_MAP_KM2, abs=0.01)


def test_class_map_zero_causes_warning(data):
    run, log = make_logged_run()
    terrasift.class_areas(data / CLIPPED_MAPS / "fill_0.tif", run=run)
    assert any("set NODATA to 0" in line for line in log)


def test_class_map_explicit_nodata_is_excluded_from_areas(data):
    areas = terrasift.class_areas(data / CLIPPED_MAPS / "fill_0.tif", nodata=0)
    assert areas.whole.total_km2 == pytest.approx(CLIPPED_MAP_KM2, abs=0.01)


def test_slick_of_zeros_in_dark_8_bit_sar_remains_valid(data, tmp_path):
    tile = np.asarray(Image.open(data / "oil-sar-sos/test/sentinel/images/20441.jpg").convert("L"))
    result = terrasift.multi_threshold(write_raster(tmp_path / "tile.tif", tile))
    assert sum(result.map.areas.table.column("pixels")) == tile.size
