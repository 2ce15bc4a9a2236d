"""Rendering a class map for a report, next to its imagery or as outlines on it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from ..imagery.class_map import ClassMap
from ..imagery.scene import Scene
from ..legend import MapClass
from ..raster.class_histogram import Areas
from ..raster.shapes import ShapeIndex
from ..raster.source import PathLike
from ..raster.tiling import intersect_windows
from ..raster.zones import Zones
from ..report.images import encode_photo_image, encode_png_image, hatch_nodata
from ..report.map_frame import MapFrame
from ..report.page import ReportImage
from ..report.zone_labels import ZoneLabel, position_zone_labels
from .rasters import open_raster
from .results import MapResult
from .run import Run
from .thumbnails import RARE_CLASS_FRACTION, Thumbnail, ThumbnailGrid, render_class_thumbnail

MAX_RARE_CLASSES = 4
MAX_OUTLINE_CHARACTERS = 1_200_000  # of SVG path data in one report


@dataclass(frozen=True)
class MapView:
    """A report block that displays a class map. It is rendered when the report is written.

    Parameters
    ----------
    raster : MapResult or path
        The class map. The thumbnail of a `MapResult` supplies the imagery and the default extent.
    areas : Areas
        The map's legend and class areas.
    caption : str
        The text below the map.
    zones : Zones or ShapeIndex, optional
        Zones to outline and name, by default those of a `MapResult`; or other polygons to outline.
    overlay_codes : sequence of int
        Outline only these classes on the imagery, instead of displaying the map next to it.
    scene : Scene, optional
        The imagery to read if there is no thumbnail, or if `window` is set.
    window : Window, optional
        The extent to display.
    with_imagery : bool
        Whether to display the thumbnail.
    """

    raster: PathLike
    areas: Areas
    caption: str = ""
    zones: Zones | ShapeIndex | None = None
    overlay_codes: Sequence[int] = ()
    scene: Scene | None = None
    window: Window | None = None
    with_imagery: bool = True


@dataclass(frozen=True)
class RenderedMap:
    """A `MapView` as the page template takes it. `outlines` and `zone_outlines` are SVG path data."""

    frame: MapFrame
    images: Sequence[ReportImage]
    outlines: str
    caption: str
    legend: Sequence[MapClass]
    has_nodata: bool
    font_size: float
    zone_outlines: str
    zone_labels: Sequence[ZoneLabel]


def render_map(
    view: MapView, max_size: int, outline_fraction: float, is_in_gallery: bool, run: Run
) -> RenderedMap:
    """Render a map view.

    Parameters
    ----------
    max_size : int
        The maximum width and height of its images, in pixels.
    outline_fraction : float
        The fraction of MAX_OUTLINE_CHARACTERS that its zones may use. Longer outlines are omitted.
    is_in_gallery : bool
        Whether it has half of the page's width.
    """
    legend, pixel_areas = view.areas.legend, view.areas.pixel_areas
    map_result = view.raster if isinstance(view.raster, MapResult) else None
    thumbnail = map_result.thumbnail if map_result else None
    if view.window:
        window = intersect_windows(view.window, pixel_areas.grid.window)
    else:
        window = thumbnail.grid.window if thumbnail else pixel_areas.grid.window
    grid = ThumbnailGrid.from_window(window, max_size)
    if view.window or not view.with_imagery:
        thumbnail = None
    if view.scene and not thumbnail:
        thumbnail = Thumbnail.read(view.scene, grid, run)

    class_map = ClassMap.from_raster(open_raster(view.raster, run), legend)
    rare_codes = (view.overlay_codes or _find_rare_codes(view.areas)) if grid.cell_size > 1 else []
    class_thumbnail = render_class_thumbnail(
        class_map, legend, grid, rare_codes=list(rare_codes[:MAX_RARE_CLASSES]), run=run
    )
    frame = MapFrame.from_window(pixel_areas, window, max_size)
    class_image = frame.warp_image(class_thumbnail, grid.cell_size)

    displayed_classes = legend.classes
    if thumbnail is None:
        images = [encode_png_image(hatch_nodata(class_image))]
    else:
        imagery = frame.warp_image(thumbnail.to_rgba(), thumbnail.grid.cell_size)
        if view.overlay_codes:
            displayed_classes = tuple(entry for entry in legend.classes if entry.code in view.overlay_codes)
            imagery[..., 3] = np.minimum(imagery[..., 3], class_image[..., 3])
            images = [
                encode_photo_image(hatch_nodata(_draw_outlines(imagery, class_image, displayed_classes)))
            ]
        else:
            images = [encode_photo_image(hatch_nodata(imagery)), encode_png_image(hatch_nodata(class_image))]

    def build_outlines(shapes: ShapeIndex) -> str:
        path = frame.build_svg_path(shapes)
        return path if 2 * len(images) * len(path) < outline_fraction * MAX_OUTLINE_CHARACTERS else ""

    zones = view.zones if isinstance(view.zones, Zones) else map_result.zones if map_result else None
    font_size = frame.compute_font_size(is_half_width=is_in_gallery or len(images) > 1)
    return RenderedMap(
        frame,
        images,
        outlines=build_outlines(view.zones) if isinstance(view.zones, ShapeIndex) else "",
        caption=view.caption,
        legend=displayed_classes,
        has_nodata=not class_image[..., 3].all(),
        font_size=font_size,
        zone_outlines=build_outlines(zones.shapes) if zones else "",
        zone_labels=position_zone_labels(frame, zones, font_size) if zones else [],
    )


def _find_rare_codes(areas: Areas) -> list[int]:
    """List the classes that cover less than RARE_CLASS_FRACTION of the map, largest first."""
    percents = {
        code: percent or 0 for code, percent in zip(areas.legend.codes, areas.table.column("percent"))
    }
    rare_codes = [code for code, percent in percents.items() if 0 < percent < 100 * RARE_CLASS_FRACTION]
    return sorted(rare_codes, key=lambda code: -percents[code])


def _draw_outlines(imagery: np.ndarray, class_image: np.ndarray, classes: Sequence[MapClass]) -> np.ndarray:
    """Tint the classes and outline them in place. The line is outside each patch, so thin ones stay visible."""
    from scipy.ndimage import binary_dilation

    for entry in classes:
        mask = (class_image == (*entry.rgb, 255)).all(axis=2)
        imagery[mask, :3] = 0.8 * imagery[mask, :3] + 0.2 * np.array(entry.rgb)
        imagery[binary_dilation(mask, iterations=1 + len(mask) // 400) & ~mask] = (*entry.rgb, 255)
    return imagery
