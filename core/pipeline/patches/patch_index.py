"""Merging the connected components of adjacent tiles into patches."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from rasterio.windows import Window

from ...raster.class_histogram import ClassHistogram
from ...raster.pixel_areas import PixelAreas
from ...raster.tiling import Tiling
from ...raster.writer import OutputLayer, read_layer
from ..run import Run
from .components import TileComponents

_TOP, _BOTTOM, _LEFT, _RIGHT = range(4)  # the order of `TileComponents.get_edge_labels`


@dataclass(frozen=True)
class WrittenMap:
    """A class map that the current run writes. If `region` is set, every pixel outside it is nodata."""

    layer: OutputLayer
    pixel_areas: PixelAreas
    region: Window | None = None

    def compute_histogram(self, classes: np.ndarray, window: Window) -> ClassHistogram:
        """Return the pixel count and area of each class in `classes`, the map's values in `window`."""
        nodata = int(self.layer.nodata)
        histogram = ClassHistogram.from_indices(classes, self.pixel_areas.compute_weights(window), nodata + 1)
        return histogram.group_by(lambda code: None if code == nodata else code)

    def label_components(self, classes: np.ndarray, window: Window) -> TileComponents:
        """Return the connected components of `classes`, the map's values in `window`."""
        return TileComponents.from_classes(
            classes, self.pixel_areas.compute_weights(window), int(self.layer.nodata)
        )

    def make_tiling(self, run: Run) -> Tiling:
        """Return the tiles, of the run's tile size, that cover `region`."""
        return Tiling.plan(self.pixel_areas.grid, tile_size=run.tile_size).clip_to_region(self.region)


@dataclass(frozen=True)
class PatchIndex:
    """Map-wide ids for the patches that touch a tile's edge.

    Attributes
    ----------
    tiling : Tiling
    boundary_labels, boundary_patch_ids : lists of arrays
        For each tile, the labels of its boundary components, and the id of the patch that contains each.
    weights : array
        Area of each patch, in `PixelAreas` weights, indexed by id.
    last_tile_indices : array
        Index of the last tile that each patch intersects, indexed by id.
    counts : Counter
        Number of patches by class code, including those in the interior of a tile.
    """

    tiling: Tiling
    boundary_labels: list[np.ndarray]
    boundary_patch_ids: list[np.ndarray]
    weights: np.ndarray
    last_tile_indices: np.ndarray
    counts: Counter[int]


@dataclass(frozen=True)
class BoundaryComponents:
    """The components that touch the edge of one tile.

    Attributes
    ----------
    labels, codes, weights : arrays
        Label in the tile, class code and area of each boundary component.
    edge_indices : list of 4 arrays
        For each pixel on the top, bottom, left and right edges, an index into those arrays; -1 for nodata.
    interior_counts : dict
        Number of the tile's other components, by class code.
    """

    labels: np.ndarray
    codes: np.ndarray
    weights: np.ndarray
    edge_indices: list[np.ndarray]
    interior_counts: dict[int, int]

    @classmethod
    def from_components(cls, components: TileComponents) -> BoundaryComponents:
        """Extract the boundary components from all `components` of a tile."""
        edges = components.get_edge_labels()
        nodata_and_labels = np.unique(np.concatenate([[0], *edges]))
        labels = nodata_and_labels[1:]
        return cls(
            labels=labels,
            codes=components.codes[labels],
            weights=components.weights[labels],
            edge_indices=[(np.searchsorted(nodata_and_labels, edge) - 1).astype(np.int32) for edge in edges],
            interior_counts=_count_codes(np.delete(components.codes, nodata_and_labels)),
        )


def build_patch_index(written: WrittenMap, run: Run) -> PatchIndex:
    """Read the map `written` tile by tile, and return the index of its patches."""
    tiling = written.make_tiling(run)
    boundaries = list(run.local.map(partial(_read_boundary_components, written), tiling.windows))
    return join_boundary_components(tiling, boundaries)


def join_boundary_components(tiling: Tiling, boundaries: Sequence[BoundaryComponents]) -> PatchIndex:
    """Merge adjacent components of one class into patches; `boundaries` has one entry for each tile."""
    from scipy.sparse import coo_matrix, csgraph

    # Each boundary component is a node of a graph, and `offsets` has the first node of each tile.
    offsets = np.cumsum([0, *(len(boundary.labels) for boundary in boundaries)])
    codes = np.concatenate([boundary.codes for boundary in boundaries])
    sources, targets = _find_adjacent_nodes(tiling, boundaries, offsets, codes)
    node_count = len(codes) + 1  # one spare node, so that the graph is never empty
    graph = coo_matrix((np.ones(len(sources), bool), (sources, targets)), shape=(node_count, node_count))
    patch_ids = csgraph.connected_components(graph, directed=False)[1][:-1]

    patch_count = patch_ids.max(initial=-1) + 1
    weights, last_tile_indices, patch_codes = np.zeros((3, patch_count), np.int64)
    np.add.at(weights, patch_ids, np.concatenate([boundary.weights for boundary in boundaries]))
    np.maximum.at(last_tile_indices, patch_ids, np.repeat(np.arange(len(boundaries)), np.diff(offsets)))
    patch_codes[patch_ids] = codes
    counts = Counter(_count_codes(patch_codes))
    for boundary in boundaries:
        counts.update(boundary.interior_counts)
    return PatchIndex(
        tiling=tiling,
        boundary_labels=[boundary.labels for boundary in boundaries],
        boundary_patch_ids=[patch_ids[start:stop] for start, stop in zip(offsets, offsets[1:])],
        weights=weights,
        last_tile_indices=last_tile_indices,
        counts=counts,
    )


def _find_adjacent_nodes(
    tiling: Tiling, boundaries: Sequence[BoundaryComponents], offsets: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """Return a (2, pair_count) array of the nodes of one class that are adjacent across a tile's edge."""
    windows = tiling.windows
    column_count = sum(window.row_off == windows[0].row_off for window in windows)
    adjacent_pairs = [np.empty((2, 0), np.int64)]
    for tile in range(len(windows)):
        for has_neighbour, neighbour, edge, opposite_edge in (
            (tile >= column_count, tile - column_count, _TOP, _BOTTOM),
            (tile % column_count, tile - 1, _LEFT, _RIGHT),
        ):
            if has_neighbour:
                pairs = np.array(
                    [boundaries[tile].edge_indices[edge], boundaries[neighbour].edge_indices[opposite_edge]]
                )
                pairs = pairs[:, (pairs >= 0).all(axis=0)] + offsets[[tile, neighbour], None]
                differs_from_previous = np.diff(pairs, prepend=-1).any(axis=0)
                adjacent_pairs.append(pairs[:, differs_from_previous & (codes[pairs[0]] == codes[pairs[1]])])
    return np.hstack(adjacent_pairs)


def _read_boundary_components(written: WrittenMap, window: Window) -> BoundaryComponents:
    classes = read_layer(written.layer, window)
    return BoundaryComponents.from_components(written.label_components(classes, window))


def _count_codes(codes: np.ndarray) -> dict[int, int]:
    """Return the number of occurrences of each value in `codes`."""
    counts = np.bincount(codes)
    return {int(code): int(counts[code]) for code in np.flatnonzero(counts)}
