"""The size and georeferencing of a raster, and coordinate transformations."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Union

import numpy as np
import rasterio
from rasterio import warp
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.rpc import RPC
from rasterio.transform import Affine, GCPTransformer, RPCTransformer
from rasterio.windows import Window

from ..base.limits import MAX_PIXELS, MAX_RASTER_SIZE, check_limit
from ..i18n import tr
from .gdal_errors import GDAL_ERRORS

Coordinates = tuple[np.ndarray, np.ndarray]
CrsInput = Union[str, int, CRS, None]  # what `CRS.from_user_input` accepts; None if unknown
RpcCoefficients = dict[str, Any]  # `RPC.to_dict()`: offsets and scales, and lists of coefficients

# QGIS displays an image without georeferencing below the x axis.
_UNGEOREFERENCED_TRANSFORM = Affine(1, 0, 0, 0, -1, 0)


@dataclass(frozen=True)
class Grid:
    """A raster's size and georeferencing: an affine transform, GCPs, RPCs, or none.

    Parameters
    ----------
    width, height : int
        The size in pixels.
    transform : Affine, optional
        Converts (column, row) to map coordinates.
    crs : str, optional
        The CRS of the map coordinates, as WKT.
    gcps : tuple of (row, column, x, y, z)
        Ground control points.
    rpcs : dict, optional
        Rational polynomial coefficients.
    """

    width: int
    height: int
    transform: Affine | None = None
    crs: str | None = None
    gcps: tuple[tuple[float, ...], ...] = ()
    rpcs: RpcCoefficients | None = None

    @classmethod
    def from_dataset(cls, dataset: rasterio.DatasetReader, assigned_crs: str | None = None) -> Grid:
        """Return the grid of an open dataset. `assigned_crs` overrides the CRS that it declares."""
        width, height = dataset.width, dataset.height
        check_limit(max(width, height), MAX_RASTER_SIZE, tr("pixels a side"), tr("split the raster"))
        check_limit(width * height, MAX_PIXELS, tr("pixels"), tr("split the raster"))

        def to_wkt(declared_crs: CRS | None) -> str | None:
            crs = CRS.from_user_input(assigned_crs) if assigned_crs else declared_crs
            return crs.to_wkt() if crs else None

        if not dataset.transform.is_identity:
            return cls(width, height, dataset.transform, to_wkt(dataset.crs))
        points, points_crs = dataset.gcps
        if len(points) >= 3:
            gcps = tuple((point.row, point.col, point.x, point.y, point.z or 0.0) for point in points)
            return cls(width, height, crs=to_wkt(points_crs), gcps=gcps)
        if dataset.rpcs:
            return cls(width, height, crs=CRS.from_epsg(4326).to_wkt(), rpcs=dataset.rpcs.to_dict())
        return cls(width, height)

    @property
    def window(self) -> Window:
        """The window that covers the entire grid."""
        return Window(0, 0, self.width, self.height)

    @property
    def is_georeferenced(self) -> bool:
        """Whether the grid has a transform, GCPs or RPCs. It may still have no CRS."""
        return bool(self.transform or self.gcps or self.rpcs)

    @property
    def is_geographic(self) -> bool:
        """Whether map coordinates are longitudes and latitudes."""
        return self.crs is not None and CRS.from_wkt(self.crs).is_geographic

    def to_profile(self) -> dict[str, object]:
        """Return the keyword arguments with which `rasterio.open` creates a file on this grid."""
        size = {"width": self.width, "height": self.height}
        if self.rpcs:
            return {**size, "rpcs": RPC(**self.rpcs)}
        crs = CRS.from_wkt(self.crs) if self.crs else CRS()
        if self.gcps:
            return {**size, "crs": crs, "gcps": [GroundControlPoint(*point) for point in self.gcps]}
        return {**size, "crs": crs or None, "transform": self.transform}

    def to_map(self, columns: np.ndarray, rows: np.ndarray) -> Coordinates:
        """Convert pixel coordinates to map (xs, ys). Pixel (0, 0) is the outer corner of the first pixel."""
        if not (self.gcps or self.rpcs):
            return apply_transform(self.transform or _UNGEOREFERENCED_TRANSFORM, columns, rows)
        heights = self._make_heights(np.size(rows))
        with self._create_transformer() as transformer:
            xs, ys = transformer.xy(np.ravel(rows), np.ravel(columns), heights, offset="ul")
        return np.reshape(xs, np.shape(rows)), np.reshape(ys, np.shape(rows))

    def to_pixels(self, xs: np.ndarray, ys: np.ndarray) -> Coordinates:
        """Convert map coordinates to fractional (columns, rows)."""
        if not (self.gcps or self.rpcs):
            return apply_transform(~(self.transform or _UNGEOREFERENCED_TRANSFORM), xs, ys)
        heights = self._make_heights(np.size(xs))
        with self._create_transformer() as transformer:
            rows, columns = transformer.rowcol(np.ravel(xs), np.ravel(ys), heights, op=np.positive)
        return np.reshape(columns, np.shape(xs)), np.reshape(rows, np.shape(xs))

    def has_same_crs(self, crs: CrsInput) -> bool:
        """Return whether coordinates in `crs` need no transformation. True also if either CRS is unknown."""
        return not (crs and self.crs) or crs == self.crs or CRS.from_user_input(crs) == CRS.from_wkt(self.crs)

    def _make_heights(self, count: int) -> np.ndarray:
        return np.full(count, self.rpcs["height_off"] if self.rpcs else 0.0)

    def _create_transformer(self) -> RPCTransformer | GCPTransformer:
        if self.rpcs:
            return RPCTransformer(RPC(**self.rpcs), RPC_PIXEL_ERROR_THRESHOLD="1e-7", RPC_MAX_ITERATIONS="50")
        points = np.array(self.gcps)
        if self.is_geographic and np.ptp(points[:, 2]) > 180:  # the grid crosses the antimeridian
            points[:, 2] %= 360
        return GCPTransformer([GroundControlPoint(*point) for point in points.tolist()])


def apply_transform(transform: Affine, xs: np.ndarray, ys: np.ndarray) -> Coordinates:
    """Apply an affine transform to arrays of coordinates."""
    a, b, c, d, e, f = transform[:6]
    return a * xs + b * ys + c, d * xs + e * ys + f


def transform_coordinates(
    source_crs: CrsInput, target_crs: CrsInput, xs: np.ndarray, ys: np.ndarray
) -> Coordinates:
    """Transform points between CRSs. A point outside the domain of `target_crs` becomes NaN."""
    source_crs, target_crs = CRS.from_user_input(source_crs), CRS.from_user_input(target_crs)

    def transform_by_bisection(points: np.ndarray) -> np.ndarray:
        try:
            return np.array(warp.transform(source_crs, target_crs, *points)).reshape(2, -1)
        except GDAL_ERRORS as error:  # one invalid point fails the entire call
            if points.shape[1] == 1 or "coordinate operations" in str(error):
                return np.full(points.shape, np.nan)
            return np.hstack([transform_by_bisection(half) for half in np.array_split(points, 2, axis=1)])

    points = np.array([np.ravel(xs), np.ravel(ys)], float)
    is_finite = np.isfinite(points).all(axis=0)
    transformed = np.full(points.shape, np.nan)
    if is_finite.any():
        transformed[:, is_finite] = transform_by_bisection(points[:, is_finite])
    transformed[~np.isfinite(transformed)] = np.nan
    return transformed[0].reshape(np.shape(xs)), transformed[1].reshape(np.shape(xs))
