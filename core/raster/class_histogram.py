"""Pixel counts and areas by class."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..base.summary import SummaryMixin
from ..base.table import Table
from ..legend import Legend
from ..numerics.jit import compile_kernel
from .pixel_areas import PixelAreas

AREA_COLUMNS = {"class": int, "name": str, "pixels": int, "area_km2": float, "percent": float}

HistogramKey = Any  # hashable: a class code, a pair of codes, or whatever `group_by` has produced


@dataclass
class ClassHistogram:
    """The pixel count and the summed weight of each class. Weights are in the unit of a `PixelAreas`."""

    pixel_counts: Counter[HistogramKey] = field(default_factory=Counter)
    weights: Counter[HistogramKey] = field(default_factory=Counter)

    @classmethod
    def from_indices(cls, indices: np.ndarray, weights: np.ndarray, bin_count: int) -> ClassHistogram:
        """Return the histogram of integers in [0, `bin_count`). Only those that occur become keys."""
        return cls.from_sums(*sum_by_index(indices, weights, bin_count))

    @classmethod
    def from_sums(cls, pixel_counts: np.ndarray, weight_sums: np.ndarray) -> ClassHistogram:
        """Return the histogram whose keys are the indices at which either integer array is not 0."""
        occupied = np.flatnonzero(pixel_counts | weight_sums)
        keys = occupied.tolist()
        return cls(
            Counter(dict(zip(keys, pixel_counts[occupied].tolist()))),
            Counter(dict(zip(keys, weight_sums[occupied].tolist()))),
        )

    @classmethod
    def from_histograms(cls, histograms: Iterable[ClassHistogram]) -> ClassHistogram:
        """Return the sum of several histograms."""
        total = cls()
        for histogram in histograms:
            total.add(histogram)
        return total

    def add(self, other: ClassHistogram) -> None:
        """Add another histogram in place."""
        self.pixel_counts.update(other.pixel_counts)
        self.weights.update(other.weights)

    def group_by(self, get_key: Callable[[HistogramKey], Hashable | None]) -> ClassHistogram:
        """Return the histogram summed under new keys. A bin whose new key is None is dropped."""
        grouped = ClassHistogram()
        for key, pixel_count in self.pixel_counts.items():
            if (group := get_key(key)) is not None:
                grouped.pixel_counts[group] += pixel_count
                grouped.weights[group] += self.weights[key]
        return grouped


@dataclass(frozen=True, repr=False)
class Areas(SummaryMixin):
    """The area of each class of a map. Areas in km² are None if the scale is unknown."""

    summary_fields = ("total_km2", "table")

    legend: Legend
    histogram: ClassHistogram
    pixel_areas: PixelAreas

    def sum_km2(self, codes: Iterable[int]) -> float | None:
        """Return the total area of the classes with these codes."""
        return self.pixel_areas.to_km2(sum(self.histogram.weights[code] for code in codes))

    @property
    def total_km2(self) -> float | None:
        """The area of all classes."""
        return self.sum_km2(self.legend.codes)

    @property
    def desert_km2(self) -> float | None:
        """The area of the classes that the legend marks as desert; None if it marks none."""
        return self.sum_km2(self.legend.desert) if self.legend.desert else None

    @property
    def table(self) -> Table:
        """One row for each class: its code, name, pixel count, area and percentage of the total area."""
        total_weight = sum(self.histogram.weights.values())
        rows = [
            (
                entry.code,
                entry.name,
                self.histogram.pixel_counts[entry.code],
                self.sum_km2([entry.code]),
                100 * self.histogram.weights[entry.code] / total_weight if total_weight else None,
            )
            for entry in self.legend.classes
        ]
        return Table(AREA_COLUMNS, rows)


def sum_by_index(indices: np.ndarray, weights: np.ndarray, bin_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixel count and the summed weight of each index in [0, `bin_count`), as int64 arrays."""
    # Adjacent pixels usually have the same index. Alternating between four copies of the bins avoids a
    # store-to-load dependency between their additions.
    sums = np.zeros((4 if bin_count <= 1024 else 1, bin_count, 2), np.int64)
    _accumulate(indices.ravel(), weights.ravel(), sums)
    pixel_counts, weight_sums = sums.sum(axis=0).T
    return pixel_counts, weight_sums


@compile_kernel
def _accumulate(indices: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for pixel in range(len(indices)):
        lane, index = np.uint32(pixel & (len(sums) - 1)), np.uint32(indices[pixel])
        sums[lane, index, 0] += 1
        sums[lane, index, 1] += weights[pixel]
