import numpy as np
import pytest
from qgis.core import QgsGeometry, QgsPointXY, QgsRectangle
from rasterio.windows import Window
from terrasift.core.raster.coverage import compute_coverage
from terrasift.core.raster.shapes import POLYGON, Shape

WINDOW = Window(2, 3, 9, 7)


def make_polygon(*rings):
    return Shape(0, POLYGON, tuple(np.array([*ring, ring[0]], float) for ring in rings))


def make_star(rng):
    """Return a simple polygon that extends beyond WINDOW."""
    vertex_count = rng.choice([5, 100])
    angles = (np.arange(vertex_count) + rng.random(vertex_count)) * 2 * np.pi / vertex_count
    offsets = rng.uniform(1, 8, (vertex_count, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    return make_polygon(rng.uniform(2, 11, 2) + offsets)


@pytest.mark.parametrize("seed", range(12))
def test_coverage_of_overlapping_polygons_matches_geos(seed):
    rng = np.random.default_rng(seed)
    polygons = [make_star(rng) for _ in range(1 + seed % 3)]
    union = QgsGeometry.unaryUnion(
        [QgsGeometry.fromPolygonXY([[QgsPointXY(*point) for point in shape.rings[0]]]) for shape in polygons]
    )
    expected = [
        [
            union.intersection(QgsGeometry.fromRect(QgsRectangle(x, y, x + 1, y + 1))).area()
            for x in range(2, 11)
        ]
        for y in range(3, 10)
    ]
    assert np.allclose(compute_coverage([*polygons, polygons[0]], WINDOW), expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("rings", "expected_area"),
    [
        pytest.param(
            [[(3, 4), (7, 4), (7, 8), (3, 8)], [(4, 5), (5.5, 5), (5.5, 6), (4, 6)]], 14.5, id="hole"
        ),
        pytest.param([[(3, 4), (7, 8), (7, 4), (3, 8)]], 8, id="self-intersection"),
        pytest.param([[(-1e9, -1e9), (1e9, -1e9), (1e9, 1e9), (-1e9, 1e9)]], 63, id="enclosing"),
        pytest.param([[(3, 4), (7, 4), (5, 4)]], 0, id="no area"),
    ],
)
def test_coverage_sums_to_polygon_area(rings, expected_area):
    assert compute_coverage([make_polygon(*rings)], WINDOW).sum() == pytest.approx(expected_area)
