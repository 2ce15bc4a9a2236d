"""Mapping trends in two passes: a test of each pixel, then control of the map's false discovery rate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from rasterio.windows import Window

from ..base.number_format import format_percent
from ..i18n import tr
from ..imagery.scene import PixelBlock, Scene
from ..legend import Legend
from ..pipeline.mapping import CLASSES
from ..pipeline.rasters import open_raster
from ..pipeline.run import Run
from ..pipeline.writing import Arrays, write_tiles
from ..raster.grid import Grid
from ..raster.writer import OutputLayer
from ..raster.zones import Zones
from .curves import AnnualCurves, CurveSums
from .method.mann_kendall import (
    MAX_LEVEL,
    MIN_YEAR_COUNT,
    compute_mann_kendall,
    compute_p_values,
    quantise_significance,
)
from .method.regression import compute_serial_correlations
from .method.sen_slope import compute_sen_slopes
from .rainfall import UncoveredRegionError
from .vegetation import TooFewYearsError, VegetationSeries

DECLINING, POSSIBLY_DECLINING, NO_TREND, POSSIBLY_IMPROVING, IMPROVING = range(1, 6)
STATISTICS_BANDS = ("slope", "p_value", "years")
PROBE_GRID_SIZE = 200  # points along each edge of the lattice on which serial correlation is measured
MIN_SERIAL_CORRELATION = 0.1  # a lower estimate is noise
MAX_SERIAL_CORRELATION = 0.4  # a higher estimate more likely reflects non-linear change
MIN_NO_TREND_FRACTION = 0.3  # of the map, for the serial correlation of those pixels to be representative
_LEVELS_LAYER = "levels"
_STATISTICS_LAYER = "statistics"


def build_trend_legend() -> Legend:
    """Return the legend of the five trend classes, from declining to improving."""
    names = [
        tr("Declining"),
        tr("Possibly declining"),
        tr("No trend"),
        tr("Possibly improving"),
        tr("Improving"),
    ]
    return Legend.numbered(names, ["#8c2d04", "#fdb863", "#f2f0e6", "#a6dba0", "#1b7837"])


@dataclass
class TrendStatistics:
    """The statistics of a tile, or of the entire map.

    Attributes
    ----------
    level_counts : int array
        The number of tested pixels at each absolute level of `quantise_significance`.
    rain_adjusted_count : int
        The number of tested pixels from which the effect of rainfall was removed.
    uncovered_count : int
        The number of pixels that are not tested for lack of rainfall.
    correlations : list of arrays
        The serial correlations of the probe pixels that have no trend.
    slopes : list of arrays
        The Sen's slopes of all probe pixels.
    """

    level_counts: np.ndarray = field(default_factory=lambda: np.zeros(MAX_LEVEL + 1, np.int64))
    rain_adjusted_count: int = 0
    uncovered_count: int = 0
    correlations: list[np.ndarray] = field(default_factory=list)
    slopes: list[np.ndarray] = field(default_factory=list)

    def add(self, other: TrendStatistics) -> None:
        """Include the statistics of a tile."""
        self.level_counts[: len(other.level_counts)] += other.level_counts
        self.rain_adjusted_count += other.rain_adjusted_count
        self.uncovered_count += other.uncovered_count
        self.correlations += other.correlations
        self.slopes += other.slopes

    @property
    def serial_correlation(self) -> float:
        """The mean lag-1 autocorrelation of the pixels without a trend; 0 unless it is significant."""
        correlations = np.concatenate([*self.correlations, []])
        if len(correlations) < 100 or self.level_counts[0] < MIN_NO_TREND_FRACTION * self.level_counts.sum():
            return 0.0
        mean = round(float(correlations.mean()), 2)
        if mean > max(MIN_SERIAL_CORRELATION, 4 * correlations.std() / len(correlations) ** 0.5):
            return min(mean, MAX_SERIAL_CORRELATION)
        return 0.0


@dataclass(frozen=True)
class TrendPredictor:
    """A predictor of trend classes. Levels of at least `significance_threshold` are declining or improving."""

    significance_threshold: int
    halo: int = 0

    def predict(self, pixels: PixelBlock) -> Arrays:
        """Classify a block of signed significance levels."""
        levels, threshold = pixels.values[0], self.significance_threshold
        classes = np.full(levels.shape, DECLINING, np.uint8)
        for exceeds_break in (levels > -threshold, levels >= 0, levels > 0, levels >= threshold):
            classes += exceeds_break
        return {CLASSES: classes}


def measure_trends(
    vegetation: VegetationSeries, zones: Zones | None, statistics_layer: OutputLayer | None, run: Run
) -> tuple[Scene, TrendStatistics, AnnualCurves]:
    """Test each pixel's trend, and write `STATISTICS_BANDS` to `statistics_layer` if it is given.

    Returns
    -------
    levels : Scene
        The signed significance levels, as the input of `TrendPredictor`.
    statistics : TrendStatistics
    curves : AnnualCurves
    """
    layers = {_LEVELS_LAYER: OutputLayer(run.staging.make_scratch_path("levels.tif"), is_scratch=True)}
    if statistics_layer:
        layers[_STATISTICS_LAYER] = statistics_layer
    statistics, curves = TrendStatistics(), vegetation.create_curves(zones)

    def collect(summary: tuple[TrendStatistics, CurveSums] | None) -> None:
        if summary:
            statistics.add(summary[0])
            curves.add(summary[1])

    write_tiles(
        task=partial(_measure_tile, vegetation, zones, layers),
        tiling=vegetation.annual_bands.plan_tiling(run.tile_size),
        layers=layers,
        run=run.select_executor(*vegetation.readers),
        collect=collect,
    )
    if not statistics.level_counts.any():
        raise UncoveredRegionError if statistics.uncovered_count else TooFewYearsError
    if statistics.uncovered_count:
        fraction = statistics.uncovered_count / (statistics.uncovered_count + statistics.level_counts.sum())
        run.feedback.warn(
            tr(
                "RAINFALL does not cover {percent} of the pixels, so they are not assessed.",
                percent=format_percent(100 * fraction),
            )
        )
    curves.check_units()
    reader = open_raster(layers[_LEVELS_LAYER].path, run).reader
    return replace(vegetation.region.full_extent, reader=reader), statistics, curves


def _measure_tile(
    vegetation: VegetationSeries, zones: Zones | None, layers: Mapping[str, OutputLayer], window: Window
) -> tuple[Arrays, tuple[TrendStatistics, CurveSums] | None]:
    tile, times = vegetation.read(window, zones), vegetation.times
    if tile is None:
        return {}, None
    z, year_counts = compute_mann_kendall(tile.adjusted)
    is_tested, levels = year_counts >= MIN_YEAR_COUNT, quantise_significance(z)
    arrays = {_LEVELS_LAYER: np.where(is_tested, levels, np.float32(np.nan))}
    if _STATISTICS_LAYER in layers:
        bands = np.array(
            [compute_sen_slopes(tile.adjusted, times), compute_p_values(z), year_counts], np.float32
        )
        arrays[_STATISTICS_LAYER] = np.where(is_tested, bands, np.float32(np.nan))

    probes = _find_probe_indices(vegetation.region.grid, window)
    probes = probes[is_tested[probes]]
    probe_values = np.ascontiguousarray(tile.adjusted[:, probes])
    no_trend_values = np.ascontiguousarray(probe_values[:, levels[probes] == 0])
    statistics = TrendStatistics(
        level_counts=np.bincount(np.abs(levels[is_tested])),
        rain_adjusted_count=int(np.count_nonzero(tile.is_rain_adjusted & is_tested)),
        uncovered_count=tile.uncovered_count,
        correlations=[compute_serial_correlations(no_trend_values, times)],
        slopes=[compute_sen_slopes(probe_values, times)],
    )
    return arrays, (statistics, tile.curve_sums)


def _find_probe_indices(grid: Grid, window: Window) -> np.ndarray:
    """Return the flat indices, within `window`, of a lattice that does not depend on the tiling."""
    steps = [-(-length // PROBE_GRID_SIZE) for length in (grid.height, grid.width)]
    rows, columns = (
        np.arange(-start % step, stop - start, step) for (start, stop), step in zip(window.toranges(), steps)
    )
    return (rows[:, None] * window.width + columns).ravel()
