import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from rasterio.windows import Window
from terrasift.core.raster.grid import Grid
from terrasift.core.raster.tiling import Tiling, expand_window, get_relative_slices, intersect_windows

SHIFTS = st.sampled_from([0, 16])


@given(left=st.integers(0, 299), top=st.integers(0, 199), size=st.integers(1, 150), shift=SHIFTS)
def test_clip_to_region_keeps_intersecting_tiles(left, top, size, shift):
    tiling = Tiling(Grid(300, 200), 64, 32, shift)
    region = intersect_windows(Window(left, top, size, size), tiling.grid.window)
    expected = [window for window in tiling.windows if intersect_windows(window, region)]
    assert tiling.clip_to_region(region).windows == expected


@given(width=st.integers(1, 300), height=st.integers(1, 200), shift=SHIFTS)
def test_tiles_cover_each_pixel_once(width, height, shift):
    counts = np.zeros((height, width), int)
    for window in Tiling(Grid(width, height), 64, 32, shift).windows:
        counts[window.toslices()] += 1
    assert (counts == 1).all()


def test_get_relative_slices_accepts_negative_offsets():
    window = Window(0, 1, 10, 20)
    assert get_relative_slices(window, expand_window(window, 4)) == (slice(4, 24), slice(4, 14))
