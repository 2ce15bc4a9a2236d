"""Vector features in the pixel coordinates of a grid, and their rasterisation."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from rasterio import warp
from rasterio.crs import CRS
from rasterio.features import rasterize
from rasterio.transform import Affine
from rasterio.windows import Window

from ..numerics.slices import PlaneSlices
from ..vector.features import Features
from .grid import Coordinates, Grid, transform_coordinates
from .tiling import get_relative_slices, intersect_windows

POINT, LINE, POLYGON = "Point", "LineString", "Polygon"
# A straight edge is curved in another CRS, so edges are densified to this many segments across the grid.
DENSIFICATION_STEPS = 400

GeoJsonGeometry = Mapping[str, Any]


@dataclass(frozen=True)
class Shape:
    """One point, line or polygon of a feature.

    `rings` are (n, 2) arrays of (x, y) vertices. A point or a line has one; a polygon has its exterior, then
    its holes.
    """

    feature_index: int
    geometry_type: str
    rings: tuple[np.ndarray, ...]

    @property
    def window(self) -> Window:
        """The bounding box, in entire pixels."""
        vertices = np.vstack(self.rings)
        left, top = np.floor(vertices.min(axis=0)).astype(int).tolist()
        right, bottom = np.floor(vertices.max(axis=0)).astype(int).tolist()
        return Window(left, top, right - left + 1, bottom - top + 1)

    def get_local_rings(self, window: Window) -> list[np.ndarray]:
        """Return the rings relative to a window's corner, without vertices that cannot affect its pixels."""
        origin, size = np.array([window.col_off, window.row_off]), np.array([window.width, window.height])
        return [_drop_outside_vertices(ring - origin, size) for ring in self.rings]

    def rasterise(self, window: Window) -> np.ndarray:
        """Return the mask of the shape in a window. A polygon covers the pixels whose centre it contains."""
        mask, rings = np.zeros((window.height, window.width), np.uint8), self.get_local_rings(window)
        if self.geometry_type == POINT:
            column, row = np.floor(rings[0][0]).astype(int)
            if 0 <= row < window.height and 0 <= column < window.width:
                mask[row, column] = 1
        elif self.geometry_type == LINE:
            line = {"type": LINE, "coordinates": rings[0].tolist()}
            rasterize([line], out=mask, transform=Affine.identity())
        elif closed_rings := [ring.tolist() for ring in rings if len(ring) >= 4]:
            rasterize([{"type": POLYGON, "coordinates": closed_rings}], out=mask, transform=Affine.identity())
        return mask.view(bool)


class ShapeIndex:
    """Shapes in pixel coordinates, searchable by window."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self.shapes = list(shapes)
        self._boxes = np.array([shape.window.flatten() for shape in shapes], np.int64).reshape(-1, 4)

    @classmethod
    def from_features(cls, features: Features, grid: Grid) -> ShapeIndex:
        """Convert features to a grid's pixel coordinates, and keep the shapes whose box intersects it."""
        shapes = [
            Shape(feature_index, geometry_type, rings)
            for feature_index, feature in enumerate(features.items)
            for geometry_type, rings in iter_simple_geometries(feature.get("geometry"))
        ]
        if not grid.has_same_crs(features.crs):
            shapes = _reproject_shapes(shapes, CRS.from_user_input(features.crs), grid)
        if grid.is_geographic:
            longitudes, _ = _compute_corners(grid)
            shapes = _wrap_shapes(shapes, longitudes.min(), longitudes.max())
        # QGIS digitises an image with no georeferencing at negative y, so positive y values are row numbers.
        is_in_pixels = not grid.is_georeferenced and all(
            ring[:, 1].min() > -1 for shape in shapes for ring in shape.rings
        )
        if not is_in_pixels:
            shapes = _transform_shapes(shapes, grid.to_pixels)
        return cls([shape for shape in shapes if intersect_windows(shape.window, grid.window)])

    @property
    def window(self) -> Window:
        """The bounding box of all shapes."""
        left, top = self._boxes[:, :2].min(axis=0)
        right, bottom = (self._boxes[:, :2] + self._boxes[:, 2:]).max(axis=0)
        return Window(int(left), int(top), int(right - left), int(bottom - top))

    def find_intersecting(self, window: Window) -> np.ndarray:
        """Return the indices of the shapes whose bounding box intersects the window."""
        left, top, width, height = self._boxes.T
        return np.flatnonzero(
            (left < window.col_off + window.width)
            & (left + width > window.col_off)
            & (top < window.row_off + window.height)
            & (top + height > window.row_off)
        )

    def iter_masks(self, window: Window) -> Iterator[tuple[int, PlaneSlices, np.ndarray]]:
        """Yield each intersecting shape's index, the slices of its box in the window, and its mask in them."""
        for index in self.find_intersecting(window):
            overlap = intersect_windows(Window(*self._boxes[index].tolist()), window)
            yield int(index), get_relative_slices(overlap, window), self.shapes[index].rasterise(overlap)

    def rasterise(self, window: Window) -> np.ndarray:
        """Return the mask of the pixels of a window that any shape covers."""
        mask = np.zeros((window.height, window.width), bool)
        for _, slices, shape_mask in self.iter_masks(window):
            mask[slices] |= shape_mask
        return mask


def iter_simple_geometries(geometry: GeoJsonGeometry | None) -> Iterator[tuple[str, tuple[np.ndarray, ...]]]:
    """Yield the type and the rings of each point, line and polygon in a GeoJSON geometry.

    Polygon rings are closed. A member that is empty or has non-finite coordinates is skipped.
    """
    if not geometry:
        return
    for member in geometry.get("geometries", ()):
        yield from iter_simple_geometries(member)
    geometry_type = geometry["type"].removeprefix("Multi")
    coordinates = geometry.get("coordinates", ())
    is_multi = geometry_type != geometry["type"]
    for member in coordinates if is_multi else [coordinates]:
        vertex_lists = {POINT: [[member]], LINE: [member]}.get(geometry_type, member)
        rings = [np.array(ring, float)[:, :2] for ring in vertex_lists if len(ring) and len(ring[0])]
        if geometry_type == POLYGON:
            rings = [ring if (ring[0] == ring[-1]).all() else np.vstack([ring, ring[0]]) for ring in rings]
        if rings and all(np.isfinite(ring).all() for ring in rings):
            yield (geometry_type if len(rings[0]) > 1 else POINT), tuple(rings)


def wrap_longitudes(longitudes: np.ndarray, grid: Grid) -> np.ndarray:
    """Return the equivalent longitudes within 180° of the centre of a geographic grid."""
    centre = grid.to_map(np.array([grid.width / 2]), np.array([grid.height / 2]))[0][0]
    return longitudes - 360 * np.round((longitudes - centre) / 360)


def _compute_corners(grid: Grid) -> Coordinates:
    return grid.to_map(*np.meshgrid([0, grid.width], [0, grid.height]))


def _transform_shapes(
    shapes: Sequence[Shape], transform: Callable[[np.ndarray, np.ndarray], Coordinates]
) -> list[Shape]:
    """Transform all vertices in one call, and drop those whose result is not finite."""
    rings = [ring for shape in shapes for ring in shape.rings]
    if not rings:
        return []
    vertices = np.column_stack(transform(*np.vstack(rings).T))
    transformed_rings = iter(np.split(vertices, np.cumsum([len(ring) for ring in rings])[:-1]))
    transformed_shapes = []
    for shape in shapes:
        rings = [next(transformed_rings) for _ in shape.rings]
        rings = [ring[(np.abs(ring) < 1e15).all(axis=1)] for ring in rings]
        if len(rings[0]):
            transformed_shapes.append(replace(shape, rings=tuple(ring for ring in rings if len(ring))))
    return transformed_shapes


def _reproject_shapes(shapes: Sequence[Shape], crs: CRS, grid: Grid) -> list[Shape]:
    """Transform shapes from `crs` to the grid's CRS.

    They are first clamped to the grid's surroundings, because its projection may be undefined far from it.
    """
    xs, ys = _compute_corners(grid)
    grid_bounds = xs.min(), ys.min(), xs.max(), ys.max()
    bounds = np.array(warp.transform_bounds(grid.crs, crs, *grid_bounds)).reshape(2, 2)
    if not np.isfinite(bounds).all():
        return _transform_shapes(shapes, lambda xs, ys: transform_coordinates(crs, grid.crs, xs, ys))
    if bounds[0, 0] > bounds[1, 0]:  # the grid crosses the antimeridian
        bounds[1, 0] += 360
    margin = 0.1 * (bounds[1] - bounds[0])
    lower, upper = bounds[0] - margin, bounds[1] + margin
    if crs.is_geographic:
        shapes = _wrap_shapes(shapes, lower[0], upper[0])
    step = (upper - lower).min() / DENSIFICATION_STEPS
    clamped_shapes = [
        replace(shape, rings=tuple(_densify(_clamp(ring, lower, upper), step) for ring in shape.rings))
        for shape in shapes
        if (shape.rings[0].max(axis=0) >= lower).all() and (shape.rings[0].min(axis=0) <= upper).all()
    ]

    def transform(xs: np.ndarray, ys: np.ndarray) -> Coordinates:
        xs, ys = transform_coordinates(crs, grid.crs, xs, ys)
        return (wrap_longitudes(xs, grid) if grid.is_geographic else xs), ys

    return _transform_shapes(clamped_shapes, transform)


def _wrap_shapes(shapes: Sequence[Shape], west: float, east: float) -> list[Shape]:
    """Return the copies of the shapes, shifted by 0° or ±360°, that intersect a range of longitudes."""
    return [
        replace(shape, rings=tuple(ring + np.array([shift, 0]) for ring in shape.rings))
        for shape in shapes
        for shift in (0, -360, 360)
        if shape.rings[0][:, 0].max() + shift >= west and shape.rings[0][:, 0].min() + shift <= east
    ]


def _interpolate_ring(ring: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return the points of a ring at fractional vertex indices."""
    return np.column_stack([np.interp(positions, np.arange(len(ring)), axis) for axis in ring.T])


def _clamp(ring: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Project the sections of a ring that are outside a box onto the box's edges."""
    if (ring >= lower).all() and (ring <= upper).all():
        return ring
    positions = [np.arange(len(ring), dtype=float)]
    for bound in (lower, upper):  # add a vertex wherever an edge crosses a bound
        offsets = ring - bound
        edge, axis = np.nonzero(offsets[:-1] * offsets[1:] < 0)
        positions.append(edge + offsets[edge, axis] / (offsets[edge, axis] - offsets[edge + 1, axis]))
    return np.clip(_interpolate_ring(ring, np.sort(np.concatenate(positions))), lower, upper)


def _densify(ring: np.ndarray, step: float) -> np.ndarray:
    """Insert vertices, so that no edge is longer than `step` along either axis."""
    segment_counts = np.ceil(np.abs(np.diff(ring, axis=0)).max(axis=1, initial=0) / step).clip(1).astype(int)
    if (segment_counts == 1).all():
        return ring
    ends = np.concatenate([[0], np.cumsum(segment_counts)])
    return _interpolate_ring(ring, np.interp(np.arange(ends[-1] + 1), ends, np.arange(len(ring))))


def _drop_outside_vertices(ring: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Drop each vertex that is, with both neighbours, beyond one edge of a window; it cannot affect the mask."""
    if len(ring) <= 64:
        return ring
    for axis in (0, 1):
        for sign, limit in ((-1, 1), (1, size[axis] + 1)):
            is_beyond = sign * ring[:, axis] > limit
            ring = ring[~np.concatenate([[False], is_beyond[:-2] & is_beyond[1:-1] & is_beyond[2:], [False]])]
    return ring
