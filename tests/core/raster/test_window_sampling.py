from terrasift.core.raster.grid import Grid
from terrasift.core.raster.tiling import Tiling
from terrasift.core.raster.window_sampling import order_windows, sample_windows

WINDOWS = Tiling(Grid(1600, 16), 16, 16).windows


def test_order_windows_prefix_covers_every_quarter():
    assert {window.col_off // 400 for window in order_windows(WINDOWS, 8)} == {0, 1, 2, 3}


def test_sample_windows_stops_when_target_is_reached():
    samples = sample_windows(lambda window: window, WINDOWS, map, measure=lambda _: 10, target=25)
    assert list(samples) == order_windows(WINDOWS, 3)


def test_sample_windows_reads_all_windows_if_target_is_not_reached():
    samples = sample_windows(lambda window: window.col_off, WINDOWS, map, measure=lambda _: 0, target=1)
    assert sorted(samples) == [window.col_off for window in WINDOWS]
