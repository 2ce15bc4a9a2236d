"""The desert area on each date, measured over a common valid area."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from rasterio.windows import Window

from ...imagery.class_map import ClassMap
from ...numerics.jit import compile_kernel
from ...pipeline.run import Run
from ...raster.pixel_areas import PixelAreas
from ...raster.zones import ZoneHistograms, Zones, ZoneTotals, compute_zone_histograms

NODATA_STATE = 2  # the other states of a pixel are 0 (not desert) and 1 (desert)


def compute_desert_curves(
    maps: Sequence[ClassMap], years: Sequence[float], pixel_areas: PixelAreas, zones: Zones | None, run: Run
) -> dict[str | None, list[float]]:
    """Compute the desert area on each date, over the pixels that are valid on the first and last dates.

    Where an intermediate date is nodata, a pixel's desert fraction is interpolated linearly in time.

    Parameters
    ----------
    maps : sequence of ClassMap
        Maps on one grid, in date order.
    years : sequence of float
        Each map's time in years, strictly increasing.
    pixel_areas : PixelAreas
    zones : Zones or None
    run : Run

    Returns
    -------
    dict
        Areas by date, in the weight unit of `pixel_areas`, for each zone. The key None has the full extent's.
    """
    totals = ZoneTotals()
    task = partial(_measure_tile, maps, np.array(years, float), pixel_areas, zones)
    tiling = replace(maps[0].plan_tiling(512), depth=3 * len(maps) // 2)
    for histograms_by_date in run.local.map(task, tiling.windows, tiling.tile_bytes):
        for histograms in histograms_by_date:
            totals.add(histograms)
    return {
        zone: [float(totals[zone].weights[date_index]) for date_index in range(len(maps))]
        for zone in [None, *(zones.names if zones else [])]
    }


def _measure_tile(
    maps: Sequence[ClassMap], years: np.ndarray, pixel_areas: PixelAreas, zones: Zones | None, window: Window
) -> list[ZoneHistograms]:
    """Return a single-bin histogram of desert weight for each date, keyed by the date's index."""
    legend = maps[0].stored_legend
    states_by_code = {code: int(code in legend.desert) for code in legend.codes}
    states = np.array(
        [class_map.read(window).map_codes(states_by_code, NODATA_STATE, "uint8") for class_map in maps]
    )
    desert_weights = np.zeros(states.shape, np.int32)
    _interpolate_desert_weights(
        states=states.reshape(len(maps), -1),
        years=years,
        pixel_weights=pixel_areas.compute_weights(window).ravel(),
        out=desert_weights.reshape(len(maps), -1),
    )
    bin_indices = np.zeros(states.shape[1:], np.uint8)
    return [
        compute_zone_histograms(bin_indices, weights, 1, [date_index].__getitem__, zones=zones, window=window)
        for date_index, weights in enumerate(desert_weights)
    ]


@compile_kernel
def _interpolate_desert_weights(
    states: np.ndarray, years: np.ndarray, pixel_weights: np.ndarray, out: np.ndarray
) -> None:
    last = len(states) - 1
    for pixel in range(states.shape[1]):
        if states[0, pixel] == NODATA_STATE or states[last, pixel] == NODATA_STATE:
            continue
        previous = 0  # the latest date with an observation
        out[0, pixel] = states[0, pixel] * pixel_weights[pixel]
        for date in range(1, last + 1):
            if states[date, pixel] != NODATA_STATE:
                before, after = float(states[previous, pixel]), float(states[date, pixel])
                for missing in range(previous + 1, date):
                    fraction = (years[missing] - years[previous]) / (years[date] - years[previous])
                    out[missing, pixel] = round((before + fraction * (after - before)) * pixel_weights[pixel])
                out[date, pixel] = states[date, pixel] * pixel_weights[pixel]
                previous = date
