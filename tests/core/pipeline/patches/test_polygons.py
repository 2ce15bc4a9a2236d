"""Polygonisation, against scikit-image's labelling, GDAL's rasteriser and GEOS's validity check."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rasterio.features import rasterize
from skimage.measure import label
from support.patches import NODATA, make_classes_with_nodata, map_class_array
from support.rasters import PIXEL_KM2, TEN_METRES
from terrasift.core.base.errors import TerraSiftError


def make_chequerboard(shape):
    return (np.indices(shape).sum(axis=0) % 2).astype(np.uint8)


@given(seed=st.integers(0, 999), sigma=st.sampled_from([0, 1, 3]), tile_size=st.sampled_from([16, 32, None]))
def test_polygons_are_valid_and_match_connected_components(qgis, tmp_path_factory, seed, sigma, tile_size):
    from qgis.core import QgsGeometry, QgsPointXY

    classes = make_classes_with_nodata(seed, sigma)
    expected_labels = label(classes, background=NODATA, connectivity=1)

    result, _ = map_class_array(tmp_path_factory.mktemp("run"), classes, tile_size, polygons=True)

    patches = list(result.polygons)
    assert len(patches) == sum(result.patches.values()) == expected_labels.max()
    shapes = [(patch.__geo_interface__["geometry"], number) for number, patch in enumerate(patches, 1)]
    rasterised = rasterize(shapes, classes.shape, transform=TEN_METRES, dtype="int32")
    assert ((rasterised > 0) == (classes != NODATA)).all()
    for number, patch in enumerate(patches, 1):
        mask = rasterised == number
        assert (mask == (expected_labels == expected_labels[mask][0])).all()
        assert patch.properties["class"] == classes[mask][0]
        assert patch.properties["area_km2"] == pytest.approx(mask.sum() * PIXEL_KM2, rel=1e-6)
        assert patch.mean == pytest.approx(np.nonzero(mask)[0].mean())
        rings = [[QgsPointXY(*vertex) for vertex in ring] for ring in patch.rings]
        assert QgsGeometry.fromPolygonXY(rings).isGeosValid()


@given(seed=st.integers(0, 999), sigma=st.sampled_from([0, 2]))
def test_rings_are_independent_of_tile_size(tmp_path_factory, seed, sigma):
    classes = make_classes_with_nodata(seed, sigma)

    def trace_rings(tile_size):
        result, _ = map_class_array(tmp_path_factory.mktemp("run"), classes, tile_size, polygons=True)
        return sorted([ring.tolist() for ring in patch.pixel_rings] for patch in result.polygons)

    assert trace_rings(16) == trace_rings(None)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (33, 1), (17, 33)])
def test_chequerboard_gives_squares_in_tiles_one_pixel_wide(tmp_path, shape):
    classes = make_chequerboard(shape)
    result, _ = map_class_array(tmp_path, classes, tile_size=16, polygons=True)
    assert [len(patch.pixel_rings[0]) for patch in result.polygons] == [5] * classes.size


def test_polygon_limit_error_suggests_min_patch(tmp_path):
    with pytest.raises(TerraSiftError, match=r"polygons are more than the limit.*MIN_PATCH"):
        map_class_array(tmp_path, make_chequerboard((1100, 1000)), polygons=True)
    assert not (tmp_path / "map.tif").exists()
