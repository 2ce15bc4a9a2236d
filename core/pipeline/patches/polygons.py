"""Polygonisation: one polygon for each patch, traced tile by tile and stored in a temporary file."""

from __future__ import annotations

import os
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from rasterio.windows import Window

from ...base.limits import MAX_POLYGONS, check_limit
from ...i18n import tr
from ...legend import Legend
from ...raster.pixel_areas import PixelAreas
from ...raster.tiling import crop_halo, expand_window
from ...raster.writer import OutputLayer, read_layer
from ..run import Run
from .outlines import Chains, unpack_vertices
from .patch_index import PatchIndex, WrittenMap

POLYGON_WARNING_COUNT = 100_000
# Columns of a statistics array. All but the class code are additive over the components of a patch.
_STATISTIC_COUNT = 4
_CODE, _PIXEL_COUNT, _WEIGHT, _VALUE_SUM = range(_STATISTIC_COUNT)

GeoJsonObject = dict[str, Any]


@dataclass(frozen=True)
class Patch:
    """The polygon of one patch.

    Attributes
    ----------
    properties : dict
        Attribute values by column name.
    rings, pixel_rings : lists of (vertex_count, 2) arrays
        Closed rings, the exterior first, in map coordinates and in pixel coordinates.
    pixels : int
        Number of pixels.
    mean : float
        Mean of the layer `measure` of `trace_polygons` over the patch; 0 without that layer.
    """

    properties: GeoJsonObject
    rings: list[np.ndarray]
    pixel_rings: list[np.ndarray]
    pixels: int
    mean: float

    @property
    def __geo_interface__(self) -> GeoJsonObject:
        geometry = {"type": "Polygon", "coordinates": [ring.tolist() for ring in self.rings]}
        return {"type": "Feature", "geometry": geometry, "properties": self.properties}


class _PolygonBatch(NamedTuple):
    """Complete polygons: a row of `statistics` for each patch, and its rings as in `PackedRings`."""

    statistics: np.ndarray
    vertices: np.ndarray
    ring_ends: np.ndarray
    patch_ends: np.ndarray

    @classmethod
    def from_chains(cls, chains: Chains, statistics: np.ndarray) -> _PolygonBatch:
        """Assemble `chains` into polygons; `statistics` is indexed by their patch ids."""
        rings = chains.assemble_rings()
        return cls(statistics[rings.patch_ids], rings.vertices, rings.ring_ends, rings.patch_ends)


class _TracedTile(NamedTuple):
    """The polygons in the interior of a tile, and the statistics and chains of its boundary components."""

    interior_polygons: _PolygonBatch
    boundary_statistics: np.ndarray
    chains_by_last_tile: dict[int, Chains]


class Polygons:
    """An iterable of `Patch`, read in batches from a temporary file.

    Attributes
    ----------
    columns : dict
        Type of each of a patch's properties, by name.
    crs : str or None
        The coordinate reference system, as WKT.
    """

    def __init__(self, legend: Legend, pixel_areas: PixelAreas) -> None:
        self.legend = legend
        self.pixel_areas = pixel_areas
        self.crs = pixel_areas.grid.crs
        self.columns: dict[str, type] = {"class": int, "name": str, "area_km2": float}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._batch_offsets: list[int] = []
        self._patch_count = 0

    def __len__(self) -> int:
        return self._patch_count

    def __iter__(self) -> Iterator[Patch]:
        names_by_code = dict(zip(self.legend.codes, self.legend.names))
        for offset in self._batch_offsets:
            self._file.seek(offset)
            batch = _PolygonBatch(*(np.load(self._file) for _ in _PolygonBatch._fields))
            pixel_vertices = unpack_vertices(batch.vertices)
            map_vertices = np.column_stack(self.pixel_areas.grid.to_map(*pixel_vertices.T.astype(float)))
            ring_offsets, patch_ends = [0, *batch.ring_ends.tolist()], batch.patch_ends.tolist()
            for code, pixel_count, weight, value_sum, start, stop in zip(
                *batch.statistics.T.tolist(), [0, *patch_ends], patch_ends
            ):
                slices = [slice(ring_offsets[ring], ring_offsets[ring + 1]) for ring in range(start, stop)]
                yield Patch(
                    properties={
                        "class": int(code),
                        "name": names_by_code[int(code)],
                        "area_km2": self.pixel_areas.to_km2(weight),
                    },
                    rings=[map_vertices[ring_slice] for ring_slice in slices],
                    pixel_rings=[pixel_vertices[ring_slice] for ring_slice in slices],
                    pixels=int(pixel_count),
                    mean=value_sum / pixel_count,
                )

    @property
    def __geo_interface__(self) -> GeoJsonObject:
        return {"type": "FeatureCollection", "features": [patch.__geo_interface__ for patch in self]}

    def _append_batch(self, batch: _PolygonBatch) -> None:
        self._batch_offsets.append(self._file.seek(0, os.SEEK_END))
        self._patch_count += len(batch.statistics)
        for array in batch:
            np.save(self._file, array)


def trace_polygons(
    written: WrittenMap, patch_index: PatchIndex, measure: OutputLayer | None, run: Run
) -> Polygons:
    """Trace the polygon of every patch of a class map.

    Parameters
    ----------
    written : WrittenMap
        The class map.
    patch_index : PatchIndex
        The result of `build_patch_index` for that map.
    measure : OutputLayer or None
        A layer on the same grid to average over each patch, with NaN counted as 0.
    run : Run
    """
    count = sum(patch_index.counts.values())
    advice = tr("set MIN_PATCH, the minimum mapping unit, to merge small patches into their neighbours")
    check_limit(count, MAX_POLYGONS, tr("polygons"), advice)
    if count > POLYGON_WARNING_COUNT:
        run.feedback.warn(tr("Writing {count:,} polygons is slow; {advice}.", count=count, advice=advice))

    polygons = Polygons(written.layer.legend or Legend(()), written.pixel_areas)
    statistics = np.zeros((len(patch_index.weights), _STATISTIC_COUNT))
    pending_chains: dict[int, list[Chains]] = defaultdict(list)  # by the tile that completes their patches
    task = partial(_trace_tile, written, patch_index, measure)
    for tile_index, traced in enumerate(run.local.map(task, list(enumerate(patch_index.tiling.windows)))):
        polygons._append_batch(traced.interior_polygons)
        patch_ids = patch_index.boundary_patch_ids[tile_index]
        np.add.at(statistics[:, _PIXEL_COUNT:], patch_ids, traced.boundary_statistics[:, _PIXEL_COUNT:])
        statistics[patch_ids, _CODE] = traced.boundary_statistics[:, _CODE]
        for last_tile_index, chains in traced.chains_by_last_tile.items():
            pending_chains[last_tile_index].append(chains)
        if tile_index in pending_chains:
            complete_chains = Chains.concatenate(pending_chains.pop(tile_index))
            polygons._append_batch(_PolygonBatch.from_chains(complete_chains, statistics))
    return polygons


def _trace_tile(
    written: WrittenMap, patch_index: PatchIndex, measure: OutputLayer | None, tile: tuple[int, Window]
) -> _TracedTile:
    """Trace and measure the components of `tile`, which is an index and a window."""
    tile_index, window = tile
    classes = read_layer(written.layer, expand_window(window, 1))
    components = written.label_components(crop_halo(classes, 1), window)
    labels = np.arange(len(components.codes), dtype=np.uint32)
    value_sums = np.zeros(len(labels))
    if measure:
        values = np.nan_to_num(read_layer(measure, window))
        value_sums = np.bincount(components.paint(labels).ravel(), values.ravel(), len(value_sums))
    statistics = np.column_stack([components.codes, components.pixel_counts, components.weights, value_sums])

    # Components of one patch that connect outside the tile share a label, because they may touch diagonally.
    boundary_labels = patch_index.boundary_labels[tile_index]
    patch_ids = patch_index.boundary_patch_ids[tile_index]
    _, first_indices, patch_ranks = np.unique(patch_ids, return_index=True, return_inverse=True)
    labels[boundary_labels] = boundary_labels[first_indices][patch_ranks]
    chains = Chains.trace(classes, components.paint(labels), window.col_off, window.row_off)

    # Convert the labels of the chains to map-wide ids. Both lookup tables have -1 for interior components.
    patch_id_by_label, last_tile_by_label = np.full((2, len(labels)), -1)
    patch_id_by_label[boundary_labels] = patch_ids
    last_tile_by_label[boundary_labels] = patch_index.last_tile_indices[patch_ids]
    last_tiles = last_tile_by_label[chains.patch_ids]
    relabelled_chains = replace(chains, patch_ids=patch_id_by_label[chains.patch_ids])
    return _TracedTile(
        interior_polygons=_PolygonBatch.from_chains(chains.select(last_tiles < 0), statistics),
        boundary_statistics=statistics[boundary_labels],
        chains_by_last_tile={
            last_tile: relabelled_chains.select(last_tiles == last_tile)
            for last_tile in np.unique(last_tiles[last_tiles >= 0]).tolist()
        },
    )
