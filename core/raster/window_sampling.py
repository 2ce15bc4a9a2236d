"""Sampling a large raster by reading a spatially even subset of its windows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from rasterio.windows import Window

from ..numerics.low_discrepancy import make_low_discrepancy_order

Sample = TypeVar("Sample")


def sample_windows(
    task: Callable[[Window], Sample],
    windows: Sequence[Window],
    map_tiles: Callable[[Callable[[Window], Sample], list[Window]], Iterable[Sample]],
    measure: Callable[[Sample], int],
    target: int,
) -> Iterator[Sample]:
    """Yield the result of `task` on windows in low-discrepancy order, until the sample is large enough.

    The order depends only on `windows`, so the executor and its thread count do not change the sample.

    Parameters
    ----------
    task : callable
        Reads one window.
    windows : sequence of Window
        The candidates, row by row.
    map_tiles : callable
        Applies a task to windows lazily and in order, as `Run.map` does.
    measure : callable
        Returns the size of one result, such as its number of valid pixels.
    target : int
        Iteration stops after the result with which the total size reaches this value.
    """
    total = 0
    for sample in map_tiles(task, order_windows(windows)):
        yield sample
        total += measure(sample)
        if total >= target:
            return


def order_windows(windows: Sequence[Window], max_count: int | None = None) -> list[Window]:
    """Return up to `max_count` windows, ordered so that every prefix is evenly distributed over them."""
    return [windows[index] for index in make_low_discrepancy_order(len(windows))[:max_count]]


def make_window_rng(seed: int, window: Window) -> np.random.Generator:
    """Return a random generator that depends only on the seed and the window's offset."""
    return np.random.default_rng([seed, window.row_off, window.col_off])
