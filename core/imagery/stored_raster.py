"""A raster's stored values and declared metadata, before any interpretation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..legend import clean_name
from .reader import Reader, select_items

MAX_VALID_MAGNITUDE = 1e30  # a larger value is undeclared nodata
NODATA_SENTINELS = (-9999, -32768, -32767, -28672, -99999)  # conventional nodata values, never measurements

ValueRanges = tuple[tuple[float, float], ...]  # inclusive (minimum, maximum) pairs


@dataclass(frozen=True)
class BandInfo:
    """The declared metadata of one band.

    Attributes
    ----------
    number : int
        One-based number of the band in its file.
    palette : mapping
        RGBA colour of each value; empty if the band has no colour table.
    """

    number: int
    dtype: str
    scale: float = 1.0
    offset: float = 0.0
    is_alpha: bool = False
    palette: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class StoredRaster:
    """A file or an array with its declared metadata. Its `reader` masks only declared nodata."""

    reader: Reader
    bands: tuple[BandInfo, ...]
    tags: Mapping[str, str] = field(default_factory=dict)
    is_lossy: bool = False
    declares_nodata: bool = False

    @property
    def name(self) -> str:
        return self.reader.name

    @property
    def band_names(self) -> tuple[str, ...]:
        return self.reader.band_names

    @property
    def dtype(self) -> np.dtype:
        """The common data type of the bands."""
        return np.result_type(*{band.dtype for band in self.bands})

    def with_bands(self, band_indices: Sequence[int]) -> StoredRaster:
        """Return a raster of the bands at the zero-based `band_indices`, in that order."""
        return replace(
            self, reader=self.reader.with_bands(band_indices), bands=select_items(self.bands, band_indices)
        )


def make_band_names(descriptions: Sequence[object]) -> tuple[str, ...]:
    """Return a name for each band: its cleaned description, or "Band <number>" if it has none."""
    return tuple(
        clean_name(str(name or "")) or f"Band {number}" for number, name in enumerate(descriptions, 1)
    )


def compute_valid_mask(stored: np.ndarray, nodata_ranges: Sequence[ValueRanges]) -> np.ndarray:
    """Return a mask of the pixels at which every band is finite and outside its nodata ranges.

    Parameters
    ----------
    stored : (band_count, height, width) array
        Stored values.
    nodata_ranges : sequence of ValueRanges
        Nodata values of each band.
    """
    valid = np.ones(stored.shape[1:], bool)
    for band, ranges in zip(stored, nodata_ranges):
        if stored.dtype.kind in "fc":
            valid &= np.abs(band) < MAX_VALID_MAGNITUDE
        for minimum, maximum in ranges:
            valid &= _is_outside_range(band, minimum, maximum)
    return valid


def can_represent(dtype: np.dtype, value: float) -> bool:
    """Return whether `dtype` is floating-point, complex, or an integer type that includes `value`."""
    return dtype.kind in "fc" or (
        float(value).is_integer() and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
    )


def _is_outside_range(band: np.ndarray, minimum: float, maximum: float) -> np.ndarray:
    if minimum != maximum:
        return (band.real < minimum) | (band.real > maximum)
    # Comparing an integer band with a float would convert the entire band.
    return band != (int(minimum) if band.dtype.kind in "iu" and float(minimum).is_integer() else minimum)
