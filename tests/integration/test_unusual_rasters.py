"""Real rasters with unusual formats, grids and masks in QGIS, against GDAL's masks and geodesic areas."""

import json

import numpy as np
import pytest
import rasterio
from qgis.core import QgsProcessingException
from scipy.ndimage import binary_fill_holes
from support.rasters import read_band

RGB_PIXEL_KM2 = 0.3000379 * 0.3000418
# By file: the area of one pixel in km², and a relative tolerance for the projection's scale factor. The area is
# None if the file has no scale. The entry itself is None if it has one but there is no reference value.
EXPECTED_PIXEL_AREAS = {
    "RGB.byte.tif": (RGB_PIXEL_KM2, 2e-3),
    "RGB2.byte.tif": (RGB_PIXEL_KM2, 2e-3),
    "RGB.byte.rpc.vrt": None,
    "a39se10.jpg": (None, 0),
    "cint16.tif": None,
    "cog_gcps.tif": None,
    "cog_rgb_mask.tif": (0.1498 * 0.15e-6, 2e-3),
    "cog_scale.tif": (0.4289062**2, 2e-3),
    "cogeo.tif": None,
    "float_nan.tif": (None, 0),
    "float_raster_with_nodata.tif": (0.25, 1e-5),
    "goes.tif": None,
    "pix4d_alpha_nodata.tif": (0.3527**2 * 1e-6, 2e-3),
    "rotated.tif": (None, 0),
    "test_rpcs.tif": None,
    "world.rgb.tif": (510_065_622 / 512 / 256, 1e-5),
    "derived/envi.bil": (RGB_PIXEL_KM2, 2e-3),
    "derived/int8.tif": (RGB_PIXEL_KM2, 2e-3),
    "derived/lossless.jp2": (RGB_PIXEL_KM2, 2e-3),
    "derived/rotated_30deg.tif": (RGB_PIXEL_KM2, 2e-3),
    "derived/south_polar.tif": None,
    "derived/south_up.tif": (RGB_PIXEL_KM2, 2e-3),
    "derived/us_feet.tif": ((984.8737 * 0.3048006e-3) ** 2, 4e-3),
    "derived/worldfile.png": (None, 0),
}


@pytest.mark.parametrize("name", EXPECTED_PIXEL_AREAS)
def test_map_has_grid_mask_and_area_of_input(process, data, tmp_path, name):
    path = data / "awkward-rasters" / name
    results = process("fuzzycluster", INPUT=path, OUTPUT=tmp_path / "map.tif", KEEP_COLLAR=True)
    with rasterio.open(path) as scene, rasterio.open(tmp_path / "map.tif") as class_map:
        assert (class_map.shape, class_map.transform) == (scene.shape, scene.transform)
        assert [(gcp.row, gcp.x) for gcp in class_map.gcps[0]] == [(gcp.row, gcp.x) for gcp in scene.gcps[0]]
        assert bool(class_map.rpcs) == bool(scene.rpcs)
        valid = scene.read_masks().all(axis=0)
        if name == "cint16.tif":  # GDAL compares only the real part with nodata
            valid = scene.read(1) != 0
        if name == "derived/int8.tif":  # GDAL before 3.7 misses a negative nodata value
            valid = (scene.read() != -128).all(axis=0)
        assert ((class_map.read(1) != 255) == valid).all()
    assert sum(row["pixels"] for row in json.loads(results["AREAS_JSON"])) == valid.sum()
    if EXPECTED_PIXEL_AREAS[name] is None:
        assert results["VALID_KM2"] > 0
        return
    pixel_km2, tolerance = EXPECTED_PIXEL_AREAS[name]
    if pixel_km2 is None:
        assert results["VALID_KM2"] is None
        assert "PIXEL_SIZE" in results.log
    else:
        assert results["VALID_KM2"] == pytest.approx(valid.sum() * pixel_km2, rel=tolerance)


@pytest.mark.parametrize("name", ["all-nodata.tif", "inverted_lat.tif"])
def test_scene_without_valid_pixels_is_rejected(process, data, tmp_path, name):
    with pytest.raises(QgsProcessingException, match="no valid pixel"):
        process("fuzzycluster", INPUT=data / "awkward-rasters" / name, OUTPUT=tmp_path / "map.tif")
    assert not list(tmp_path.iterdir())


def test_constant_bands_give_one_cluster(process, data, tmp_path):
    results = process(
        "fuzzycluster", INPUT=data / "awkward-rasters/RGBA.uint16.tif", OUTPUT=tmp_path / "map.tif"
    )
    assert (results["CLUSTER_COUNT"], results["SWC"], results["PBM"]) == (1, None, None)


def test_netcdf_variables_are_read_as_bands(process, data, tmp_path):
    path = data / "awkward-rasters/RGB.nc"
    results = process("fuzzycluster", INPUT=path, OUTPUT=tmp_path / "map.tif", CLUSTERS=3, CENTRES="memory:")
    assert list(results.read_rows("CENTRES")[0])[2:] == ["Band1", "Band2", "Band3"]
    assert read_band(tmp_path / "map.tif").shape == (718, 791)


def test_netcdf_subdataset_is_read_alone(process, data, tmp_path):
    path = data / "awkward-rasters/RGB.nc"
    process("multithreshold", INPUT=f'NETCDF:"{path}":Band2', OUTPUT=tmp_path / "map.tif")
    assert read_band(tmp_path / "map.tif").shape == (718, 791)


def test_paletted_map_is_read_as_class_codes(process, data):
    path = data / "awkward-rasters/cog_cmap.tif"
    counts = np.bincount(read_band(path).ravel())
    rows = json.loads(process("classareas", INPUT=path)["AREAS_JSON"])
    assert {row["class"]: row["pixels"] for row in rows} == {
        code: counts[code] for code in np.flatnonzero(counts) if code
    }


def test_collar_is_detected_without_declared_nodata(process, data, tmp_path):
    with rasterio.open(data / "awkward-rasters/RGB.byte.tif") as scene:
        values = scene.read()
        with rasterio.open(tmp_path / "no_nodata.tif", "w", **{**scene.profile, "nodata": None}) as copy:
            copy.write(values)
    process("fuzzycluster", INPUT=tmp_path / "no_nodata.tif", OUTPUT=tmp_path / "map.tif")
    is_classified, has_data = read_band(tmp_path / "map.tif") != 255, values.any(axis=0)
    assert is_classified[has_data].all()
    assert (is_classified & ~binary_fill_holes(has_data)).sum() < 1e-4 * has_data.size
