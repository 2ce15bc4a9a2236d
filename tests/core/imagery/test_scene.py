"""Restricting a scene to an area of interest."""

import numpy as np
import terrasift
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.transform import Affine
from rasterio.warp import transform_geom
from support.imagery import AMAZON_SCENE, COLUMNS, ROWS, SIX_BANDS, compute_grades, read_raster
from support.rasters import UTM, make_box, make_class_blobs, simulate_imagery, write_raster
from support.scenes import read_valid_mask
from terrasift import Features, Imagery

SCENE = simulate_imagery(make_class_blobs((60, 80), 3))


def test_area_and_exclude_are_reprojected_to_scene(tmp_path):
    geometry = transform_geom(UTM, "EPSG:4326", make_box(10, 5, 50, 45)["geometry"])
    imagery = Imagery(
        write_raster(tmp_path / "scene.tif", SCENE),
        area=Features([{"geometry": geometry}], "EPSG:4326"),
        exclude=[make_box(0, 0, 20, 15)],
    )
    expected = np.zeros((60, 80), bool)
    expected[5:45, 10:50] = True
    expected[:15, :20] = False
    assert (read_valid_mask(imagery) == expected).all()


def test_area_from_pole_to_pole_keeps_its_boundary(tmp_path):
    ring = [[123.005, -85], [180, -85], [180, 85], [123.005, 85], [123.005, -85]]
    area = Features([{"geometry": {"type": "Polygon", "coordinates": [ring]}}], "EPSG:4326")
    valid = read_valid_mask(Imagery(write_raster(tmp_path / "scene.tif", SCENE), area=area))
    assert valid[:, 41:].all()  # 0.005 degrees are 405 m at this latitude
    assert not valid[:, :40].any()


def test_area_wraps_at_antimeridian(tmp_path):
    path = write_raster(tmp_path / "scene.tif", SCENE, "EPSG:4326", Affine(0.1, 0, 176, 0, -0.1, 0))
    area = Features([make_box(0, 0, 20, 60, Affine(0.1, 0, -180, 0, -0.1, 0))], "EPSG:4326")
    valid = read_valid_mask(Imagery(path, area=area))
    assert np.flatnonzero(valid.all(axis=0)).tolist() == list(range(40, 60))


@settings(max_examples=5)
@given(left=st.integers(0, 200), top=st.integers(0, 200), size=st.integers(3, 35))
def test_result_in_area_equals_crop_of_full_result(data, left, top, size):
    path = data / AMAZON_SCENE
    area = [make_box(left, top, left + size, top + size, read_raster(path)[1]["transform"])]
    crop = np.s_[top : top + size, left : left + size]
    assert (compute_grades(Imagery(path, area=area))[crop] == compute_grades(path)[crop]).all()


def test_time_stack_applies_area_and_exclude_of_each_date(tmp_path):
    earlier, later = (
        write_raster(tmp_path / f"{year}.tif", np.float32(SIX_BANDS[:2] / 9000), names=["red", "nir"])
        for year in (2000, 2010)
    )
    inputs = [
        Imagery(earlier, area=[make_box(0, 0, 60, 90)]),
        Imagery(later, exclude=[make_box(0, 0, 120, 30)]),
    ]
    change = terrasift.monitor_desertification(inputs, offset=0).overall.map.read()
    assert ((change != 255) == ((COLUMNS < 60) & (ROWS >= 30))).all()
