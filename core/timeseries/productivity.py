"""The productivity sub-indicator of SDG 15.3.1, from the trend, state and performance of an annual series."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Optional

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..imagery.class_map import ClassMap
from ..imagery.reader import Reader
from ..pipeline.rasters import open_raster
from ..pipeline.run import Run
from ..pipeline.writing import Arrays, write_tiles
from ..raster.class_histogram import sum_by_index
from ..raster.writer import OutputLayer
from ..raster.zones import Zones
from .curves import AnnualCurves, CurveSums
from .method import sdg_rules as rules
from .vegetation import TooFewYearsError, VegetationSeries

_METRICS_LAYER = "metrics"
_UNIT_INDICES = (None, "NDVI", "EVI", "SAVI")  # from -1 to 1; a series that has no name is taken for NDVI
# Histogram bins are logarithmic, 0.27 % wide, so that they suit a series in any unit.
_BINS_PER_OCTAVE, _MIN_OCTAVE, _OCTAVE_COUNT = 256, -20, 40
_BIN_COUNT = _BINS_PER_OCTAVE * _OCTAVE_COUNT

LandUnit = tuple[Optional[int], ...]  # a code of each map; None is nodata
# The histogram of the mean productivity in each land unit, and the sums of the annual curves.
_MetricsSummary = tuple[dict[LandUnit, np.ndarray], CurveSums]


@dataclass(frozen=True)
class LandUnits:
    """The units within which performance is compared: each combination of the codes of `maps`."""

    maps: tuple[ClassMap, ...]

    def read(self, window: Window) -> tuple[np.ndarray, list[LandUnit]]:
        """Return each pixel's index into a list of the units that occur in `window`, and that list."""
        blocks = [class_map.read(window) for class_map in self.maps]
        units = list(product(*([*block.codes, None] for block in blocks)))
        indices = np.ravel_multi_index(
            [block.indices for block in blocks], [len(block.codes) + 1 for block in blocks]
        )
        is_present = np.bincount(indices.ravel()) > 0
        return (is_present.cumsum() - 1).take(indices), [units[index] for index in np.flatnonzero(is_present)]


@dataclass(frozen=True)
class ProductivityMetrics:
    """A raster of each pixel's trend, state and mean, and the potential productivity of each land unit."""

    reader: Reader
    units: LandUnits
    potentials: Mapping[LandUnit, float]

    def read(self, window: Window) -> np.ndarray:
        """Return each pixel's productivity class as uint8, with 0 for nodata."""
        trends, states, means = self.reader.read(window)[0]
        indices, units = self.units.read(window)
        potentials = np.array([self.potentials.get(unit, 0) for unit in units], np.float32)
        return rules.classify_productivity(trends, states, means < potentials.take(indices) / 2)


@dataclass(frozen=True)
class ProductivityAnalysis:
    """The pass over the series that measures productivity."""

    vegetation: VegetationSeries
    tests: rules.ProductivityTests
    units: LandUnits
    zones: Zones | None

    def write_metrics(self, run: Run) -> tuple[ProductivityMetrics, AnnualCurves]:
        """Write the metrics to a scratch file, and return them with the annual means."""
        path = run.staging.make_scratch_path("productivity.tif")
        layer = OutputLayer(path, ("trend", "state", "mean"), is_scratch=True)
        histograms: dict[LandUnit, np.ndarray] = defaultdict(lambda: np.zeros(_BIN_COUNT, np.int64))
        curves = self.vegetation.create_curves(self.zones)

        def collect(summary: _MetricsSummary | None) -> None:
            if summary:
                for unit, histogram in summary[0].items():
                    histograms[unit] += histogram
                curves.add(summary[1])

        write_tiles(
            task=self._measure_tile,
            tiling=self.vegetation.annual_bands.plan_tiling(run.tile_size),
            layers={_METRICS_LAYER: layer},
            run=run.select_executor(*self.vegetation.readers, *(item.reader for item in self.units.maps)),
            collect=collect,
        )
        if not histograms:
            raise TooFewYearsError
        curves.check_units()
        potentials = {unit: _compute_potential(histogram) for unit, histogram in histograms.items()}
        return ProductivityMetrics(open_raster(layer.path, run).reader, self.units, potentials), curves

    def _measure_tile(self, window: Window) -> tuple[Arrays, _MetricsSummary | None]:
        tile, times = self.vegetation.read(window, self.zones), self.vegetation.times
        if tile is None:
            return {}, None
        trends = self.tests.classify_trend(tile.adjusted, times)
        is_finite = np.isfinite(tile.values)
        means = tile.values.sum(axis=0, where=is_finite) / is_finite.sum(axis=0).clip(1)
        octaves = np.log2(means.clip(2.0**_MIN_OCTAVE)) - _MIN_OCTAVE
        bins = (octaves * _BINS_PER_OCTAVE).clip(0, _BIN_COUNT - 1).astype(np.int32)
        indices, units = self.units.read(window)
        _, weights = sum_by_index(
            indices.ravel() * _BIN_COUNT + bins, tile.weights * (trends > 0), len(units) * _BIN_COUNT
        )
        histograms = {unit: row for unit, row in zip(units, weights.reshape(-1, _BIN_COUNT)) if row.any()}
        metrics = np.array([trends, self.tests.classify_state(tile.adjusted, times), means], np.float32)
        return {_METRICS_LAYER: metrics}, (histograms, tile.curve_sums)


def infer_index_unit(vegetation: VegetationSeries, run: Run) -> float:
    """Return the value in the series of an index of 1; 0 for a quantity such as GPP, which is not an index."""
    if vegetation.quantity not in _UNIT_INDICES:
        return 0
    sample = vegetation.sample
    magnitude = float(np.percentile(np.abs(sample), 99)) if sample.size else 0
    if magnitude <= 1.01:
        return 1
    if not 1000 < magnitude <= 10_000:
        raise TerraSiftError(
            tr(
                "The series is not NDVI from -1 to 1 (it reaches {highest:g}); give its SCALE and OFFSET, or put "
                "GPP or NPP in the names of its files or bands.",
                highest=magnitude,
            )
        )
    run.feedback.note(
        tr("The series is interpreted as {quantity} × 10,000.", quantity=vegetation.quantity or "NDVI")
    )
    return 10_000


def _compute_potential(histogram: np.ndarray) -> float:
    """Return the 90th percentile of a land unit's histogram."""
    cumulative = histogram.cumsum()
    bin_index = int(np.searchsorted(cumulative, 0.9 * cumulative[-1]))
    return float(2 ** ((bin_index + 0.5) / _BINS_PER_OCTAVE + _MIN_OCTAVE))
