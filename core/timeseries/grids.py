"""The common grid to which the scenes of a series are resampled."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from rasterio.crs import CRS
from rasterio.errors import CRSError
from rasterio.transform import Affine
from rasterio.windows import Window, union

from ..base.errors import TerraSiftError
from ..base.limits import MAX_PIXELS, MAX_RASTER_SIZE, check_limit
from ..i18n import tr
from ..imagery.reader import Reader, Storage
from ..imagery.resampling import compute_bounding_window, compute_footprint, compute_outline
from ..imagery.scene import Scene
from ..pipeline.opening import clip_scene, open_pixel_areas
from ..pipeline.run import Run
from ..raster.alignment import Alignment, MaskedValues, crop_grid
from ..raster.grid import CrsInput, Grid, transform_coordinates
from ..raster.pixel_areas import PixelAreas
from ..raster.shapes import ShapeIndex
from ..raster.tiling import intersect_windows
from .footprints import SearchArea
from .inputs import EmptySeriesError, Series

METRES_PER_DEGREE = 111_319.49
# A large grid with this many times the pixels of its scenes indicates scenes from different regions.
LARGE_GRID_PIXELS = 10**9
MAX_GRID_TO_SCENE_RATIO = 100


class DistantScenesError(TerraSiftError):
    """The scenes are too far apart to share a grid."""

    def __init__(self) -> None:
        super().__init__(
            tr("The scenes are too far apart for a common grid in this CRS; set AREA, or choose another CRS.")
        )


@dataclass(frozen=True, eq=False, repr=False)
class _BandlessReader(Reader):
    """A reader without bands that is valid everywhere."""

    def read(self, window: Window) -> MaskedValues:
        shape = window.height, window.width
        return np.empty((0, *shape), np.float32), np.ones(shape, bool)


def open_region(readers: Sequence[Reader], series: Series, run: Run) -> Scene:
    """Return a scene without bands on the common grid, valid inside AREA and outside EXCLUDE.

    The grid is cropped to the bounding box of AREA.
    """
    if not readers:
        raise EmptySeriesError
    grid = compute_common_grid(readers, series.crs, series.resolution)
    if (area := series.area_features) is not None and grid.transform:
        shapes = ShapeIndex.from_features(area, grid).shapes
        if shapes:
            window = compute_bounding_window(*np.vstack([ring for shape in shapes for ring in shape.rings]).T)
            grid = crop_grid(grid, intersect_windows(window, grid.window) or grid.window)
    _check_grid_size(grid, readers)
    pixel_sizes = (getattr(getattr(item, "pixel_areas", item), "pixel_size", None) for item in series.inputs)
    reader = _BandlessReader(tr("the series"), grid, (), Storage())
    return clip_scene(
        Scene(reader, open_pixel_areas(grid, next(filter(None, pixel_sizes), None), run)),
        series.area,
        series.exclude,
    )


def measure_area_exceeding_grid(region: Scene, series: Series) -> float | None:
    """Return the km² of the entire AREA if it extends beyond the grid of `region`; otherwise None."""
    grid, area, exclude = region.grid, series.area_features, series.exclude_features
    if area is None or not grid.crs:
        return None
    if exclude:
        exclude = replace(exclude, crs=exclude.crs or grid.crs)
    search_area = SearchArea.from_features(replace(area, crs=area.crs or grid.crs))
    vertices = np.vstack([ring for shape in search_area.shapes.shapes for ring in shape.rings])
    columns, rows = Alignment.from_grids(grid, search_area.grid, "AREA").to_source_pixels(*vertices.T)
    is_inside = (columns > -1) & (columns < grid.width + 1) & (rows > -1) & (rows < grid.height + 1)
    return None if is_inside.all() else search_area.compute_km2(exclude)


def compute_common_grid(
    readers: Sequence[Reader], requested_crs: CrsInput = None, resolution: float | None = None
) -> Grid:
    """Return a grid that covers all `readers`.

    It is aligned with the finest reader in its CRS, so that readers aligned with that one are not resampled.

    Parameters
    ----------
    requested_crs : optional
        Anything that `rasterio.crs.CRS.from_user_input` accepts. By default, the most common CRS.
    resolution : float, optional
        The pixel size in metres; in a geographic CRS, a value under 1 is in degrees. By default, the finest.
    """
    distinct = _select_distinct_grids(readers)
    if len(distinct) == 1 and requested_crs is None and not resolution:
        return distinct[0].grid
    if names := [reader.name for reader in distinct if not reader.grid.crs]:
        raise TerraSiftError(
            tr("{name} has no CRS, so it cannot be resampled to a common grid; assign one.", name=names[0])
        )
    crs = (
        _parse_crs(requested_crs)
        or Counter(reader.grid.crs for reader in readers if reader.grid.crs).most_common(1)[0][0]
    )
    origin_grid = Grid(1, 1, _choose_transform(distinct, crs, resolution), crs)
    outlines = [compute_outline(reader.grid, origin_grid, reader.name) for reader in distinct]
    if not all(np.isfinite(columns + rows).any() for columns, rows in outlines):
        raise DistantScenesError
    extent = union(*(compute_bounding_window(*outline) for outline in outlines))
    return crop_grid(origin_grid, Window(*map(round, extent.flatten())))


def _choose_transform(readers: Sequence[Reader], crs: str, resolution: float | None) -> Affine:
    """Choose the pixel size and the origin, from a north-up grid of the finest pixels in `crs` if possible."""
    sizes = [PixelAreas.from_grid(reader.grid).pixel_metres or np.inf for reader in readers]
    finest = [reader.grid for reader, size in zip(readers, sizes) if size < 1.05 * min(sizes)]
    north_up = [grid for grid in finest if grid.transform and not (grid.transform.b or grid.transform.d)]
    template = next((grid.transform for grid in north_up if grid.has_same_crs(crs)), None)
    if template and not resolution:
        return template
    pixel_size = _convert_to_crs_units(resolution, min(sizes), CRS.from_wkt(crs))
    first = finest[0] if finest else readers[0].grid
    centre = first.to_map(np.array([first.width / 2]), np.array([first.height / 2]))
    xs, ys = transform_coordinates(first.crs, crs, *centre)
    if not np.isfinite(xs + ys).all():
        raise DistantScenesError
    origin = (
        (template.c, template.f) if template else np.floor([*xs, *ys] / np.array(pixel_size)) * pixel_size
    )
    return Affine(pixel_size, 0, float(origin[0]), 0, -pixel_size, float(origin[1]))


def _check_grid_size(grid: Grid, readers: Sequence[Reader]) -> None:
    pixel_count = grid.width * grid.height
    check_limit(max(grid.width, grid.height), MAX_RASTER_SIZE, tr("pixels a side"), tr("raise RESOLUTION"))
    check_limit(pixel_count, MAX_PIXELS, tr("pixels"), tr("raise RESOLUTION"))
    if pixel_count > LARGE_GRID_PIXELS:
        windows = filter(
            None, (compute_footprint(reader, grid) for reader in _select_distinct_grids(readers))
        )
        if pixel_count > MAX_GRID_TO_SCENE_RATIO * sum(window.width * window.height for window in windows):
            raise DistantScenesError


def _select_distinct_grids(readers: Sequence[Reader]) -> list[Reader]:
    """Return the first reader of each distinct grid."""
    reader_by_grid = {
        (reader.grid.window.flatten(), reader.grid.transform, reader.grid.crs, reader.grid.gcps): reader
        for reader in readers[::-1]
    }
    return list(reader_by_grid.values())[::-1]


def _parse_crs(crs: CrsInput) -> str | None:
    """Convert the parameter CRS to WKT."""
    try:
        return None if crs is None else CRS.from_user_input(crs).to_wkt()
    except (CRSError, ValueError):
        raise TerraSiftError(
            tr('CRS="{crs}" is not a coordinate reference system; expected one such as EPSG:32650.', crs=crs)
        ) from None


def _convert_to_crs_units(resolution: float | None, default_metres: float, crs: CRS) -> float:
    """Convert the pixel size. In a geographic CRS, a `resolution` under 1 is already in degrees."""
    metres = resolution or float(f"{default_metres:.2g}")
    if crs.is_geographic:
        return resolution if resolution and resolution < 1 else metres / METRES_PER_DEGREE
    return metres / crs.linear_units_factor[1]
