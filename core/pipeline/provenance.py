"""The table of a run's input rasters, for its report."""

from __future__ import annotations

from collections.abc import Sequence

from rasterio.crs import CRS

from ..base.number_format import format_number, format_percent
from ..base.table import Table
from ..i18n import tr
from ..imagery.class_map import ClassMap
from ..imagery.flag_bands import estimate_cloud_fraction
from ..imagery.scene import SURFACE, TOP_OF_ATMOSPHERE, Scene, SceneMetadata
from ..raster.grid import Grid
from ..raster.pixel_areas import PixelAreas
from .run import Run

MAX_CLOUD_COVER_SCENES = 60  # with more inputs, their cloud cover is not estimated


def build_sources_table(sources: Sequence[Scene | ClassMap], run: Run) -> Table:
    """Return one row for each distinct input raster, omitting the columns that are empty in all rows."""
    headings = [
        tr("Raster"),
        tr("Date"),
        tr("Sensor"),
        tr("Level"),
        tr("Cloud, shadow and snow"),
        tr("Pixels"),
        tr("Pixel size"),
        tr("CRS"),
    ]
    with_cloud_cover = len(sources) <= MAX_CLOUD_COVER_SCENES
    rows = [_describe_source(source, with_cloud_cover, run) for source in sources]
    columns = [column for column in range(len(headings)) if any(row[column] for row in rows)]
    distinct_rows = dict.fromkeys(tuple(row[column] for column in columns) for row in rows)
    return Table({headings[column]: str for column in columns}, list(distinct_rows))


def _describe_source(source: Scene | ClassMap, with_cloud_cover: bool, run: Run) -> tuple[str | None, ...]:
    grid = source.grid
    if isinstance(source, Scene):
        metadata, metres = source.metadata, source.pixel_areas.pixel_metres
    else:
        metadata, metres = SceneMetadata(), PixelAreas.from_grid(grid).pixel_metres
    cloud_fraction = None
    if metadata.unmasked_reader and with_cloud_cover:
        cloud_fraction = estimate_cloud_fraction(metadata.unmasked_reader, source.reader, run.local.map)
    level_names = {SURFACE: tr("surface"), TOP_OF_ATMOSPHERE: tr("top of atmosphere")}
    return (
        source.name,
        metadata.dates[0].label if len(metadata.dates) == 1 else None,
        metadata.sensor,
        level_names.get(metadata.level or ""),
        None if cloud_fraction is None else format_percent(100 * cloud_fraction),
        f"{grid.width} × {grid.height}",
        f"{format_number(float(f'{metres:.3g}'))} m" if metres else None,
        _format_crs(grid),
    )


def _format_crs(grid: Grid) -> str | None:
    """Return the EPSG code of the grid's CRS, or else the name in its WKT."""
    if not grid.crs:
        return None
    code = CRS.from_wkt(grid.crs).to_epsg(100)
    return f"EPSG:{code}" if code else grid.crs.split('"')[1]
