"""Positioning the names of zones on a report map."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from rasterio.windows import Window

from ..raster.shapes import Shape, ShapeIndex
from ..raster.zones import Zones
from .map_frame import MapFrame

MAX_LABELLED_ZONES = 200  # with more in the frame, the labels would hide the map
MAX_LABEL_LENGTH = 30
SEARCH_GRID_SIZE = 160  # cells along the frame's longer edge


@dataclass(frozen=True)
class ZoneLabel:
    """A zone's name, centred on (`x`, `y`) and `width` wide, in the cells of a frame."""

    text: str
    x: float
    y: float
    width: float


def position_zone_labels(frame: MapFrame, zones: Zones, font_size: float) -> list[ZoneLabel]:
    """Return a label at the visible point of each zone that is farthest from its boundary.

    A label that would overlap that of a wider zone is omitted. `font_size` is in the frame's cells.
    """
    step = max(frame.width, frame.height) / SEARCH_GRID_SIZE
    shapes_by_name: dict[str, list[Shape]] = defaultdict(list)
    for index in zones.shapes.find_intersecting(frame.window):
        shape = zones.shapes.shapes[index]
        shapes_by_name[zones.feature_names[shape.feature_index]].append(shape)
    if len(shapes_by_name) > MAX_LABELLED_ZONES:
        return []
    search_window = Window(0, 0, max(1, round(frame.width / step)), max(1, round(frame.height / step)))
    candidates = []
    for name, shapes in shapes_by_name.items():
        scaled_shapes = [
            replace(shape, rings=tuple(frame.to_cells(ring) / step for ring in shape.rings))
            for shape in shapes
        ]
        mask = ShapeIndex(scaled_shapes).rasterise(search_window)
        if name and mask.any():
            radius, row, column = _find_interior_point(mask)
            candidates.append((radius, _make_label(name, (column * step, row * step), frame, font_size)))

    labels: list[ZoneLabel] = []
    for _, label in sorted(candidates, key=lambda candidate: -candidate[0]):
        if not any(
            abs(label.y - other.y) < 1.1 * font_size
            and abs(label.x - other.x) < (label.width + other.width) / 2
            for other in labels
        ):
            labels.append(label)
    return labels


def _find_interior_point(mask: np.ndarray) -> tuple[float, float, float]:
    """Return the radius, row and column of the largest circle in a mask; the central one if several tie."""
    from scipy.ndimage import distance_transform_edt

    distances = distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    centres = np.argwhere(distances == distances.max())
    row, column = centres[np.linalg.norm(centres - centres.mean(axis=0), axis=1).argmin()] + 0.5
    return float(distances.max()), float(row), float(column)


def _make_label(name: str, centre: tuple[float, float], frame: MapFrame, font_size: float) -> ZoneLabel:
    """Shorten a name, estimate its width, and shift it into the frame."""
    text = name if len(name) <= MAX_LABEL_LENGTH else f"{name[: MAX_LABEL_LENGTH - 1]}…"
    width = font_size * sum(
        1 if unicodedata.east_asian_width(character) in "WF" else 0.65 for character in text
    )
    x = max(width / 2, min(centre[0], frame.width - width / 2))
    y = max(font_size / 2, min(centre[1], frame.height - font_size / 2))
    return ZoneLabel(text, round(x, 1), round(y, 1), width)
