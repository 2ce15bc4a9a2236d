"""The sieve filter behind MIN_PATCH: patches of at least the minimum area grow into the smaller ones.

Each pass has two phases. The first labels every tile and saves a mark for each pixel (see `_MarkLayout`). Once
the components are merged across tiles, the second decodes the marks, removes the small patches and fills the
holes, without labelling again.
"""

from __future__ import annotations

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from ...raster.class_histogram import ClassHistogram
from ...raster.source import close_pooled_datasets
from ...raster.tiling import (
    Tiling,
    crop_halo,
    expand_window,
    get_relative_slices,
    intersect_windows,
    list_intersecting_blocks,
)
from ...raster.writer import OutputLayer, read_layer
from ..run import Run
from ..writing import Arrays, write_tiles
from .components import TileComponents, lookup_values
from .patch_index import BoundaryComponents, WrittenMap, join_boundary_components
from .region_growing import grow_regions

GROWTH_RADIUS = 32  # pixels grown in one pass
HALO = GROWTH_RADIUS + 2  # one more pixel for the convergence test, and one for a fixed border
STAGE_RATIO = 16  # of the area thresholds of consecutive stages

_ClassReader = Callable[[Window], np.ndarray]


def sieve_patches(raw: WrittenMap, min_patch: float, final: OutputLayer, run: Run) -> ClassHistogram:
    """Write a sieved copy of a class map, and return the copy's histogram.

    Parameters
    ----------
    raw : WrittenMap
        The map to sieve. Its file is deleted.
    min_patch : float
        Minimum mapping unit in m², or in pixels if the map has no ground units. Only islands in nodata remain
        smaller.
    final : OutputLayer
        The layer to write.
    run : Run
    """
    pixel_areas = raw.pixel_areas
    # The threshold rises in stages, so that a noisy area keeps its own classes and is not filled from afar.
    min_weights = [min_patch / (pixel_areas.unit_m2 or 1) * (1 - 1e-9)]
    while min_weights[0] > 2 * STAGE_RATIO * pixel_areas.typical_weight:
        min_weights.insert(0, min_weights[0] / STAGE_RATIO)
    first_run, *later_runs, writing_run = run.local.split(len(min_weights) + 1)
    marked = _mark_map(raw, partial(read_layer, raw.layer), min_weights[0], first_run)
    close_pooled_datasets(raw.layer.path)
    raw.layer.path.unlink()
    for min_weight, stage_run in zip(min_weights[1:], later_runs):
        previous, marked = marked, _mark_map(raw, marked.read_sieved, min_weight, stage_run)
        shutil.rmtree(previous.directory)
    # Repeat the last stage while a small patch is too wide to fill in one pass.
    while True:
        layer = replace(final, path=run.staging.make_scratch_path(final.path.name))
        summaries: list[tuple[ClassHistogram, bool]] = []
        write_tiles(
            marked.compute_output_tile, marked.tiling, {"classes": layer}, writing_run, summaries.append
        )
        shutil.rmtree(marked.directory)
        if not any(is_incomplete for _, is_incomplete in summaries):
            break
        marked = _mark_map(raw, partial(read_layer, layer), min_weights[-1], writing_run)
        close_pooled_datasets(layer.path)
        shutil.rmtree(layer.path.parent)
    for file in layer.path.parent.iterdir():
        shutil.move(file, final.path.with_name(file.name))
    return ClassHistogram.from_histograms(histogram for histogram, _ in summaries)


@dataclass(frozen=True)
class _MarkLayout:
    """The meaning of the marks of one tile. With n distinct `class_codes` in the tile, a mark is:

    - i, for a large component of class `class_codes[i]`;
    - n + i, for a small interior component of that class;
    - 2n + j, for the j-th small boundary component, whose patch may be large once the tiles are merged.

    `is_undecided` selects those last components from `boundary`.
    """

    class_codes: np.ndarray
    boundary: BoundaryComponents
    min_weight: float

    @property
    def is_undecided(self) -> np.ndarray:
        return self.boundary.weights < self.min_weight

    def encode(self, components: TileComponents) -> np.ndarray:
        """Return the mark of each of the tile's `components`, by label."""
        class_count, undecided_labels = len(self.class_codes), self.boundary.labels[self.is_undecided]
        class_indices = np.zeros(self.class_codes[-1] + 1, np.int64)
        class_indices[self.class_codes] = np.arange(class_count)
        marks = class_indices[components.codes] + class_count * (components.weights < self.min_weight)
        marks[undecided_labels] = 2 * class_count + np.arange(len(undecided_labels))
        return marks.astype(np.promote_types(np.uint16, np.min_scalar_type(marks.max())))

    def build_lookup_tables(self, patch_weights: np.ndarray, layer: OutputLayer) -> np.ndarray:
        """Return a (2, mark_count) array: the class of each mark, and the same with nodata for small patches.

        `patch_weights` has the area of the whole patch for each boundary component.
        """
        codes = np.concatenate([self.class_codes, self.class_codes, self.boundary.codes[self.is_undecided]])
        is_small = np.append(
            np.repeat([False, True], len(self.class_codes)),
            patch_weights[self.is_undecided] < self.min_weight,
        )
        return np.array([codes, np.where(is_small, layer.nodata, codes)]).astype(layer.dtype)


@dataclass(frozen=True)
class _MarkedMap:
    """A map stored in `directory` as a file of marks for each tile, with lookup tables by flattened window."""

    raw: WrittenMap
    tiling: Tiling
    directory: Path
    lookup_tables: Mapping[tuple[int, ...], np.ndarray]

    def read_sieved(self, window: Window) -> np.ndarray:
        """Return the classes in `window` after one pass of region growing."""
        return self._sieve_window(window)[0]

    def compute_output_tile(self, window: Window) -> tuple[Arrays, tuple[ClassHistogram, bool]]:
        """Return the sieved classes, their histogram, and whether another pass would fill more pixels."""
        classes, filled, holes = self._sieve_window(window)
        nodata = int(self.raw.layer.nodata)
        was_unfilled = crop_halo(filled, HALO) == nodata
        grow_regions(filled, holes, nodata, step_count=1)
        is_incomplete = bool((crop_halo(filled, HALO)[was_unfilled] != nodata).any())
        return {"classes": classes}, (self.raw.compute_histogram(classes, window), is_incomplete)

    def _sieve_window(self, window: Window) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the sieved classes in `window`; the grown regions with their halo; and the holes in those."""
        original, filled = self._decode_window(expand_window(window, HALO))
        # Restore the border, so that every hole has 8 neighbours.
        filled[[0, -1]], filled[:, [0, -1]] = original[[0, -1]], original[:, [0, -1]]
        holes = np.flatnonzero(filled != original)
        holes = grow_regions(filled, holes, int(self.raw.layer.nodata), GROWTH_RADIUS)
        sieved = filled.copy()
        sieved.flat[holes] = original.flat[holes]
        return crop_halo(sieved, HALO), filled, holes

    def _decode_window(self, window: Window) -> np.ndarray:
        """Return a (2, height, width) array: the classes, and the same with nodata in small patches."""
        layer, tiling = self.raw.layer, self.tiling
        decoded = np.full((2, window.height, window.width), layer.nodata, layer.dtype)
        clipped = intersect_windows(window, tiling.grid.window)
        tile_shape, grid_shape = (tiling.height, tiling.width), (tiling.grid.height, tiling.grid.width)
        for tile, source_slices, target_slices in list_intersecting_blocks(clipped, tile_shape, grid_shape):
            if (key := tile.flatten()) in self.lookup_tables:
                marks = np.array(np.load(_get_marks_path(self.directory, tile), mmap_mode="r")[source_slices])
                for classes, table in zip(decoded, self.lookup_tables[key]):
                    classes[get_relative_slices(clipped, window)][target_slices] = lookup_values(table, marks)
        return decoded


def _mark_map(raw: WrittenMap, read_classes: _ClassReader, min_weight: float, run: Run) -> _MarkedMap:
    """Mark every tile, and determine which patches have an area below `min_weight`."""
    tiling, directory = raw.make_tiling(run), run.staging.make_scratch_path("marks")
    directory.mkdir()
    windows = tiling.windows
    layouts = list(run.map(partial(_mark_tile, raw, read_classes, min_weight, directory), windows))
    patch_index = join_boundary_components(tiling, [layout.boundary for layout in layouts])
    lookup_tables = {
        window.flatten(): layout.build_lookup_tables(patch_index.weights[patch_ids], raw.layer)
        for window, layout, patch_ids in zip(windows, layouts, patch_index.boundary_patch_ids)
    }
    return _MarkedMap(raw, tiling, directory, lookup_tables)


def _mark_tile(
    raw: WrittenMap, read_classes: _ClassReader, min_weight: float, directory: Path, window: Window
) -> _MarkLayout:
    """Save the marks of the tile `window` in `directory`, and return their layout."""
    components = raw.label_components(read_classes(window), window)
    class_codes = np.flatnonzero(np.bincount(components.codes))
    layout = _MarkLayout(class_codes, BoundaryComponents.from_components(components), min_weight)
    np.save(_get_marks_path(directory, window), components.paint(layout.encode(components)))
    return layout


def _get_marks_path(directory: Path, tile: Window) -> Path:
    return directory / f"{tile.row_off}-{tile.col_off}.npy"
