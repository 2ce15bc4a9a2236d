"""Preparation of a scene for oil mapping: its sensor type, its bands, and its pixels averaged into cells."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from rasterio.windows import Window, union

from ..i18n import tr
from ..imagery.scene import SAR_UNITS_TAG, Scene
from ..numerics.slices import PlaneSlices, iter_block_slices
from ..pipeline.opening import make_no_valid_pixel_error
from ..pipeline.run import Run
from ..raster.source import PathLike
from ..raster.tiling import intersect_windows
from ..raster.window_sampling import sample_windows
from .land_mask import mask_land
from .method.bright_targets import detect_bright_targets
from .method.resampling import compute_block_means
from .method.units import AmplitudeConverter, RgbConverter, SampleBlocks

_CO_POLARISED_PATTERN, _CROSS_POLARISED_PATTERN = "vv|hh|c11", "vh|hv|c22"
_RGB_ROLES = "red", "green", "blue"
_SAMPLE_BLOCK_COUNT, _SAMPLE_BLOCK_SIZE = 12, 256


@dataclass(frozen=True)
class _CellLimits:
    """The constraints on the cell size for one type of sensor."""

    target_metres: float  # finer detail is speckle, or smaller than any stain
    min_grid_size: int  # the square root of the cell count that averaging must leave
    max_cell_count: float  # all the cells are in memory


_SAR_LIMITS = _CellLimits(target_metres=40, min_grid_size=400, max_cell_count=32e6)
_OPTICAL_LIMITS = _CellLimits(target_metres=0.5, min_grid_size=700, max_cell_count=12e6)


@dataclass(frozen=True)
class CellGrid:
    """A grid of square cells, each `cell_size` pixels wide, that covers `window`."""

    window: Window
    cell_size: int

    @property
    def shape(self) -> tuple[int, int]:
        """The row and column counts of the cells."""
        return -(-self.window.height // self.cell_size), -(-self.window.width // self.cell_size)

    def to_window(self, slices: PlaneSlices) -> Window:
        """Return the window of the pixels that the cells in `slices` cover."""
        rows, columns = slices
        return Window(
            self.window.col_off + self.cell_size * columns.start,
            self.window.row_off + self.cell_size * rows.start,
            self.cell_size * (columns.stop - columns.start),
            self.cell_size * (rows.stop - rows.start),
        )

    def to_slices(self, window: Window) -> PlaneSlices:
        """Return the slices of the cells that intersect `window`, which must lie inside the grid's window."""
        top, left = window.row_off - self.window.row_off, window.col_off - self.window.col_off
        return (
            slice(top // self.cell_size, -(-(top + window.height) // self.cell_size)),
            slice(left // self.cell_size, -(-(left + window.width) // self.cell_size)),
        )

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        """Convert (..., 2) columns and rows from cell coordinates to the scene's pixel coordinates."""
        return points * self.cell_size + (self.window.col_off, self.window.row_off)


@dataclass(frozen=True)
class OilScene:
    """A scene and its cells.

    Attributes
    ----------
    scene : Scene
        It has only the bands that are used. In SAR, its land is masked.
    cells : CellGrid
    image : (bands, rows, columns) float16 array
        The cell means of SAR amplitude or of RGB, with NaN at nodata.
    """

    scene: Scene
    cells: CellGrid
    image: np.ndarray

    @property
    def is_sar(self) -> bool:
        """Whether the image is SAR amplitude."""
        return len(self.image) == 1

    def locate_bright_targets(self) -> np.ndarray:
        """Return the (count, 2) map coordinates of the vessels and platforms in a SAR scene."""
        pixels = self.cells.to_pixels(detect_bright_targets(self.image[0]))
        return np.column_stack(self.scene.grid.to_map(*pixels.T)) if len(pixels) else pixels

    @classmethod
    def from_scene(
        cls, scene: Scene, *, is_sar: bool | None, units: str | None, land: bool | PathLike, run: Run
    ) -> OilScene:
        """Select the bands of a scene, and read it into cells.

        `is_sar` and `units` are inferred from the image if they are None. `land` is passed to `mask_land`.
        """
        window = _find_valid_window(scene, run)
        sample_blocks, band_names = _read_sample_blocks(scene, window, run), scene.band_names
        is_sar = _infer_is_sar(band_names, sample_blocks) if is_sar is None else is_sar
        bands = (
            _select_co_polarised_band(band_names, sample_blocks) if is_sar else _select_rgb_bands(scene, run)
        )
        run.feedback.note(tr("Bands used: {bands}.", bands=", ".join(band_names[band] for band in bands)))
        scene, sample_blocks = scene.with_bands(bands), [block[bands] for block in sample_blocks]
        convert: Callable[[np.ndarray], np.ndarray]
        if is_sar:
            if (sea_scene := mask_land(scene, land, run.feedback)) is not scene:
                scene, sample_blocks = sea_scene, _read_sample_blocks(sea_scene, window, run)
            convert = AmplitudeConverter.fit(sample_blocks, units or scene.metadata.tags.get(SAR_UNITS_TAG))
            run.feedback.note(_describe_units(convert))
        else:
            convert = RgbConverter.fit(sample_blocks, scene.reader.storage.is_8_bit)
        limits = _SAR_LIMITS if is_sar else _OPTICAL_LIMITS
        cells = CellGrid(window, _choose_cell_size(window, scene.pixel_areas.pixel_metres, limits))
        image = np.empty((1 if is_sar else 3, *cells.shape), np.float16)
        blocks = list(iter_block_slices(cells.shape, max(1, 1024 // cells.cell_size)))
        task = partial(_read_cells, scene, cells, convert)
        for block, values in zip(blocks, run.select_executor(scene.reader).map(task, blocks)):
            image[(..., *block)] = values
        return cls(scene, cells, image)


def _describe_units(converter: AmplitudeConverter) -> str:
    factor = "" if converter.steps_per_decibel == 1 else f" × {converter.steps_per_decibel}"
    return tr("SAR values are read as {units}. Set UNITS to override this.", units=converter.units + factor)


def _choose_cell_size(window: Window, pixel_metres: float | None, limits: _CellLimits) -> int:
    """Choose the cell size in pixels, which is 1 for a small image."""
    mean_size = math.sqrt(window.width * window.height)
    target_size = round(limits.target_metres / pixel_metres) if pixel_metres else 4
    preferred_size = min(target_size, int(mean_size / limits.min_grid_size))
    return max(1, preferred_size, math.ceil(mean_size / math.sqrt(limits.max_cell_count)))


def _read_with_nan(scene: Scene, window: Window) -> np.ndarray:
    pixels = scene.read(window)
    return pixels.values if pixels.valid.all() else np.where(pixels.valid, pixels.values, np.float32(np.nan))


def _read_cells(
    scene: Scene, cells: CellGrid, convert: Callable[[np.ndarray], np.ndarray], slices: PlaneSlices
) -> np.ndarray:
    values = convert(_read_with_nan(scene, cells.to_window(slices)))
    return compute_block_means(values, cells.cell_size).astype(np.float16)


def _read_sample_blocks(scene: Scene, window: Window, run: Run) -> SampleBlocks:
    """Read up to 12 blocks that have valid pixels, distributed over `window`."""
    pixel_grid = CellGrid(window, 1)
    windows = list(map(pixel_grid.to_window, iter_block_slices(pixel_grid.shape, _SAMPLE_BLOCK_SIZE)))

    def read_block(block_window: Window) -> np.ndarray:
        run.feedback.check_cancelled()
        return _read_with_nan(scene, block_window)

    def has_valid_pixel(block: np.ndarray) -> bool:
        return bool(np.isfinite(block).any())

    blocks = sample_windows(read_block, windows, map, measure=has_valid_pixel, target=_SAMPLE_BLOCK_COUNT)
    sample_blocks = list(filter(has_valid_pixel, blocks))
    if not sample_blocks:
        raise make_no_valid_pixel_error(scene)
    return sample_blocks


def _find_valid_window(scene: Scene, run: Run) -> Window:
    """Find the bounding window of the valid pixels, so that a nodata margin does not affect the result.

    The outermost tiles are read first, and tiles inside the window so far are skipped.
    """
    grid = scene.grid

    def compute_centrality(tile: Window) -> float:
        y = (tile.row_off + tile.height / 2) / grid.height
        x = (tile.col_off + tile.width / 2) / grid.width
        return -abs(y - 0.5) - abs(x - 0.5)

    bounds: Window | None = None
    tiles = sorted(filter(scene.can_contain_data, scene.plan_tiling().windows), key=compute_centrality)
    for tile in tiles:
        run.feedback.check_cancelled()
        if len(tiles) > 16 and bounds and bounds.width * bounds.height > 0.9 * grid.width * grid.height:
            return grid.window  # too little could be trimmed to justify further reads
        if bounds is not None and intersect_windows(tile, bounds) == tile:
            continue
        valid = scene.read(tile).valid
        if valid.any():
            rows, columns = (np.flatnonzero(valid.any(axis=axis)).tolist() for axis in (1, 0))
            top, left = tile.row_off + rows[0], tile.col_off + columns[0]
            tile_bounds = Window(left, top, columns[-1] - columns[0] + 1, rows[-1] - rows[0] + 1)
            bounds = Window(*map(int, union(bounds or tile_bounds, tile_bounds).flatten()))
    if bounds is None:
        raise make_no_valid_pixel_error(scene)
    return bounds


def _find_bands(band_names: Sequence[str], pattern: str) -> list[int]:
    """Find the indices of the bands whose name contains `pattern` as a whole word."""
    regex = re.compile(rf"(?<![a-z0-9])({pattern})(?![a-z0-9])", re.IGNORECASE)
    return [band_index for band_index, name in enumerate(band_names) if regex.search(name)]


def _sample_pixels(blocks: SampleBlocks) -> np.ndarray:
    """Sample every seventh valid pixel of the first three bands."""
    return np.hstack([block[:3, np.isfinite(block[0])][:, ::7] for block in blocks])


def _infer_is_sar(band_names: Sequence[str], blocks: SampleBlocks) -> bool:
    """Infer SAR from one or two bands, polarisations in band names, decibels, or grey stored as RGB."""
    if len(band_names) < 3 or _find_bands(band_names, f"{_CO_POLARISED_PATTERN}|{_CROSS_POLARISED_PATTERN}"):
        return True
    pixels = _sample_pixels(blocks)
    return bool(np.median(pixels[0]) < -1 or np.ptp(pixels, axis=0).mean() <= 0.004 * np.abs(pixels).mean())


def _select_co_polarised_band(band_names: Sequence[str], blocks: SampleBlocks) -> list[int]:
    """Select the co-polarised band by name, or else as the brighter of the first two, as it is over the sea."""
    named_bands = _find_bands(band_names, _CO_POLARISED_PATTERN)
    return named_bands[:1] or [int(np.median(_sample_pixels(blocks)[:2], axis=1).argmax())]


def _select_rgb_bands(scene: Scene, run: Run) -> list[int]:
    roles = scene.metadata.roles
    if len(scene.band_names) < 3:
        run.feedback.warn(
            tr("Without red, green and blue bands, oil is hard to distinguish from shadow. Provide SAMPLES.")
        )
        return [0]
    if set(_RGB_ROLES) <= set(roles):
        return [roles[role] for role in _RGB_ROLES]
    if len(scene.band_names) > 3:
        run.feedback.warn(
            tr("The first three bands are used as red, green and blue. Set BANDS to select others.")
        )
    return [0, 1, 2]
