import subprocess

import numpy as np
import pytest
import rasterio
import terrasift
from hypothesis import given, settings
from hypothesis import strategies as st
from support.imagery import AMAZON_SCENE, compute_grades, read_raster
from support.rasters import make_class_blobs, simulate_imagery, write_raster
from support.scenes import read_full_scene
from terrasift import Imagery, TerraSiftError
from terrasift.core.numerics.spectral_indices import ROLES

LANDSAT_PRODUCT = "products/LT05_L2SP_090084_19980308_20200909_02_T1"


def test_scale_and_offset_apply_after_nodata(tmp_path):
    path = write_raster(tmp_path / "scene.tif", np.array([[0, 1000, 3000]], np.uint16), nodata=0)
    with rasterio.open(path, "r+") as dataset:
        dataset.scales, dataset.offsets = [1e-4], [-0.1]
    _, pixels = read_full_scene(path)
    assert pixels.valid.tolist() == [[False, True, True]]
    assert pixels.values[0, 0, 1:] == pytest.approx([0, 0.2], abs=1e-7)


def test_modis_scale_is_a_divisor(data):
    thresholds = terrasift.multi_threshold(data / "cases/modis_scale/MOD13A1_NDVI.tif").values
    assert all(0 < threshold < 1 for threshold in thresholds)


def test_palette_is_expanded_to_rgb(tmp_path):
    path = write_raster(tmp_path / "scene.tif", np.array([[0, 1]], np.uint8))
    with rasterio.open(path, "r+") as dataset:
        dataset.write_colormap(1, {0: (200, 100, 50, 255), 1: (1, 2, 3, 255)})
    _, pixels = read_full_scene(path)
    assert pixels.values[:, 0].T.tolist() == [[200, 100, 50], [1, 2, 3]]


@pytest.fixture
def path_with_flag_bands(tmp_path):
    values = simulate_imagery(make_class_blobs((60, 80), 3))
    return write_raster(tmp_path / "scene.tif", values, names=["red", "QA_PIXEL", "nir", "cloud mask"])


def test_flag_bands_are_excluded_by_default(path_with_flag_bands):
    scene, _ = read_full_scene(path_with_flag_bands)
    assert scene.band_names == ("red", "nir")


def test_flag_band_is_included_when_selected(path_with_flag_bands):
    scene, _ = read_full_scene(Imagery(path_with_flag_bands, ["NIR ", 2]))
    assert scene.band_names == ("nir", "QA_PIXEL")


def test_band_number_out_of_range_is_rejected(path_with_flag_bands):
    with pytest.raises(TerraSiftError, match="no band 9"):
        read_full_scene(Imagery(path_with_flag_bands, [9]))


@settings(max_examples=6)
@given(
    file_name=st.text("abcSCL_B08 ", min_size=1, max_size=12),
    band_names=st.sampled_from(
        [
            ROLES,
            ("B02", "B03", "B04", "B08", "B11", "B12"),
            ("Blue", "Green", "Red", "Near infrared", "SWIR 1", "SWIR 2"),
        ]
    ),
    fill=st.sampled_from([0, -9999, -32768, 65535, np.nan]),
)
def test_result_is_independent_of_names_and_fill_value(data, tmp_path_factory, file_name, band_names, fill):
    values, georeferencing, _ = read_raster(data / AMAZON_SCENE)
    values, expected = values[[1, 2, 3, 7, 10, 11]], compute_grades(data / AMAZON_SCENE)
    values[:, 100:130, 50:90], expected[100:130, 50:90] = fill, 255
    path = tmp_path_factory.mktemp("run") / f"x{file_name}.tif"
    write_raster(path, values, names=band_names, **georeferencing)
    assert (compute_grades(path) == expected).all()


@pytest.fixture(params=["tif", "vrt"])
def landsat_stack(request, data, tmp_path):
    """The band files and flags of LANDSAT_PRODUCT as one raster, without the product's metadata."""
    names = [*(f"SR_B{number}" for number in "123457"), "QA_PIXEL"]
    files = [next((data / LANDSAT_PRODUCT).glob(f"*_{name}.TIF")) for name in names]
    path = tmp_path / f"stack.{request.param}"
    if request.param == "vrt":
        subprocess.run(["gdalbuildvrt", "-q", "-separate", path, *files], check=True)
        return path
    return write_raster(
        path, [read_raster(file)[0][0] for file in files], names=names, **read_raster(files[0])[1]
    )


def test_band_stack_matches_its_product(data, landsat_stack):
    assert (compute_grades(landsat_stack) == compute_grades(data / LANDSAT_PRODUCT)).all()


def test_band_stack_with_explicit_scale_matches_prepared_scene(data, landsat_stack):
    expected = compute_grades(terrasift.prepare_scene(data / LANDSAT_PRODUCT))
    assert (compute_grades(landsat_stack, scale=2.75e-5) == expected).all()
