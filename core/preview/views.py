"""The class map of the window of a scene that is on the screen."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from rasterio.transform import Affine
from rasterio.windows import Window

from ..desertification.classifier.model import CONFIDENCE
from ..imagery.scene import Scene
from ..legend import Legend
from ..pipeline.mapping import CLASSES, Predictor, predict_window
from ..pipeline.run import Run
from ..pipeline.writing import fill_nodata
from ..raster.alignment import crop_grid
from ..raster.grid import Grid
from ..raster.tiling import Tiling, get_relative_slices, intersect_windows
from ..raster.writer import OutputLayer, open_layer
from .results import Point, ViewMap

MAX_PIXEL_COUNT = 4_200_000
MAX_VALUE_COUNT = 40_000_000  # pixels times bands
TILE_SIZE = 512
UNCERTAINTY_BLOCK_COUNT = 48  # along the longer axis of the view


@dataclass(frozen=True)
class PreviewFit:
    """A fitted predictor for a scene.

    Attributes
    ----------
    predictor
        Predicts CLASSES. Unless this is a draft, it also predicts CONFIDENCE, and equals the workflow's predictor.
    compute_uncertainty
        Converts confidence to a non-negative measure that is 0 for a certain pixel.
    refine
        For a draft, the function that fits the final predictor; otherwise None.
    """

    scene: Scene
    predictor: Predictor
    legend: Legend
    compute_uncertainty: Callable[[np.ndarray], np.ndarray]
    refine: Callable[[Run], PreviewFit] | None = None

    @property
    def is_draft(self) -> bool:
        return self.refine is not None


def map_view(fit: PreviewFit, outline: Sequence[Point], path: Path, run: Run) -> ViewMap | None:
    """Write the class map of a view to a GeoTIFF at `path`.

    `outline` has points on the boundary of the view, in the scene's CRS. The result is None if the view does not
    intersect the scene.
    """
    scene = fit.scene
    visible_window = _compute_bounding_window(outline, scene.grid)
    if visible_window is None:
        return None
    window = _crop_to_centre(visible_window, min(MAX_PIXEL_COUNT, MAX_VALUE_COUNT // len(scene.band_names)))
    layer = OutputLayer(path, legend=fit.legend, is_scratch=True)
    classes = np.full((window.height, window.width), layer.nodata, layer.dtype)
    uncertainty = np.zeros(classes.shape, np.float32)
    tiles = _list_tiles(window, scene.grid)
    predictions = run.local.map(partial(predict_window, scene, fit.predictor), tiles)
    for tile, (arrays, valid) in zip(tiles, predictions):
        if not arrays:
            continue
        overlap = intersect_windows(tile, window)
        target, source = get_relative_slices(overlap, window), get_relative_slices(overlap, tile)
        classes[target] = fill_nodata(arrays[CLASSES][source], valid[source], layer)
        if not fit.is_draft:
            uncertainty[target] = valid[source] * fit.compute_uncertainty(arrays[CONFIDENCE][source])
    # QGIS displays an image that has no georeferencing with the y axis reversed.
    grid = scene.grid if scene.grid.is_georeferenced else replace(scene.grid, transform=Affine.scale(1, -1))
    grid = crop_grid(grid, window)
    with open_layer(layer, Tiling.plan(grid)) as dataset:
        dataset.write(classes, 1)
    return ViewMap(
        path,
        most_uncertain_point=_find_most_uncertain_point(uncertainty, grid),
        is_cropped=window != visible_window,
        is_draft=fit.is_draft,
    )


def _compute_bounding_window(points: Sequence[Point], grid: Grid) -> Window | None:
    """Return the smallest window around the points, clipped to the grid, or None if that is empty."""
    pixels = np.array(grid.to_pixels(*np.array(points, float).reshape(-1, 2).T))
    pixels = pixels[:, np.isfinite(pixels).all(axis=0)].clip(-1, [[grid.width + 1], [grid.height + 1]])
    if not pixels.size:
        return None
    left, top = np.floor(pixels.min(axis=1)).astype(int).tolist()
    right, bottom = np.ceil(pixels.max(axis=1)).astype(int).tolist()
    return intersect_windows(Window(left, top, right - left, bottom - top), grid.window)


def _crop_to_centre(window: Window, max_pixel_count: int) -> Window:
    scale = min(1, np.sqrt(max_pixel_count / (window.width * window.height)))
    width, height = max(1, int(scale * window.width)), max(1, int(scale * window.height))
    return Window(
        window.col_off + (window.width - width) // 2,
        window.row_off + (window.height - height) // 2,
        width,
        height,
    )


def _list_tiles(window: Window, grid: Grid) -> list[Window]:
    """List the tiles that cover a window. They are aligned to the grid, so cached tiles survive panning."""
    return Tiling(grid, TILE_SIZE, TILE_SIZE, region=window).windows


def _find_most_uncertain_point(uncertainty: np.ndarray, grid: Grid) -> Point | None:
    """Return the centre of the most uncertain block. Single pixels are uncertain along every class boundary."""
    block_size = max(1, min(max(uncertainty.shape) // UNCERTAINTY_BLOCK_COUNT, *uncertainty.shape))
    row_count, column_count = (length // block_size for length in uncertainty.shape)
    block_sums = (
        uncertainty[: row_count * block_size, : column_count * block_size]
        .reshape(row_count, block_size, -1)
        .sum(axis=1)
        .reshape(row_count, column_count, block_size)
        .sum(axis=2)
    )
    if not block_sums.any():
        return None
    row, column = divmod(int(block_sums.argmax()), column_count)
    x, y = grid.to_map(np.array([(column + 0.5) * block_size]), np.array([(row + 0.5) * block_size]))
    return float(x[0]), float(y[0])
