"""Detecting fill that a raster does not declare as nodata: collars, scan-line gaps and masked clouds.

Fill has one value in every band, forms contiguous patches, and contrasts with the adjacent data. Valid
zeros are approached gradually, or are dispersed among other low values.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..i18n import tr
from ..raster.alignment import MaskedValues
from .band_roles import identify_bands
from .block_sampling import TileMapper, collect_valid_pixels, sample_blocks
from .collar import MIN_DISTINCT_VALUE_COUNT, CollarMaskedReader, find_collar
from .reader import Reader
from .stored_raster import NODATA_SENTINELS, StoredRaster, can_represent
from .views import ReaderView, regrid_reader

COMMON_FILL_VALUES = (0, 255, 65535, 32767, 9999, -999, -3000)
# Distances from a candidate fill value, as fractions of the median pixel's distance.
MAX_SIMILAR_DISTANCE, MIN_SHARP_EDGE_DISTANCE = 0.15, 0.25
NEGLIGIBLE_FRACTION = 1e-4
MAX_SATURATED_FRACTION = 0.005  # fewer pixels at the maximum value are bright targets, such as ships
MAX_SAMPLED_BAND_COUNT = 12
_NON_FRACTION_BAND_PATTERN = re.compile(
    r"(?<![a-z])(ndvi|evi|m?savi|vv|vh|hh|hv|b\d+|blue|green|red|nir|swir)(?![a-z])"
)


@dataclass(frozen=True, eq=False, repr=False)
class FillMaskedReader(ReaderView):
    """A reader whose fill pixels are invalid.

    Attributes
    ----------
    fill_reference : Reader
        All bands of the raster, whichever are selected from `source`.
    fill_values : tuple of float
        A pixel is invalid if every band of `fill_reference` equals one of these.
    sentinels : tuple of float
        A pixel is invalid if any selected band equals one of these.
    """

    fill_reference: Reader
    fill_values: tuple[float, ...]
    sentinels: tuple[float, ...]

    def read(self, window: Window) -> MaskedValues:
        """Read the source and invalidate sentinels and fill."""
        values, valid = self.source.read(window)
        if self.sentinels and not values.min() > max(self.sentinels):
            valid &= ~np.isin(values, self.sentinels).any(axis=0)
        for fill in map(values.dtype.type, self.fill_values):
            if (values[0] == fill).any() and (is_fill := _match_all_bands(values, fill) & valid).any():
                if self.band_names != self.fill_reference.band_names:
                    is_fill &= _match_all_bands(self.fill_reference.read(window)[0], fill)
                valid &= ~is_fill
        return values, valid

    def _select_overview(self, factor: float) -> Reader:
        source = self.source.to_overview(factor)
        fill_reference = regrid_reader(self.fill_reference.to_overview(factor), source.grid)
        return replace(self, grid=source.grid, source=source, fill_reference=fill_reference)


@dataclass(frozen=True)
class _FillEvidence:
    """The distribution of a candidate fill value in a raster."""

    fraction: float  # of the pixels that have the value in every band
    is_outlier: bool  # almost no other pixel has a similar value
    has_sharp_edges: bool
    is_dispersed: bool  # many of its pixels have no neighbour with the same value

    @classmethod
    def measure(cls, value: float, blocks: Sequence[MaskedValues], data_pixels: np.ndarray) -> _FillEvidence:
        """Compare `value` with the (band_count, pixel_count) `data_pixels`, and with its neighbours in `blocks`."""
        distances = _compute_distances(data_pixels, value)
        median_distance = np.median(distances)
        total_count = sum(int(valid.sum()) for _, valid in blocks)
        fill_count, isolated_count, block_edge_distances = 0, 0, []
        for values, valid in blocks:
            if (values[0] == value).any() and (is_fill := _match_all_bands(values, value) & valid).any():
                has_fill_neighbour = _mark_neighbours(is_fill)
                fill_count += int(is_fill.sum())
                isolated_count += int((is_fill & ~has_fill_neighbour).sum())
                is_edge = _mark_neighbours(is_fill & has_fill_neighbour) & valid & ~is_fill
                block_edge_distances.append(_compute_distances(values[:, is_edge], value))
        edge_distances = np.concatenate([*block_edge_distances, []])
        similar_fraction = (distances < MAX_SIMILAR_DISTANCE * median_distance).mean()
        # Resampling blurs a collar's edge, but only by one or two pixels.
        has_sharp_edges = edge_distances.size and (
            np.median(edge_distances) > MIN_SHARP_EDGE_DISTANCE * median_distance
            or similar_fraction * (total_count - fill_count) < min(edge_distances.size * 2, fill_count / 10)
        )
        return cls(
            fraction=fill_count / total_count,
            is_outlier=bool(similar_fraction < NEGLIGIBLE_FRACTION),
            has_sharp_edges=bool(has_sharp_edges),
            is_dispersed=isolated_count > max(5 + NEGLIGIBLE_FRACTION * total_count, 0.01 * fill_count),
        )


def mask_undeclared_nodata(
    raster: StoredRaster, nodata: float | None, map_tiles: TileMapper, feedback: Feedback
) -> Reader:
    """Return the raster's reader with sentinels, fill and any collar masked.

    Parameters
    ----------
    nodata : float or None
        The fill value specified by the user, or None to detect it.

    Raises
    ------
    TerraSiftError
        If 0 could be either fill or a valid value.
    """
    reader, dtype = raster.reader, raster.dtype
    sentinels = tuple(
        value for value in NODATA_SENTINELS if dtype.kind != "c" and can_represent(dtype, value)
    )
    if nodata is not None:
        return _mask_fill(reader, reader, [nodata] if can_represent(dtype, nodata) else [], sentinels)
    fill_values: list[float] = []
    collar_values: Sequence[float] = (0, 255) if dtype == "uint8" else ()
    if reader.storage.is_remote and _is_multispectral(raster):
        fill_values = [0]  # avoids sampling over the network
    elif not raster.is_lossy:
        band_indices = np.unique(np.linspace(0, len(raster.bands) - 1, MAX_SAMPLED_BAND_COUNT).astype(int))
        subset = reader.with_bands(band_indices.tolist())
        blocks = sample_blocks(_mask_fill(subset, subset, (), sentinels), map_tiles)
        fill_values, ambiguous_values = _detect_fill_values(raster, blocks, feedback)
        if 0 in fill_values and _has_misaligned_stripes(blocks):
            sentinels = (*sentinels, 0)
        collar_values = [value for value in (*collar_values, *ambiguous_values) if value not in fill_values]
    if collar_values and (
        collar := find_collar(reader, dict.fromkeys(collar_values), raster.is_lossy, map_tiles)
    ):
        feedback.warn_about_area(
            tr(
                "The collar of value {fill} around {name} is treated as nodata. Set KEEP_COLLAR to treat it as "
                "valid pixels.",
                fill=collar.fill,
                name=reader.name,
            ),
            collar.fraction,
        )
        reader = CollarMaskedReader(*reader.header, reader, collar)
    return _mask_fill(reader, raster.reader, fill_values, sentinels) if fill_values or sentinels else reader


def _mask_fill(
    reader: Reader, fill_reference: Reader, fill_values: Sequence[float], sentinels: tuple[float, ...]
) -> Reader:
    return FillMaskedReader(
        *reader.header,
        source=reader,
        fill_reference=fill_reference,
        fill_values=tuple(fill_values),
        sentinels=sentinels,
    )


def _detect_fill_values(
    raster: StoredRaster, blocks: Sequence[MaskedValues], feedback: Feedback
) -> tuple[list[float], list[float]]:
    """Return the values that are fill everywhere, and those that can be fill only in a collar."""
    pixels = collect_valid_pixels(blocks)
    common_values = [
        value
        for value in COMMON_FILL_VALUES
        if can_represent(raster.dtype, value) and (value != 255 or raster.dtype == "uint8")
    ]
    candidates = list(dict.fromkeys([*common_values, *_find_constant_value(pixels)]))
    is_candidate = np.any([_match_all_bands(pixels, value) for value in candidates], axis=0)
    data_pixels = pixels.compress(~is_candidate, axis=1)
    distinct_count = len(np.unique(data_pixels[:1, :: data_pixels.shape[1] // 5000 + 1]))
    if distinct_count < (MIN_DISTINCT_VALUE_COUNT if len(raster.bands) < 3 or raster.dtype == "uint8" else 1):
        return [0] if _is_multispectral(raster) else [], []
    extremes = data_pixels
    if len(data_pixels) > 2 and data_pixels.dtype.kind != "c":
        # Only a pixel's minimum and maximum band can be the farthest from a value.
        extremes = np.array([data_pixels.min(axis=0), data_pixels.max(axis=0)])
    fill_values, collar_values = [], []
    for value in candidates:
        evidence = _FillEvidence.measure(value, blocks, extremes)
        if _is_fill_value(raster, value, evidence, blocks=blocks, data_pixels=data_pixels):
            fill_values.append(value)
            if evidence.fraction:
                feedback.warn_about_area(
                    tr(
                        "Pixels of {name} that are {fill:g} in every band are treated as nodata. Set KEEP_COLLAR "
                        "to treat them as valid pixels.",
                        name=raster.name,
                        fill=value,
                    ),
                    evidence.fraction,
                )
        # A SAR swath, which is georeferenced by control points, fades into its collar.
        elif evidence.has_sharp_edges or (evidence.fraction and raster.reader.grid.gcps):
            collar_values.append(value)
    return fill_values, collar_values


def _is_fill_value(
    raster: StoredRaster,
    value: float,
    evidence: _FillEvidence,
    *,
    blocks: Sequence[MaskedValues],
    data_pixels: np.ndarray,
) -> bool:
    """Determine whether `value` is fill everywhere in the raster."""
    if value == 0 and _is_multispectral(raster):
        return True
    if value == 0 and _can_be_fraction(raster, data_pixels):
        # Speckle clips to 0 in isolated pixels of a dark 8-bit image, whose values also look like percentages.
        if not evidence.has_sharp_edges or (raster.dtype == "uint8" and evidence.is_dispersed):
            return False
        raise TerraSiftError(
            tr(
                "The value 0 in {name} may be valid or nodata; set NODATA to 0 if it is nodata, or set "
                "KEEP_COLLAR if it is valid.",
                name=raster.name,
            )
        )
    if raster.dtype == "uint8":  # valid pixels of an 8-bit image can be black or white
        return evidence.is_outlier and (len(raster.bands) > 3 or _has_many_patches(blocks, value))
    if value > 0 and len(raster.bands) < 3 and evidence.fraction < MAX_SATURATED_FRACTION:
        return False
    return (evidence.has_sharp_edges and not evidence.is_dispersed) or (
        evidence.is_outlier and (len(raster.bands) > 2 or not evidence.fraction)
    )


def _is_multispectral(raster: StoredRaster) -> bool:
    """Detect satellite imagery with several identified bands, in which no surface is 0 in all of them."""
    return raster.dtype != "uint8" and len(identify_bands(raster.band_names).roles) > 1


def _find_constant_value(pixels: np.ndarray) -> list[float]:
    """Return the value, if any, that many pixels have in every band, such as fill that a script rescaled."""
    if len(pixels) < 3 or pixels.dtype.kind == "c":
        return []
    values, counts = np.unique(pixels[0, (pixels == pixels[0]).all(axis=0)], return_counts=True)
    if counts.size and counts.max() >= max(16, 0.9 * counts.sum()):
        return [values[counts.argmax()].item()]
    return []


def _can_be_fraction(raster: StoredRaster, data_pixels: np.ndarray) -> bool:
    """Detect a single band of fractions or percentages, such as cover, in which 0 is often valid."""
    if (
        len(raster.bands) > 1
        or data_pixels.dtype.kind == "c"
        or _NON_FRACTION_BAND_PATTERN.search(raster.band_names[0].lower())
    ):
        return False
    values = data_pixels * raster.bands[0].scale
    return bool(
        values.min() >= 0
        and any(values.max() <= maximum and np.median(values) > 0.15 * maximum for maximum in (1, 100))
    )


def _has_many_patches(blocks: Sequence[MaskedValues], value: float) -> bool:
    """Determine whether `value` forms more patches in a block than four collar corners and a dark lake."""
    from scipy.ndimage import label

    label_images = (
        label(_match_all_bands(values, value) & valid)[0]
        for values, valid in blocks
        if (values[0] == value).any()
    )
    return any((np.bincount(labels.ravel())[1:] >= 16).sum() > 5 for labels in label_images)


def _has_misaligned_stripes(blocks: Sequence[MaskedValues]) -> bool:
    """Detect Landsat 7's scan-line gaps, which are offset by one or two pixels between bands.

    Pixels that are 0 in only some bands then occur almost exclusively next to the gaps.
    """
    adjacent_count = partial_count = 0
    for values, valid in blocks:
        is_fill = _match_all_bands(values, 0)
        is_partial = (values == 0).any(axis=0) & ~is_fill & valid
        adjacent_count += int((is_partial & _mark_neighbours(is_fill | _mark_neighbours(is_fill))).sum())
        partial_count += int(is_partial.sum())
    return adjacent_count > 0.8 * partial_count


def _match_all_bands(values: np.ndarray, fill: float) -> np.ndarray:
    return (values == fill).all(axis=0)


def _compute_distances(pixels: np.ndarray, value: float) -> np.ndarray:
    """Compute each pixel's Chebyshev distance from `value`."""
    return np.abs(pixels - np.float32(value)).max(axis=0)


def _mark_neighbours(mask: np.ndarray) -> np.ndarray:
    """Mark the pixels that have a 4-connected neighbour in `mask`."""
    padded = np.pad(mask, 1)
    return padded[:-2, 1:-1] | padded[2:, 1:-1] | padded[1:-1, :-2] | padded[1:-1, 2:]
