"""Class histograms by zone. A zone has the fraction of each pixel's area that it covers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Optional

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..legend import clean_name, make_label_key, parse_integer
from ..numerics.jit import compile_kernel
from ..vector.features import Features, VectorLike
from .class_histogram import ClassHistogram
from .coverage import compute_coverage
from .grid import Grid
from .shapes import POLYGON, Shape, ShapeIndex
from .tiling import get_relative_slices, intersect_windows

_COVERAGE_BITS = 24  # the precision of a fraction of a pixel

ZoneHistograms = dict[Optional[str], ClassHistogram]  # by zone name; the key None is the union of all zones


@dataclass(frozen=True)
class Zones:
    """Named polygons on a grid. Features with the same name form one zone, and zones may overlap."""

    shapes: ShapeIndex
    feature_names: list[str]

    @classmethod
    def from_vectors(cls, vectors: VectorLike | None, field: str | None, grid: Grid) -> Zones | None:
        """Return the zones, named by `field` or else by feature id; None if `vectors` is None."""
        if vectors is None:
            return None
        features = Features.from_input(vectors)
        if field:
            labels, values = features.get_labels(field), features.get_values(field)
        else:
            labels, values = {}, [item.get("id", index + 1) for index, item in enumerate(features.items)]
        names = [labels.get(make_label_key(value)) or _format_zone_name(value) for value in values]
        shapes = ShapeIndex.from_features(features, grid).shapes
        polygons = [shape for shape in shapes if shape.geometry_type == POLYGON]
        if not polygons:
            raise TerraSiftError(tr("No polygon of ZONES lies on the raster; check the CRS of both."))
        return cls(ShapeIndex(polygons), names)

    @property
    def names(self) -> list[str]:
        """The distinct zone names, in feature order."""
        return list(dict.fromkeys(self.feature_names))

    def iter_polygons(self, window: Window) -> Iterator[tuple[str, list[Shape], Window]]:
        """Yield the name of each zone near `window`, its polygons there, and their bounding box within `window`.

        The zones are sorted by name, so that their order does not depend on the window.
        """
        polygons_by_name = defaultdict(list)
        for index in self.shapes.find_intersecting(window):
            shape = self.shapes.shapes[index]
            polygons_by_name[self.feature_names[shape.feature_index]].append(shape)
        for name, polygons in sorted(polygons_by_name.items()):
            yield name, polygons, intersect_windows(ShapeIndex(polygons).window, window)


def compute_zone_histograms(
    indices: np.ndarray,
    weights: np.ndarray,
    bin_count: int,
    get_key: Callable[[int], Hashable | None],
    zones: Zones | None,
    window: Window,
) -> ZoneHistograms:
    """Return the histogram of a window in each zone, and in their union under the key None.

    A pixel's weight is divided by coverage, but it is counted only in the zones that contain its centre. The
    weights of zones that do not overlap sum exactly to those of their union.

    Parameters
    ----------
    indices, weights : (rows, columns) arrays
        Each pixel's bin, in [0, `bin_count`), and its weight.
    bin_count : int
        The number of bins.
    get_key : callable
        Converts a bin to a histogram key, or to None to drop it.
    zones : Zones, optional
        Without zones, the only histogram is that of the entire window.
    window : Window
        The window that the arrays cover.
    """
    if zones is None:
        return {None: ClassHistogram.from_indices(indices, weights, bin_count).group_by(get_key)}

    def measure_polygons(polygons: list[Shape], box: Window, has_centre: np.ndarray) -> ClassHistogram:
        slices, sums = get_relative_slices(box, window), np.zeros((2, bin_count), np.int64)
        _accumulate_coverage(
            indices=np.ascontiguousarray(indices[slices], np.int32),
            weights=np.ascontiguousarray(weights[slices]),
            coverage=compute_coverage(polygons, box),
            has_centre=has_centre,
            assigned=assigned,
            corner=(box.row_off - window.row_off, box.col_off - window.col_off),
            sums=sums,
        )
        return ClassHistogram.from_sums(*sums).group_by(get_key)

    histograms: ZoneHistograms = defaultdict(ClassHistogram)
    assigned, is_in_any_zone = np.zeros(indices.shape), np.zeros(indices.shape, bool)
    all_polygons: list[Shape] = []
    for name, polygons, box in zones.iter_polygons(window):
        has_centre = ShapeIndex(polygons).rasterise(box)
        histograms[name] = measure_polygons(polygons, box, has_centre)
        is_in_any_zone[get_relative_slices(box, window)] |= has_centre
        all_polygons += polygons
    if len(histograms) > 1:
        assigned[:] = 0
        histograms[None] = measure_polygons(all_polygons, window, is_in_any_zone)
    else:
        histograms[None] = ClassHistogram.from_histograms(histograms.values())
    return histograms


class ZoneTotals(defaultdict[Optional[str], ClassHistogram]):
    """Running sums of `ZoneHistograms` over the tiles of a map."""

    def __init__(self) -> None:
        super().__init__(ClassHistogram)

    def add(self, histograms: ZoneHistograms) -> None:
        """Add the histograms of one tile."""
        for name, histogram in histograms.items():
            self[name].add(histogram)


@compile_kernel
def _accumulate_coverage(
    indices: np.ndarray,
    weights: np.ndarray,
    coverage: np.ndarray,
    has_centre: np.ndarray,
    assigned: np.ndarray,
    corner: tuple[int, int],
    sums: np.ndarray,
) -> None:
    """Add a zone's pixel counts to `sums[0]`, and its weights to `sums[1]`.

    `assigned` is the fraction of each pixel that earlier zones cover, modulo 1; the other arrays start at its
    (row, column) `corner`. Rounding that running total instead of each zone's fraction loses no weight.
    """
    for row in range(indices.shape[0]):
        assigned_row = assigned[corner[0] + row, corner[1] :]
        for column in range(indices.shape[1]):
            start = assigned_row[column]
            end = start + max(coverage[row, column], 0)
            weight, index = np.int64(weights[row, column]), indices[row, column]
            sums[0, index] += has_centre[row, column]
            sums[1, index] += _scale_weight(weight, end) - _scale_weight(weight, start)
            assigned_row[column] = end - np.floor(end)


@compile_kernel
def _scale_weight(weight: np.int64, fraction: float) -> np.int64:
    return (weight * int(fraction * 2**_COVERAGE_BITS + 0.5)) >> _COVERAGE_BITS


def _format_zone_name(value: object) -> str:
    if isinstance(value, float) and parse_integer(value) is not None:
        return str(int(value))
    return "" if value is None else clean_name(str(value))
