"""The north-up frame of a report map, with its scale bar and graticule labels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from ..base.number_format import format_number
from ..raster.grid import Coordinates, transform_coordinates
from ..raster.pixel_areas import PixelAreas
from ..raster.shapes import ShapeIndex

NODE_COUNT = 17  # on each edge; positions between nodes are interpolated
LabelledDistance = tuple[float, str]  # a position or a length, in the frame's units, and its label


@dataclass(frozen=True)
class MapFrame:
    """A raster `window` on `width` × `height` cells that are square on the ground and cover `bounds` in its CRS."""

    pixel_areas: PixelAreas
    window: Window
    bounds: tuple[float, float, float, float]
    width: int
    height: int

    @classmethod
    def from_window(cls, pixel_areas: PixelAreas, window: Window, size: int) -> MapFrame:
        """Return the frame around `window` whose longer edge has `size` cells."""
        grid = pixel_areas.grid
        xs, ys = grid.to_map(
            *_make_lattice(
                window.col_off, window.col_off + window.width, window.row_off, window.row_off + window.height
            )
        )
        left, bottom, right, top = (float(end(axis)) for end in (np.nanmin, np.nanmax) for axis in (xs, ys))
        ground_width = (right - left) * (
            math.cos(math.radians((bottom + top) / 2)) if grid.is_geographic else 1
        )
        cell_size = max(ground_width, top - bottom) / size
        return cls(
            pixel_areas,
            window,
            (left, bottom, right, top),
            max(1, round(ground_width / cell_size)),
            max(1, round((top - bottom) / cell_size)),
        )

    @property
    def is_enlarged(self) -> bool:
        return self.window.width < self.width / 2

    def warp_image(self, reduced: np.ndarray, step: int) -> np.ndarray:
        """Resample an image of the window to the frame, with 0 outside the window.

        Parameters
        ----------
        reduced : (row_count, column_count, channel_count) array
            The window at a reduced resolution.
        step : int
            The cell size of `reduced`, in raster pixels.
        """
        from scipy.ndimage import zoom

        half = 0.5 * np.array([1 / self.width, 1 / self.height])
        nodes = self._to_pixels(*_make_lattice(half[0], 1 - half[0], half[1], 1 - half[1]))
        columns, rows = (
            np.floor(
                (
                    zoom(
                        np.nan_to_num(axis, nan=-1e9),
                        (self.height / NODE_COUNT, self.width / NODE_COUNT),
                        order=1,
                        mode="nearest",
                    )
                    - start
                )
                / step
            ).astype(int)
            for axis, start in zip(nodes, (self.window.col_off, self.window.row_off))
        )
        padded = np.pad(reduced, ((1, 1), (1, 1), (0, 0)))
        return padded[(rows + 1).clip(0, len(padded) - 1), (columns + 1).clip(0, padded.shape[1] - 1)]

    def to_cells(self, vertices: np.ndarray) -> np.ndarray:
        """Convert (x, y) rows from raster pixels to the frame's cells."""
        (left, bottom, right, top), (xs, ys) = self.bounds, self.pixel_areas.grid.to_map(*vertices.T)
        return np.column_stack(
            [(xs - left) / (right - left) * self.width, (top - ys) / (top - bottom) * self.height]
        ).clip(-1e6, 1e6)

    def compute_font_size(self, is_half_width: bool) -> float:
        """Return the font size, in cells, that is legible on a map of half or all of the page's width."""
        return round(max(self.width / (31 if is_half_width else 58), self.height / 36), 1)

    def build_svg_path(self, shapes: ShapeIndex) -> str:
        """Return SVG path data for the outlines of `shapes`, rounded to the nearest cell."""
        rings = [
            ring for index in shapes.find_intersecting(self.window) for ring in shapes.shapes[index].rings
        ]
        if not rings:
            return ""
        cells = np.rint(self.to_cells(np.vstack(rings))).astype(int)
        subpaths = []
        for ring in np.split(cells, np.cumsum([len(ring) for ring in rings])[:-1]):
            moves = np.diff(ring, axis=0)
            if moves.any():
                subpaths.append(
                    f"M{ring[0, 0]} {ring[0, 1]}l{' '.join(map(str, moves[moves.any(axis=1)].ravel()))}"
                )
        return "".join(subpaths)

    @property
    def scale_bar(self) -> LabelledDistance | None:
        """The length and label of a scale bar that is true at the centre, or None if the scale is unknown."""
        if self.pixel_areas.unit_m2 is None:
            return None
        ends = self.pixel_areas.to_cartesian(*self._to_pixels(np.array([0.495, 0.505]), np.full(2, 0.5)))
        width_metres = 100 * float(np.linalg.norm(ends[1] - ends[0]))
        if not width_metres > 0:
            return None
        metres = _round_to_nice_step(width_metres / 3)
        label = f"{format_number(metres / 1000)} km" if metres >= 1000 else f"{format_number(metres)} m"
        return round(metres / width_metres * self.width, 1), label

    @property
    def longitudes(self) -> list[LabelledDistance]:
        """The ticks on the bottom edge."""
        fractions = np.linspace(0, 1, NODE_COUNT)
        degrees = np.unwrap(self._to_degrees(fractions, np.ones(NODE_COUNT))[0], period=360)
        return _compute_ticks(
            degrees, fractions * self.width, self.width / max(self.width, self.height), "WE"
        )

    @property
    def latitudes(self) -> list[LabelledDistance]:
        """The ticks on the left edge."""
        fractions = np.linspace(0, 1, NODE_COUNT)
        return _compute_ticks(
            self._to_degrees(np.zeros(NODE_COUNT), fractions)[1],
            fractions * self.height,
            self.height / max(self.width, self.height),
            "SN",
        )

    def _to_coordinates(self, x_fractions: np.ndarray, y_fractions: np.ndarray) -> Coordinates:
        """Convert fractions of the frame, measured from its top left corner, to map coordinates."""
        left, bottom, right, top = self.bounds
        return left + x_fractions * (right - left), top - y_fractions * (top - bottom)

    def _to_pixels(self, x_fractions: np.ndarray, y_fractions: np.ndarray) -> Coordinates:
        return self.pixel_areas.grid.to_pixels(*self._to_coordinates(x_fractions, y_fractions))

    def _to_degrees(self, x_fractions: np.ndarray, y_fractions: np.ndarray) -> Coordinates:
        crs = self.pixel_areas.grid.crs
        return (
            transform_coordinates(crs, "EPSG:4326", *self._to_coordinates(x_fractions, y_fractions))
            if crs
            else (x_fractions * np.nan, y_fractions * np.nan)
        )


def _make_lattice(left: float, right: float, top: float, bottom: float) -> Sequence[np.ndarray]:
    return np.meshgrid(np.linspace(left, right, NODE_COUNT), np.linspace(top, bottom, NODE_COUNT))


def _round_to_nice_step(upper_bound: float) -> float:
    """Return the largest of 1, 2 and 5 times a power of ten that does not exceed `upper_bound`."""
    power = 10 ** math.floor(math.log10(upper_bound))
    return max(factor * power for factor in (1, 2, 5) if factor == 1 or factor * power <= upper_bound)


def _compute_ticks(
    degrees: np.ndarray, positions: np.ndarray, relative_length: float, hemispheres: str
) -> list[LabelledDistance]:
    """Return ticks at round degrees, or none if `degrees` is not monotonic, as around a pole.

    `relative_length` is the length of the edge as a fraction of the frame's longer edge.
    """
    if not ((np.diff(degrees) > 0).all() or (np.diff(degrees) < 0).all()):
        return []
    order, span = np.argsort(degrees), float(np.ptp(degrees))
    step = _round_to_nice_step(span / (1.7 * relative_length))
    values = step * np.arange(
        math.ceil((degrees.min() + 0.09 * span) / step), math.floor((degrees.max() - 0.09 * span) / step) + 1
    )
    decimals = max(0, -math.floor(math.log10(step)))
    return [
        (
            round(float(np.interp(value, degrees[order], positions[order])), 1),
            f"{format_number(abs(signed), decimals)}°{hemispheres[signed >= 0]}",
        )
        for value, signed in zip(values, ((values + 180) % 360 - 180).tolist())
    ]
