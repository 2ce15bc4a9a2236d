"""Finding the alpha, quality and cloud flag bands of a raster."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..i18n import tr
from ..raster.alignment import MaskedValues
from . import cloud_flags
from .band_selection import is_unnamed
from .block_sampling import TileMapper, collect_valid_pixels, sample_blocks
from .cloud_flags import FlagScheme, find_scheme_by_name
from .reader import Reader
from .stored_raster import StoredRaster
from .views import regrid_reader

MIN_BAND_COUNT_WITH_UNNAMED_FLAGS = 5  # only the last band of such a stack can be unnamed flags
_FLAG_NAME_PATTERN = re.compile(
    r"(?<![a-z])(alpha|b?qa\d*|quality|scl|c?fmask|(cloud|data)?mask|msk|clouds?|clm|clp|flags?)(?![a-z])"
)


@dataclass(frozen=True)
class CloudFlagBand:
    """A single band of cloud flags, and the scheme that decodes it."""

    reader: Reader
    is_clear: FlagScheme


def find_flag_band_indices(raster: StoredRaster, map_tiles: TileMapper) -> list[int]:
    """Return the indices of the alpha, quality and cloud flag bands; empty if there are no other bands."""
    names = raster.band_names
    indices = {
        index
        for index, band in enumerate(raster.bands)
        if band.is_alpha
        or _FLAG_NAME_PATTERN.search(names[index].lower())
        or find_scheme_by_name(names[index])
    }
    last_index = len(names) - 1
    if (
        len(names) >= MIN_BAND_COUNT_WITH_UNNAMED_FLAGS
        and is_unnamed(names[-1])
        and last_index not in indices
    ):
        imagery, last_band = _sample_band_pair(raster, last_index - 1, last_index, map_tiles)
        if len(np.unique(imagery)) > 16 and cloud_flags.has_flag_values(last_band):
            indices.add(last_index)
    return sorted(indices) if len(indices) < len(names) else []


def find_cloud_flags(
    raster: StoredRaster,
    flag_indices: Sequence[int],
    clear_values: Sequence[int],
    map_tiles: TileMapper,
    feedback: Feedback,
) -> list[CloudFlagBand]:
    """Return the flag bands that encode clouds, with their schemes.

    Parameters
    ----------
    flag_indices : sequence of int
        Indices of the raster's flag bands.
    clear_values : sequence of int
        Flag values of clear pixels, which apply to the first cloud band. If empty, schemes are inferred.

    Raises
    ------
    TerraSiftError
        If a band appears to encode clouds, but no band has an identifiable scheme.
    """
    imagery_index = next((index for index in range(len(raster.bands)) if index not in flag_indices), 0)
    names = {
        index: raster.band_names[index]
        if len(raster.bands) > 1 or find_scheme_by_name(raster.band_names[0])
        else raster.name
        for index in flag_indices
        if not raster.bands[index].is_alpha
    }
    cloud_indices = [
        index
        for index, name in names.items()
        if find_scheme_by_name(name) or cloud_flags.is_cloud_name(name) or is_unnamed(name)
    ]
    if clear_values:
        cloud_indices = (cloud_indices or list(names))[:1]
    flag_bands, unidentified_names = [], []
    for index in cloud_indices:
        name = names[index]
        scheme = (
            cloud_flags.make_scheme_from_values(clear_values)
            if clear_values
            else _infer_scheme(raster, imagery_index, index, name=name, map_tiles=map_tiles)
        )
        if scheme is None:
            unidentified_names.append(name)
            continue
        flag_bands.append(CloudFlagBand(raster.reader.with_bands([index]), scheme))
        label = f"{index + 1} ({scheme.name})" if is_unnamed(name) else name
        feedback.note(tr("Clouds in {name} are masked by its band {band}.", name=raster.name, band=label))
    other_names = set(raster.band_names) - set(unidentified_names)
    if unidentified_names and not flag_bands and not any(map(find_scheme_by_name, other_names)):
        raise TerraSiftError(
            tr(
                "{band} of {name} appears to contain cloud flags in an unknown encoding; list the values of "
                "cloud-free pixels in CLEAR_VALUES, or set KEEP_CLOUDS.",
                band=unidentified_names[0],
                name=raster.name,
            )
        )
    return flag_bands


def estimate_cloud_fraction(unmasked: Reader, masked: Reader, map_tiles: TileMapper) -> float | None:
    """Estimate the fraction of the valid pixels of `unmasked` that are invalid in `masked`.

    The result is None if the sample contains no valid pixel.
    """
    band = unmasked.with_bands([0])
    validity = _ValidityReader(*band.header, regrid_reader(masked.with_bands([0]), band.grid))
    pixels = collect_valid_pixels(sample_blocks(_BandPairReader(*band.header, band, validity), map_tiles))
    return 1 - float(pixels[1].mean()) if pixels.size else None


def _infer_scheme(
    raster: StoredRaster, imagery_index: int, flag_index: int, *, name: str, map_tiles: TileMapper
) -> FlagScheme | None:
    """Identify a flag band's scheme by its name, sampling its values only if the name is insufficient."""
    scheme = find_scheme_by_name(name)
    is_integer = raster.bands[flag_index].dtype.startswith(("int", "uint"))
    if scheme and scheme is not cloud_flags.FMASK and is_integer:
        return scheme
    brightness, flags = _sample_band_pair(raster, imagery_index, flag_index, map_tiles)
    if scheme:
        return cloud_flags.adapt_scheme(scheme, flags)
    if not is_unnamed(name):
        return cloud_flags.infer_cloud_mask_scheme(flags, brightness)
    return cloud_flags.infer_unnamed_scheme(flags, brightness)


def _sample_band_pair(
    raster: StoredRaster, imagery_index: int, flag_index: int, map_tiles: TileMapper
) -> tuple[np.ndarray, np.ndarray]:
    """Sample an imagery band and a flag band at the same pixels."""
    band = raster.reader.with_bands([imagery_index])
    pair = _BandPairReader(*band.header, band, raster.reader.with_bands([flag_index]))
    pixels = collect_valid_pixels(sample_blocks(pair, map_tiles)).reshape(2, -1)
    return pixels[0], np.nan_to_num(pixels[1])


@dataclass(frozen=True, eq=False, repr=False)
class _BandPairReader(Reader):
    """Imagery and flags with the validity of the imagery, because the flags' nodata may be a valid code."""

    imagery: Reader
    flags: Reader

    def read(self, window: Window) -> MaskedValues:
        values, valid = self.imagery.read(window)
        return np.concatenate([values, self.flags.read(window)[0]]), valid


@dataclass(frozen=True, eq=False, repr=False)
class _ValidityReader(Reader):
    """The validity of `source` as a single band."""

    source: Reader

    def read(self, window: Window) -> MaskedValues:
        valid = self.source.read(window)[1]
        return valid[None], valid
