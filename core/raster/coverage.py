"""The exact fraction of each pixel that a union of polygons covers.

A sweep from top to bottom divides the plane into strips in which no two edges cross. In each strip, the edges at
which the union begins or ends add or subtract the area to their right. Polygons may overlap and self-intersect.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from rasterio.windows import Window

from ..numerics.jit import compile_kernel
from .shapes import Shape

_TOLERANCE = 1e-9  # in pixels


def compute_coverage(polygons: Sequence[Shape], window: Window) -> np.ndarray:
    """Return the fraction of each pixel of `window` that is inside any of `polygons`, to within rounding error."""
    rings = [(index, ring) for index, shape in enumerate(polygons) for ring in shape.get_local_rings(window)]
    vertices = np.vstack([ring for _, ring in rings])
    lengths = [len(ring) for _, ring in rings]
    owners = np.repeat([index for index, _ in rings], lengths)[:-1]
    edges = np.hstack([vertices[:-1], vertices[1:]])  # x and y of the upper end, then of the lower end
    edges = np.where(edges[:, 1:2] > edges[:, 3:], edges[:, [2, 3, 0, 1]], edges)
    spans = edges[:, 1::2].clip(0, window.height)
    is_used = spans[:, 0] < spans[:, 1]
    is_used[np.cumsum(lengths)[:-1] - 1] = False  # these would join one ring to the next
    order = np.flatnonzero(is_used)[spans[is_used, 0].argsort()]
    coverage = np.zeros((window.height, window.width))
    _fill_coverage(edges[order], owners[order], np.unique(spans[order]), len(polygons), coverage)
    return coverage


@compile_kernel
def _fill_coverage(
    edges: np.ndarray, owners: np.ndarray, levels: np.ndarray, polygon_count: int, coverage: np.ndarray
) -> None:
    """Fill `coverage` from `edges`, which are sorted by their top. `levels` are the y values of their ends."""
    active, active_count, next_edge = np.empty(len(edges), np.int64), 0, 0
    is_inside = np.zeros(polygon_count, np.bool_)
    # Since the y value in `starts`, an edge has been a left (1) or right (-1) boundary of the union, or none (0).
    signs, starts = np.zeros(len(edges), np.int64), np.zeros(len(edges))
    for level_index in range(len(levels) - 1):
        top, level_end = levels[level_index], levels[level_index + 1]
        while next_edge < len(edges) and edges[next_edge, 1] <= top:
            active[active_count], active_count, next_edge = next_edge, active_count + 1, next_edge + 1
        while top < level_end:
            bottom = _sort_strip(edges, active[:active_count], top, level_end)
            depth = 0  # the number of polygons that contain the current point, each by the even-odd rule
            for edge in active[:active_count]:
                was_covered = depth > 0
                is_inside[owners[edge]] = not is_inside[owners[edge]]
                depth += 1 if is_inside[owners[edge]] else -1
                sign = int(depth > 0) - int(was_covered)
                if sign != signs[edge]:
                    _add_boundary(edges, edge, (starts[edge], top), signs[edge], coverage)
                    signs[edge], starts[edge] = sign, top
            top = bottom
        remaining_count = 0
        for edge in active[:active_count]:
            if edges[edge, 3] > level_end and level_end < levels[-1]:
                active[remaining_count], remaining_count = edge, remaining_count + 1
            else:
                _add_boundary(edges, edge, (starts[edge], level_end), signs[edge], coverage)
        active_count = remaining_count
    for row in range(coverage.shape[0]):
        for column in range(1, coverage.shape[1]):
            coverage[row, column] += coverage[row, column - 1]


@compile_kernel
def _sort_strip(edges: np.ndarray, active: np.ndarray, top: float, bottom: float) -> float:
    """Sort `active` from left to right below `top`; return the y, up to `bottom`, to which that order holds."""
    while True:
        centre_y = (top + bottom) / 2
        for end in range(1, len(active)):  # insertion sort, as the order rarely changes
            edge, index = active[end], end
            x = _interpolate_x(edges, edge, centre_y)
            while index and _interpolate_x(edges, active[index - 1], centre_y) > x:
                active[index], index = active[index - 1], index - 1
            active[index] = edge
        first_crossing = bottom
        for index in range(1, len(active)):
            left, right = active[index - 1], active[index]
            top_gap = _interpolate_x(edges, right, top) - _interpolate_x(edges, left, top)
            bottom_gap = _interpolate_x(edges, right, bottom) - _interpolate_x(edges, left, bottom)
            if min(top_gap, bottom_gap) < -_TOLERANCE:
                crossing = top + (bottom - top) * top_gap / (top_gap - bottom_gap)
                if top + _TOLERANCE < crossing < first_crossing - _TOLERANCE:
                    first_crossing = crossing
        if first_crossing == bottom:
            return bottom
        bottom = first_crossing


@compile_kernel
def _add_boundary(
    edges: np.ndarray, edge: int, span: tuple[float, float], sign: int, differences: np.ndarray
) -> None:
    """Add `sign` times the area right of `edge` in the y range `span`, as differences between adjacent columns."""
    if sign == 0:
        return
    width = differences.shape[1]
    for row in range(int(span[0]), int(np.ceil(span[1]))):
        top, bottom = max(span[0], row), min(span[1], row + 1)
        top_x, bottom_x = _interpolate_x(edges, edge, top), _interpolate_x(edges, edge, bottom)
        left, right = min(top_x, bottom_x), max(top_x, bottom_x)
        previous = 0.0
        for column in range(int(min(max(left, 0), width)), int(min(max(right, 0) + 2, width))):
            # The fraction of the pixel's width that is right of the edge, averaged along the edge.
            if right - left < _TOLERANCE:
                fraction = min(max(column + 1 - left, 0), 1)
            else:
                start, end = min(max(column, left), right), min(max(column + 1, left), right)
                fraction = (start - left + (end - start) * (column + 1 - (start + end) / 2)) / (right - left)
            differences[row, column] += sign * (bottom - top) * (fraction - previous)
            previous = fraction


@compile_kernel
def _interpolate_x(edges: np.ndarray, edge: int, y: float) -> float:
    fraction = (y - edges[edge, 1]) / (edges[edge, 3] - edges[edge, 1])
    return edges[edge, 0] + fraction * (edges[edge, 2] - edges[edge, 0])
