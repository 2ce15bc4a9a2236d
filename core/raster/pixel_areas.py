"""The ellipsoidal area of every pixel.

Pixel corners are converted to Earth-centred Cartesian coordinates on the CRS's ellipsoid, which have no
singularity at the poles or the antimeridian. Pixel area varies smoothly, so it is measured on a lattice of
pixels and interpolated. Areas are integer multiples ("weights") of a small unit, so their sums are exact in
any order.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from rasterio.crs import CRS
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..numerics.jit import compile_kernel
from .grid import Grid, transform_coordinates

WGS84 = 6378137.0, 298.257223563  # semi-major axis in metres, and inverse flattening
MAX_FLAT_EDGE_METRES = 12_000.0  # a planar quadrilateral of this size underestimates the area by 1e-6
TARGET_ERROR = 1e-6  # relative interpolation error at which the lattice is fine enough
MAX_ERROR = 4e-5  # above this, every pixel is measured
MAX_NODE_COUNT = 70_000


@dataclass(frozen=True)
class AreaLattice:
    """The `areas` (len(rows), len(columns)) of the pixels at some rows and columns of a grid."""

    rows: np.ndarray
    columns: np.ndarray
    areas: np.ndarray


@dataclass(frozen=True)
class PixelAreas:
    """The area of each pixel of a grid, as an integer weight.

    Parameters
    ----------
    grid : Grid
        The grid that is measured.
    unit_m2 : float, optional
        The area of a weight of 1. None if the scale is unknown; every pixel then has weight 1.
    pixel_size : float, optional
        The pixel size in metres that the user supplied for a grid with no CRS.
    ellipsoid : (float, float), optional
        The semi-major axis in metres, and the inverse flattening.
    subdivision_count : int
        Each pixel edge is divided into this many segments, to follow the Earth's curvature.
    lattice : AreaLattice, optional
        Weights to interpolate. None if every pixel is measured.
    typical_weight : int
        The weight of the median pixel.
    """

    grid: Grid
    unit_m2: float | None = None
    pixel_size: float | None = None
    ellipsoid: tuple[float, float] | None = None
    subdivision_count: int = 1
    lattice: AreaLattice | None = None
    typical_weight: int = 1

    @classmethod
    def from_grid(cls, grid: Grid, pixel_size: float | None = None) -> PixelAreas:
        """Measure a grid. `pixel_size`, in metres, is used only if its CRS defines no ellipsoid."""
        ellipsoid = _parse_ellipsoid(grid.crs)
        if ellipsoid is None:
            return cls(grid, pixel_size**2, pixel_size) if pixel_size else cls(grid)
        pixel_areas = cls(grid, ellipsoid=ellipsoid)
        probe_areas = pixel_areas._measure(_make_nodes(grid.height, 9), _make_nodes(grid.width, 9))
        if not probe_areas.any():
            raise TerraSiftError(
                tr(
                    "The raster's coordinates lie off the Earth in its CRS; assign the right CRS to the layer."
                )
            )
        median_area = float(np.median(probe_areas[probe_areas > 0]))
        subdivision_count = int(min(64, np.ceil(np.sqrt(median_area) / MAX_FLAT_EDGE_METRES)))
        pixel_areas = replace(pixel_areas, subdivision_count=subdivision_count)
        lattice = pixel_areas._build_lattice()
        # Without a lattice the largest pixel is unknown, so the unit leaves more of the int32 range unused.
        unit_m2 = float(lattice.areas.max() / 2**30 if lattice else probe_areas.max() / 2**23)
        return replace(
            pixel_areas,
            unit_m2=unit_m2,
            lattice=lattice and replace(lattice, areas=lattice.areas / unit_m2),
            typical_weight=round(median_area / unit_m2),
        )

    @property
    def pixel_metres(self) -> float | None:
        """The edge length of a square with the area of the median pixel; None if the scale is unknown."""
        return None if self.unit_m2 is None else float(np.sqrt(self.typical_weight * self.unit_m2))

    def to_km2(self, weight: float) -> float | None:
        """Convert a weight to km²; None if the scale is unknown."""
        return None if self.unit_m2 is None else weight * self.unit_m2 / 1e6

    def compute_weights(self, window: Window) -> np.ndarray:
        """Return the weight of each pixel of a window, as int32 (rows, columns)."""
        rows = np.arange(window.row_off, window.row_off + window.height)
        columns = np.arange(window.col_off, window.col_off + window.width)
        if self.ellipsoid is None or self.unit_m2 is None:
            return np.ones((len(rows), len(columns)), np.int32)
        if self.lattice is None:
            strips = np.split(rows, range(32, len(rows), 32))
            areas = np.vstack([self._measure(strip, columns) for strip in strips])
            return np.minimum(np.rint(areas / self.unit_m2), 2**31 - 1).astype(np.int32)
        positions = np.interp(rows, self.lattice.rows, np.arange(len(self.lattice.rows)))
        first_node = int(positions[0])
        node_lines = self.lattice.areas[first_node : int(positions[-1]) + 2]
        lines = np.array([np.interp(columns, self.lattice.columns, line) for line in node_lines])
        weights = np.empty((len(rows), len(columns)), np.int32)
        _interpolate_rows(lines, positions - first_node, weights)
        return weights

    def to_cartesian(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Convert pixel coordinates to Cartesian points (..., 3) in metres; in pixels if the scale is unknown."""
        if self.ellipsoid is None:
            return np.stack([columns, rows, np.zeros_like(rows)], axis=-1) * (self.pixel_size or 1.0)
        semi_major_axis, inverse_flattening = self.ellipsoid
        # A CRS with no datum needs no datum shift, which can be discontinuous between adjacent pixels.
        geographic_crs = f"+proj=longlat +a={semi_major_axis!r} +rf={inverse_flattening!r}"
        xs, ys = self.grid.to_map(columns, rows)
        if self.grid.is_geographic:  # global grids often extend half a pixel beyond the poles
            pole = np.pi / 2 / CRS.from_wkt(self.grid.crs).units_factor[1]
            ys = np.where(np.abs(ys) > 1.1 * pole, np.nan, np.clip(ys, -pole, pole))
        longitude, latitude = np.radians(transform_coordinates(self.grid.crs, geographic_crs, xs, ys))
        eccentricity_squared = (2 - 1 / inverse_flattening) / inverse_flattening
        normal_radius = semi_major_axis / np.sqrt(1 - eccentricity_squared * np.sin(latitude) ** 2)
        axis_distance = normal_radius * np.cos(latitude)
        z = normal_radius * (1 - eccentricity_squared) * np.sin(latitude)
        return np.stack([axis_distance * np.cos(longitude), axis_distance * np.sin(longitude), z], axis=-1)

    def _measure(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the area in m² of the pixel at each row and column; 0 for a pixel off the Earth."""
        offsets = np.linspace(0, 1, self.subdivision_count + 1)
        ys, y_indices = np.unique(rows[:, None] + offsets, return_inverse=True)
        xs, x_indices = np.unique(columns[:, None] + offsets, return_inverse=True)
        points = self.to_cartesian(*np.meshgrid(xs, ys))
        corners = points[y_indices.reshape(len(rows), 1, -1, 1), x_indices.reshape(1, len(columns), 1, -1)]
        # The area of a quadrilateral is half the norm of the cross product of its diagonals.
        diagonal = corners[:, :, 1:, 1:] - corners[:, :, :-1, :-1]
        antidiagonal = corners[:, :, 1:, :-1] - corners[:, :, :-1, 1:]
        return np.nansum(np.linalg.norm(np.cross(diagonal, antidiagonal), axis=-1), axis=(2, 3)) / 2

    def _build_lattice(self) -> AreaLattice | None:
        """Refine a lattice of areas in m²; None if they are not smooth, as at a geostationary view's limb."""
        node_counts = np.array([9, 9])
        while True:
            rows = _make_nodes(self.grid.height, node_counts[0])
            columns = _make_nodes(self.grid.width, node_counts[1])
            areas = self._measure(rows, columns)
            if not areas.all():
                return None
            errors = np.array(
                [_estimate_interpolation_error(rows, areas), _estimate_interpolation_error(columns, areas.T)]
            )
            node_counts = np.where(errors > TARGET_ERROR, 2 * node_counts - 1, node_counts)
            if errors.max() <= TARGET_ERROR or node_counts.prod() > MAX_NODE_COUNT:
                return AreaLattice(rows, columns, areas) if errors.max() <= MAX_ERROR else None


def select_finest_grid(grids: Sequence[Grid]) -> Grid:
    """Return the grid with the smallest pixels. A later grid must be over 5 % finer to be preferred."""
    finest = grids[0]
    for grid in grids[1:]:
        if grid != finest and grid.crs and finest.crs:
            size = PixelAreas.from_grid(grid).pixel_metres
            finest_size = PixelAreas.from_grid(finest).pixel_metres
            if size and finest_size and size < 0.95 * finest_size:
                finest = grid
    return finest


def _parse_ellipsoid(crs: str | None) -> tuple[float, float] | None:
    """Return the semi-major axis and the inverse flattening in a WKT string, if it has them."""
    match = re.search(r'(?:SPHEROID|ELLIPSOID)\["[^"]*",([\d.]+),([\d.]+)', crs or "")
    if not match:
        return None
    semi_major_axis, inverse_flattening = float(match[1]), float(match[2])
    if inverse_flattening:
        return semi_major_axis, inverse_flattening
    # Grids on a sphere of the Earth's size, such as MODIS's, contain geodetic latitudes.
    return WGS84 if abs(semi_major_axis / WGS84[0] - 1) < 0.01 else (semi_major_axis, 1e15)


def _make_nodes(length: int, count: int) -> np.ndarray:
    """Return up to `count` evenly spaced indices from 0 to `length` - 1."""
    return np.unique(np.linspace(0, length - 1, count).round().astype(np.int64))


def _estimate_interpolation_error(nodes: np.ndarray, areas: np.ndarray) -> float:
    """Estimate the relative error midway between nodes, as a quarter of the leave-one-out error."""
    if len(nodes) == nodes[-1] + 1:
        return 0.0
    fractions = ((nodes[1:-1] - nodes[:-2]) / (nodes[2:] - nodes[:-2]))[:, None]
    predicted = (1 - fractions) * areas[:-2] + fractions * areas[2:]
    return float(np.abs(predicted / areas[1:-1] - 1).max() / 4)


@compile_kernel
def _interpolate_rows(lines: np.ndarray, positions: np.ndarray, weights: np.ndarray) -> None:
    """Fill each row of `weights` by linear interpolation between `lines`, at a fractional line index."""
    for row in range(len(positions)):
        line_index = int(positions[row])
        fraction = positions[row] - line_index
        upper, lower, out = lines[line_index], lines[min(line_index + 1, len(lines) - 1)], weights[row]
        for column in range(len(out)):
            out[column] = np.int32(upper[column] + fraction * (lower[column] - upper[column]) + 0.5)
