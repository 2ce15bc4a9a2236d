"""Mapping SDG indicator 15.3.1 from its sub-indicators."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import numpy as np
from rasterio.windows import Window

from ..i18n import tr
from ..imagery.scene import Scene
from ..legend import Legend
from ..pipeline.run import Run
from ..pipeline.writing import Arrays, fill_nodata, write_tiles
from ..raster.tiling import Tiling
from ..raster.writer import OutputLayer
from ..raster.zones import ZoneHistograms, Zones, ZoneTotals, compute_zone_histograms
from .method import sdg_rules as rules

STATUS_LAYER = "status"
PRODUCTIVITY_LAYER = "productivity"
_COVER_CODE_COUNT = 8  # the seven classes, and 0
# The number of codes of each field of `SubIndicators`.
_COMBINATION_SHAPE = (_COVER_CODE_COUNT, _COVER_CODE_COUNT, 6, 4)
_COMBINATION_COUNT = int(np.prod(_COMBINATION_SHAPE))  # also the index of pixels outside the area of interest


class CodeReader(Protocol):
    """A source of one field of `SubIndicators`."""

    def read(self, window: Window) -> np.ndarray:
        """Return each pixel's code as uint8, with 0 for nodata."""


class SubIndicators(NamedTuple):
    """The codes that determine a pixel's status. In each field, 0 means unknown.

    `before` and `after` are land-cover classes, `productivity` is a productivity class, and `baseline` is the
    status in the baseline period.
    """

    before: int
    after: int
    productivity: int
    baseline: int


def build_status_legend() -> Legend:
    """Return the legend of SDG indicator 15.3.1: 1 degraded, 2 stable, 3 improved, 4 and 5 not assessed."""
    names = [
        tr("Degraded"),
        tr("Stable"),
        tr("Improved"),
        tr("Not assessed"),
        tr("Not assessed, with a degraded sub-indicator"),
    ]
    return Legend.numbered(names, ["#9b2779", "#f2f0e6", "#1b7837", "#a6a6a6", "#e08214"])


def build_productivity_legend() -> Legend:
    """Return the legend of the five classes of land productivity dynamics."""
    names = [
        tr("Declining"),
        tr("Moderate decline"),
        tr("Stable but stressed"),
        tr("Stable"),
        tr("Increasing"),
    ]
    return Legend.numbered(names, ["#9b2779", "#d98bc3", "#f3d9a4", "#f2f0e6", "#1b7837"])


@dataclass(frozen=True)
class DegradationIndicator:
    """The rules of one assessment.

    Attributes
    ----------
    cover : (8, 8) array
        The status of the land-cover sub-indicator, indexed by initial and final class.
    carbon : (8, 8) array or None
        The same for soil carbon; None if it is not assessed.
    """

    cover: np.ndarray
    carbon: np.ndarray | None

    @cached_property
    def statuses(self) -> np.ndarray:
        """The code in the status legend, as a lookup table that is indexed by a `SubIndicators`.

        It is 0 for what is not land. That is water at the start of the period, unless `cover` counts its
        transition as a change, and pixels without any data, which may be the sea or another country.
        """
        before, after, productivity, baseline = np.indices(_COMBINATION_SHAPE)
        matrices = [self.cover] if self.carbon is None else [self.cover, self.carbon]
        period_status = rules.apply_one_out_all_out(
            rules.PRODUCTIVITY_STATUS[productivity], *(matrix[before, after] for matrix in matrices)
        )
        is_water = np.where(before > 0, before, after) == rules.WATER
        is_water &= np.isin(self.cover[before, after], (0, rules.STABLE))
        is_land = ~is_water & (before + after + productivity > 0)
        return (rules.apply_baseline(period_status, baseline) * is_land).astype(np.uint8)


@dataclass(frozen=True)
class DegradationMapper:
    """The inputs of an assessment, on the grid of `region`."""

    region: Scene
    before: CodeReader
    after: CodeReader
    productivity: CodeReader
    baseline: CodeReader | None
    indicator: DegradationIndicator
    zones: Zones | None

    def write(self, layers: Mapping[str, OutputLayer], run: Run) -> ZoneTotals:
        """Write `STATUS_LAYER` and, if it is in `layers`, `PRODUCTIVITY_LAYER`.

        Return the area of each `SubIndicators` combination by zone, and for the entire map under None.
        """
        totals = ZoneTotals()
        write_tiles(
            task=partial(self._classify_tile, layers),
            tiling=Tiling.plan(self.region.grid, 4, tile_size=run.tile_size),
            layers=layers,
            run=run.local,
            collect=totals.add,
        )
        return totals

    def _classify_tile(
        self, layers: Mapping[str, OutputLayer], window: Window
    ) -> tuple[Arrays, ZoneHistograms]:
        in_area = self.region.read(window).valid
        if not in_area.any():
            return {}, {}
        before, after = self.before.read(window), self.after.read(window)
        productivity = self.productivity.read(window)
        baseline = self.baseline.read(window) if self.baseline else 0
        combinations = np.ravel_multi_index((before, after, productivity, baseline), _COMBINATION_SHAPE)
        statuses = self.indicator.statuses.take(combinations)
        maps = {STATUS_LAYER: statuses, PRODUCTIVITY_LAYER: productivity * (statuses > 0)}
        arrays = {
            name: fill_nodata(maps[name], in_area & (maps[name] > 0), layer) for name, layer in layers.items()
        }
        count_combinations = partial(
            compute_zone_histograms,
            indices=np.where(in_area, combinations, _COMBINATION_COUNT),
            weights=self.region.pixel_areas.compute_weights(window),
            bin_count=_COMBINATION_COUNT + 1,
            get_key=_decode_combination,
            window=window,
        )
        by_zone = count_combinations(zones=self.zones) if self.zones else {}
        return arrays, {**by_zone, **count_combinations(zones=None)}


def _decode_combination(index: int) -> SubIndicators | None:
    """Invert the flat index of a combination; None is outside the area of interest."""
    if index >= _COMBINATION_COUNT:
        return None
    return SubIndicators(*map(int, np.unravel_index(index, _COMBINATION_SHAPE)))
