"""The wind speed over a SAR scene. A low-wind area is as dark as oil."""

from __future__ import annotations

import numbers

import numpy as np

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..imagery.scene import Scene
from ..pipeline.opening import Imagery, open_scene
from ..pipeline.rasters import RasterLike
from ..pipeline.run import Run
from ..raster.grid import transform_coordinates
from ..raster.shapes import wrap_longitudes
from ..specifications.oil import WIND
from .scene import OilScene

LOW_WIND_SPEED = 2.5  # m/s; below this, a patch is a look-alike
BREEZE_SPEED = 3.5  # m/s; below this, a patch is at most possible oil
_MAX_SLICK_WIDTH = 1150  # m; few slicks have a greater mean width, and most low-wind areas do
_SAMPLE_GRID_SIZE = 96


def read_wind_speeds(wind: float | RasterLike | None, oil_scene: OilScene, run: Run) -> np.ndarray:
    """Return the wind speed in m/s on a coarse grid that covers the cells, with NaN where it is unknown.

    `wind` is None, one speed, or a raster of the speed or of its two components.
    """
    if wind is None or isinstance(wind, (int, float, numbers.Real)):  # mypy does not narrow by Real
        if wind is not None:
            WIND.validate(float(wind))
        return np.full((1, 1), np.nan if wind is None else wind, np.float32)
    wind_scene = open_scene(Imagery(wind, keep_collar=True), run, with_areas=False)
    if len(wind_scene.band_names) > 2:
        raise TerraSiftError(
            tr(
                "WIND has {count} bands; expected one band of speed, or two of its components, at the "
                "acquisition time.",
                count=len(wind_scene.band_names),
            )
        )
    speeds = _sample_speeds(wind_scene, oil_scene)
    if np.isnan(speeds).all():
        raise TerraSiftError(
            tr(
                "WIND has no valid pixel that overlaps {name}; check the CRS of both.",
                name=oil_scene.scene.name,
            )
        )
    WIND.validate(float(np.nanmax(speeds)))
    return speeds


def _sample_speeds(wind_scene: Scene, oil_scene: OilScene) -> np.ndarray:
    """Sample the magnitude of the wind raster's bands, by nearest neighbour, on a regular grid over the cells."""
    grid, window, wind_grid = oil_scene.scene.grid, oil_scene.cells.window, wind_scene.grid
    steps = (np.arange(_SAMPLE_GRID_SIZE) + 0.5) / _SAMPLE_GRID_SIZE
    xs, ys = grid.to_map(
        *np.meshgrid(window.col_off + steps * window.width, window.row_off + steps * window.height)
    )
    if not wind_grid.has_same_crs(grid.crs):
        xs, ys = transform_coordinates(grid.crs, wind_grid.crs, xs, ys)
    columns, rows = wind_grid.to_pixels(wrap_longitudes(xs, wind_grid) if wind_grid.is_geographic else xs, ys)
    speeds = np.full(xs.shape, np.nan, np.float32)
    for tile in wind_scene.plan_tiling().windows:
        tile_rows, tile_columns = rows - tile.row_off, columns - tile.col_off
        inside = (
            (tile_rows >= 0) & (tile_rows < tile.height) & (tile_columns >= 0) & (tile_columns < tile.width)
        )
        if inside.any():
            pixels = wind_scene.read(tile)
            indices = tile_rows[inside].astype(int), tile_columns[inside].astype(int)
            magnitudes = np.linalg.norm(pixels.values[(..., *indices)], axis=0)
            speeds[inside] = np.where(pixels.valid[indices], magnitudes, np.nan)
    return speeds


def compute_max_scores(speeds: np.ndarray) -> np.ndarray:
    """Compute the upper bound of a patch's score at each wind speed. It is 1 where the speed is NaN."""
    return np.interp(
        np.nan_to_num(speeds, nan=WIND.maximum),
        (0, LOW_WIND_SPEED, BREEZE_SPEED, BREEZE_SPEED + 0.01),
        (0, 0.5, 0.79, 1),
    )


def compute_low_wind_penalty(widths: np.ndarray) -> np.ndarray:
    """Compute the log odds, in [0, 2], that patches of these mean widths in metres are low-wind areas."""
    return np.minimum(1.5 * np.log(np.maximum(widths / _MAX_SLICK_WIDTH, 1)), 2)
