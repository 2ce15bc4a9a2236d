import numpy as np
import pytest
import terrasift
from rasterio.transform import from_origin
from support.rasters import PIXEL_KM2, make_box, write_features, write_raster
from terrasift.core.pipeline.run import Run


def measure_zones(directory, boxes, tile_size=None):
    classes = np.random.default_rng(0).integers(1, 4, (70, 70), np.uint8)
    return terrasift.class_areas(
        write_raster(directory / "classes.tif", classes),
        zones=write_features(directory / "zones.geojson", boxes),
        zone_field="name",
        run=Run(tile_size=tile_size),
    )


def test_zones_smaller_than_a_pixel_have_their_geodesic_area(tmp_path):
    """The zones are 0.04° and 0.02° square, in pixels of 0.1°; only the second contains a pixel's centre."""
    path = write_raster(
        tmp_path / "classes.tif",
        np.ones((12, 12), np.uint8),
        crs="EPSG:4326",
        transform=from_origin(10, 15, 0.1, 0.1),
    )
    features = [
        {
            "type": "Feature",
            "properties": {"name": name},
            "geometry": {
                "type": "Polygon",
                "coordinates": [[[x, y], [x + size, y], [x + size, y + size], [x, y + size], [x, y]]],
            },
        }
        for name, x, y, size in [("islet", 10.105, 14.505, 0.04), ("plot", 10.24, 14.24, 0.02)]
    ]
    zones = {"type": "FeatureCollection", "features": features}
    areas = terrasift.class_areas(path, zones=zones, zone_field="name")
    assert areas.table.column("area_km2") == pytest.approx([19.08, 4.776], rel=1e-3)


@pytest.mark.parametrize("tile_size", [None, 32])
def test_zones_that_partition_a_map_sum_exactly_to_its_areas(tmp_path, tile_size):
    edges = [-1, 10.123, 10.377, 10.5, 45.001, 71]
    boxes = [
        make_box(left, top, right, bottom, name=f"{left} {top}")
        for left, right in zip(edges, edges[1:])
        for top, bottom in zip(edges, edges[1:])
    ]
    areas = measure_zones(tmp_path, boxes, tile_size)
    expected = terrasift.class_areas(tmp_path / "classes.tif").whole.histogram
    assert areas.whole.histogram == expected
    assert type(expected).from_histograms(zone.histogram for zone in areas.by_zone.values()) == expected


def test_overlap_counts_once_in_a_zone_and_in_the_union(tmp_path):
    boxes = [make_box(0.3, 0.3, 5.3, 2.3, name=name) for name in "aab"] + [
        make_box(3, 0.3, 7.3, 2.3, name="a")
    ]
    areas = measure_zones(tmp_path, boxes)
    actual = [item.total_km2 / PIXEL_KM2 for item in (areas.by_zone["a"], areas.by_zone["b"], areas.whole)]
    assert actual == pytest.approx([14, 10, 14], rel=1e-4)
