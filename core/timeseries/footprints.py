"""Geometry in longitude and latitude: the area of a catalogue search, and the footprints of scenes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rasterio.crs import CRS
from rasterio.features import bounds, rasterize
from rasterio.transform import Affine

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..raster.grid import Coordinates, Grid, transform_coordinates
from ..raster.pixel_areas import PixelAreas
from ..raster.shapes import POLYGON, ShapeIndex
from ..vector.features import Features

WGS84 = CRS.from_epsg(4326).to_wkt()
SEARCH_GRID_SIZE = 1024  # cells along each edge
_WORLD_GRID = Grid(360, 180, Affine(1, 0, -180, 0, -1, 90), WGS84)

GeoJsonObject = Mapping[str, Any]


@dataclass(frozen=True)
class SearchArea:
    """The area of interest, rasterised over its bounding box in longitude and latitude.

    Attributes
    ----------
    grid : Grid
        If the area crosses the antimeridian, longitudes continue past 180.
    touched : bool array
        True in the cells that the area touches.
    """

    grid: Grid
    shapes: ShapeIndex
    touched: np.ndarray

    @classmethod
    def from_features(cls, area: Features) -> SearchArea:
        """Rasterise `area`, which may be in any CRS."""
        longitudes, latitudes = _sample_extent(area)
        if not len(longitudes) or not np.isfinite(longitudes + latitudes).all():
            raise TerraSiftError(
                tr("AREA cannot be transformed to longitude and latitude; expected polygons with a CRS.")
            )
        longitudes = min((longitudes, longitudes % 360), key=np.ptp)
        west, north = float(longitudes.min()), float(latitudes.max())
        cell_width, cell_height = (
            max(float(np.ptp(axis)), 1e-6) / SEARCH_GRID_SIZE for axis in (longitudes, latitudes)
        )
        transform = Affine(cell_width, 0, west, 0, -cell_height, north)
        grid = Grid(SEARCH_GRID_SIZE, SEARCH_GRID_SIZE, transform, WGS84)
        shapes = ShapeIndex.from_features(area, grid)
        geometries = [_build_geometry(shape.geometry_type, shape.rings) for shape in shapes.shapes]
        mask_shape = SEARCH_GRID_SIZE, SEARCH_GRID_SIZE
        if not geometries:
            return cls(grid, shapes, np.ones(mask_shape, bool))
        return cls(
            grid, shapes, rasterize(geometries, mask_shape, all_touched=True, dtype="uint8").view(bool)
        )

    @property
    def bbox(self) -> list[float]:
        """West, south, east and north. Across the antimeridian, west is greater than east."""
        edges = np.array([0, SEARCH_GRID_SIZE])
        (west, east), (north, south) = self.grid.to_map(edges, edges)
        west, east = (float(longitude - 360 * (longitude > 180)) for longitude in (west, east))
        return [west, float(south), east, float(north)]

    def intersects_footprint(self, footprint: GeoJsonObject | None) -> bool:
        """Return whether a WGS 84 geometry intersects the area. A scene without a footprint is assumed to."""
        if not footprint:
            return True
        shapes = ShapeIndex.from_features(Features([{"geometry": footprint}], WGS84), self.grid)
        return bool((shapes.rasterise(self.grid.window) & self.touched).any())

    def compute_km2(self, exclude: Features | None) -> float:
        """Return the size of the area outside the polygons of `exclude`."""
        inside = self.shapes.rasterise(self.grid.window)
        if exclude:
            inside &= ~ShapeIndex.from_features(exclude, self.grid).rasterise(self.grid.window)
        pixel_areas = PixelAreas.from_grid(self.grid)
        weight = int(pixel_areas.compute_weights(self.grid.window)[inside].sum(dtype=np.int64))
        return pixel_areas.to_km2(weight) or 0.0


def extract_outer_ring(item: GeoJsonObject) -> np.ndarray:
    """Return a STAC item's footprint as one (vertex_count, 2) ring.

    A multipolygon, as at the antimeridian, gives its convex hull. An item without geometry gives its `bbox`.
    """
    from scipy.spatial import ConvexHull

    geometry = item.get("geometry")
    if not geometry:
        bbox = item["bbox"]  # of two or three dimensions
        (west, south), (east, north) = bbox[:2], bbox[len(bbox) // 2 :][:2]
        return np.array([[west, south], [east, south], [east, north], [west, north], [west, south]], float)
    polygons = [geometry["coordinates"]] if geometry["type"] == POLYGON else geometry["coordinates"]
    points = np.vstack([np.array(rings[0], float)[:, :2] for rings in polygons])
    if np.ptp(points[:, 0]) > 180 and (np.abs(points[:, 0]) > 90).all():  # it crosses the antimeridian
        points[:, 0] %= 360
    if len(polygons) == 1:
        return points
    vertices = ConvexHull(points).vertices
    return points[[*vertices, vertices[0]]]


def _sample_extent(area: Features) -> Coordinates:
    """Return longitudes and latitudes that span `area`."""
    geometries = [item["geometry"] for item in area.items if item.get("geometry")]
    if not (geometries and area.crs) or CRS.from_user_input(area.crs).is_geographic:
        rings = [ring for shape in ShapeIndex.from_features(area, _WORLD_GRID).shapes for ring in shape.rings]
        return _WORLD_GRID.to_map(*np.vstack([*rings, np.empty((0, 2))]).T)
    # A local projection cannot represent the world grid, so transform a lattice over the bounding box.
    boxes = np.array([bounds(geometry) for geometry in geometries])
    axes = (np.linspace(boxes[:, axis].min(), boxes[:, axis + 2].max(), 33) for axis in (0, 1))
    return transform_coordinates(area.crs, WGS84, *(axis.ravel() for axis in np.meshgrid(*axes)))


def _build_geometry(geometry_type: str, rings: Sequence[np.ndarray]) -> GeoJsonObject:
    ring_lists = [ring.tolist() for ring in rings]
    coordinates = {POLYGON: ring_lists, "LineString": ring_lists[0], "Point": ring_lists[0][0]}
    return {"type": geometry_type, "coordinates": coordinates[geometry_type]}
