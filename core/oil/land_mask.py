"""Masking of land in a SAR scene, with the world map that QGIS includes."""

from __future__ import annotations

import os
import sqlite3
import struct
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..i18n import tr
from ..imagery.scene import Scene
from ..raster.grid import Grid, transform_coordinates
from ..raster.shapes import POLYGON, Shape, ShapeIndex
from ..raster.source import PathLike
from ..vector.features import Features
from .constants import WORLD_MAP_PATH

_MIN_EXTENT_KM = 20  # in a smaller scene, the world map cannot distinguish a harbour or a river from land
_COVERAGE_GRID_SIZE = 128
_ENVELOPE_BYTES = 0, 32, 48, 48, 64  # of a GeoPackage geometry header, by envelope type


def mask_land(scene: Scene, land: bool | PathLike, feedback: Feedback) -> Scene:
    """Return the scene with its land excluded, or the same object if no land is masked.

    Parameters
    ----------
    scene : Scene
        A scene that is not georeferenced is returned unchanged.
    land : bool or path
        The path of QGIS's world map, True to search for that file, or False to keep the land.
    feedback : Feedback

    Raises
    ------
    TerraSiftError
        If a scene wider than 20 km is entirely land.
    """
    if not land or scene.pixel_areas.ellipsoid is None:
        return scene
    world_map = _find_world_map() if land is True else Path(land)
    if world_map is None or not world_map.is_file():
        feedback.warn(
            tr("QGIS's world map was not found, so land is not masked. Pass land polygons as EXCLUDE.")
        )
        return scene
    shapes = _read_land_shapes(scene.grid, world_map)
    land_fraction = _estimate_coverage(shapes, scene.grid.window)
    if not shapes or not land_fraction:
        return scene
    if land_fraction == 1:
        extent_metres = max(scene.grid.width, scene.grid.height) * (scene.pixel_areas.pixel_metres or 0)
        if extent_metres > 1000 * _MIN_EXTENT_KM:
            raise TerraSiftError(
                tr(
                    'The land mask covers all of {name}. If the scene shows inland water, set LAND to "Do not mask".',
                    name=scene.name,
                )
            )
        feedback.warn(
            tr(
                "The coastline is too coarse for a scene of this extent, so land is not masked. Pass land polygons as EXCLUDE."
            )
        )
        return scene
    feedback.note(
        tr(
            "Land, {percent:.0f} % of the scene, is masked with QGIS's world map. Set LAND to override this.",
            percent=100 * land_fraction,
        )
    )
    return replace(scene, exclude=ShapeIndex([*(scene.exclude.shapes if scene.exclude else ()), *shapes]))


def _find_world_map() -> Path | None:
    prefixes = filter(None, [os.environ.get("QGIS_PREFIX_PATH"), sys.prefix, "/usr"])
    candidates = (
        Path(prefix, directory, WORLD_MAP_PATH)
        for prefix in prefixes
        for directory in ("", "share/qgis", "../Resources")
    )
    return next(filter(Path.is_file, candidates), None)


def _read_land_shapes(grid: Grid, world_map: Path) -> list[Shape]:
    """Read the land polygons in pixel coordinates.

    They are clipped to the scene's bounds first, as ground control points do not extrapolate.
    """
    bounds = _compute_geographic_bounds(grid)
    if bounds is None:
        return []
    polygons = [
        {"type": POLYGON, "coordinates": [_clamp_ring(ring + shift, bounds) for ring in rings]}
        for rings in _read_country_polygons(world_map)
        for shift in np.array([(0, 0), (-360, 0), (360, 0)])
        if (rings[0].max(axis=0) + shift > bounds[0]).all()
        and (rings[0].min(axis=0) + shift < bounds[1]).all()
    ]
    features = Features([{"geometry": polygon} for polygon in polygons], "EPSG:4326")
    return ShapeIndex.from_features(features, grid).shapes


def _compute_geographic_bounds(grid: Grid) -> np.ndarray | None:
    """Compute ((west, south), (east, north)) with a margin of 2 %. Longitudes may exceed ±180°."""
    steps = np.linspace(-0.02, 1.02, 17)
    longitudes, latitudes = transform_coordinates(
        grid.crs, "EPSG:4326", *grid.to_map(*np.meshgrid(steps * grid.width, steps * grid.height))
    )
    is_finite = np.isfinite(longitudes)
    if not is_finite.any():
        return None
    longitudes, latitudes = longitudes[is_finite], latitudes[is_finite]
    central_longitude = np.degrees(np.angle(np.exp(1j * np.radians(longitudes)).sum()))
    longitudes = (longitudes - central_longitude + 180) % 360 + central_longitude - 180
    south, north = latitudes.min(), latitudes.max()
    if np.ptp(longitudes) > 300:  # the scene contains a pole, or the whole world
        return np.array(
            [(-180, min(south, -90 * (north < 0) or 90)), (180, max(north, 90 * (south > 0) or -90))]
        )
    return np.array([(longitudes.min(), south), (longitudes.max(), north)])


def _clamp_ring(ring: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Clamp a ring to `bounds`, densifying it to preserve its edges at the corners and after reprojection."""
    lengths = np.abs(np.diff(np.clip(ring, *bounds), axis=0) / (bounds[1] - bounds[0])).max(axis=1)
    vertex_indices = np.append(0, np.cumsum(np.ceil(200 * lengths).clip(1)))
    dense_indices = np.arange(vertex_indices[-1] + 1)
    dense = np.clip(
        np.column_stack([np.interp(dense_indices, vertex_indices, axis) for axis in ring.T]), *bounds
    )
    return dense[np.append(True, np.diff(dense, axis=0).any(axis=1))]


def _read_country_polygons(world_map: Path) -> list[list[np.ndarray]]:
    """Read the rings of every polygon. Each geometry is a GeoPackage header and then a WKB multipolygon."""
    uri = f"{world_map.resolve().as_uri()}?mode=ro&immutable=1"
    with closing(sqlite3.connect(uri, uri=True)) as database:
        blobs = [blob for (blob,) in database.execute("SELECT geom FROM countries")]
    polygons: list[list[np.ndarray]] = []
    for blob in blobs:
        # Some QGIS releases store a few countries in SpatiaLite's format, which differs only in its header.
        offset = 17 + _ENVELOPE_BYTES[blob[3] >> 1 & 7] if blob[:2] == b"GP" else 47
        (polygon_count,) = struct.unpack_from("<I", blob, offset - 4)
        for _ in range(polygon_count):
            (ring_count,) = struct.unpack_from("<I", blob, offset + 5)
            offset += 9
            polygons.append([])
            for _ in range(ring_count):
                (point_count,) = struct.unpack_from("<I", blob, offset)
                polygons[-1].append(np.frombuffer(blob, "<f8", 2 * point_count, offset + 4).reshape(-1, 2))
                offset += 4 + 16 * point_count
    return polygons


def _estimate_coverage(shapes: list[Shape], window: Window) -> float:
    """Estimate the fraction of `window` that the shapes cover, on a coarse grid."""
    scale = _COVERAGE_GRID_SIZE / np.array([window.width, window.height])
    scaled = ShapeIndex(
        [replace(shape, rings=tuple(ring * scale for ring in shape.rings)) for shape in shapes]
    )
    return float(scaled.rasterise(Window(0, 0, _COVERAGE_GRID_SIZE, _COVERAGE_GRID_SIZE)).mean())
