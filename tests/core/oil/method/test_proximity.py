import numpy as np
import pytest
from terrasift.core.oil.method.proximity import GeometryIndex


def make_square(low, high):
    return np.array([(low, low), (high, low), (high, high), (low, high), (low, low)], float)


FRAME = [make_square(0, 10), make_square(3, 7)]  # a square with a hole


@pytest.mark.parametrize(
    ("rings", "is_polygon", "expected"),
    [
        pytest.param([[(13, 14)]], False, 5, id="point beyond a corner"),
        pytest.param([[(5, -2)]], False, 2, id="point beside an edge"),
        pytest.param([[(1, 1)]], False, 0, id="point inside"),
        pytest.param([[(5, 5)]], False, 2, id="point in the hole"),
        pytest.param([[(-50, 1), (50, 2)]], False, 0, id="crossing line"),
        pytest.param([[(-50, 12), (50, 12)]], False, 2, id="passing line"),
        pytest.param([make_square(-4, 14)], True, 0, id="enclosing polygon"),
        pytest.param([make_square(-4, 14)], False, 4, id="enclosing closed line"),
    ],
)
def test_find_nearest_returns_the_planar_distance(rings, is_polygon, expected):
    index = GeometryIndex([[np.array(ring, float) for ring in rings]], [is_polygon])
    assert index.find_nearest(FRAME) == (0, pytest.approx(expected))


@pytest.mark.parametrize("seed", range(5))
def test_find_nearest_matches_exhaustive_search(seed):
    points = np.random.default_rng(seed).uniform(-300, 300, (200, 2))
    distances = np.linalg.norm(points - points.clip(0, 10), axis=1)
    index = GeometryIndex([[point[None]] for point in points], [False] * len(points))
    assert index.find_nearest(FRAME[:1]) == (distances.argmin(), pytest.approx(distances.min()))


def test_find_nearest_returns_none_beyond_max_distance_or_without_geometries():
    assert GeometryIndex([[np.array([[12.0, 5]])]], [False]).find_nearest(FRAME, 1.5) is None
    assert GeometryIndex([], []).find_nearest(FRAME) is None
