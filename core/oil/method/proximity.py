"""Planar distances between a polygon and points, lines or other polygons."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...numerics.jit import compile_kernel

Rings = Sequence[np.ndarray]  # (count, 2) arrays: one point, one line, or the closed rings of a polygon


class GeometryIndex:
    """Geometries that can be searched for the nearest to a polygon. `is_polygon` has one value for each."""

    def __init__(self, geometries: Sequence[Rings], is_polygon: Sequence[bool]) -> None:
        self._segments, self._is_polygon = list(map(_to_segments, geometries)), is_polygon
        bounds = [(rings[0].min(axis=0), rings[0].max(axis=0)) for rings in geometries]
        self._lower, self._upper = np.array(bounds, float).reshape(-1, 2, 2).transpose(1, 0, 2)

    def find_nearest(self, polygon: Rings, max_distance: float = np.inf) -> tuple[int, float] | None:
        """Return the index and the distance of the nearest geometry, or None if none is within `max_distance`.

        The distance is 0 if they intersect, or if one contains the other.
        """
        offsets = np.maximum(self._lower - polygon[0].max(axis=0), polygon[0].min(axis=0) - self._upper)
        lower_bounds = np.linalg.norm(np.maximum(offsets, 0), axis=1)
        segments, nearest = _to_segments(polygon), None
        for index in np.argsort(lower_bounds, kind="stable").tolist():
            if lower_bounds[index] > max_distance:
                break
            other = self._segments[index]
            is_nested = _contains_point(segments, other[0, :2]) or (
                self._is_polygon[index] and _contains_point(other, segments[0, :2])
            )
            distance = 0.0 if is_nested else _compute_min_distance(segments, other)
            if distance < max_distance:
                nearest, max_distance = (index, distance), distance
        return nearest


def _to_segments(rings: Rings) -> np.ndarray:
    """Convert rings to rows of (x0, y0, x1, y1). A point becomes a segment of no length."""
    return np.vstack(
        [np.hstack([ring[:-1], ring[1:]] if len(ring) > 1 else [ring, ring]) for ring in rings]
    ).astype(float)


def _contains_point(segments: np.ndarray, point: np.ndarray) -> bool:
    """Test whether a polygon's `segments` enclose `point`, by the even-odd rule."""
    x0, y0, x1, y1 = segments[(segments[:, 1] > point[1]) != (segments[:, 3] > point[1])].T
    return bool(np.count_nonzero(point[0] < x0 + (point[1] - y0) * (x1 - x0) / (y1 - y0)) % 2)


@compile_kernel
def _compute_min_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Compute the least distance between two sets of segments."""
    min_square = np.inf
    for first_index in range(len(first)):
        for second_index in range(len(second)):
            straddle_count = 0
            for segment, other in (
                (first[first_index], second[second_index]),
                (second[second_index], first[first_index]),
            ):
                dx, dy = segment[2] - segment[0], segment[3] - segment[1]
                cross_product = 1.0
                for offset in (0, 2):
                    x, y = other[offset] - segment[0], other[offset + 1] - segment[1]
                    fraction = min(max((x * dx + y * dy) / max(dx * dx + dy * dy, 1e-300), 0.0), 1.0)
                    min_square = min(min_square, (x - fraction * dx) ** 2 + (y - fraction * dy) ** 2)
                    cross_product *= x * dy - y * dx
                straddle_count += cross_product < 0
            if straddle_count == 2:  # each has its ends on opposite sides of the other, so they cross
                return 0.0
    return min_square**0.5
