"""Interpreting a stored raster: which bands are imagery, which pixels are valid, and how values are scaled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..base.feedback import Feedback
from ..base.limits import MAX_BANDS, check_limit
from ..i18n import tr
from .band_roles import identify_bands
from .block_sampling import TileMapper
from .file_reader import FileReader
from .flag_bands import find_cloud_flags, find_flag_band_indices
from .nodata_detection import mask_undeclared_nodata
from .products.descriptions import find_product
from .reader import Reader, select_items
from .scene import SceneMetadata
from .stored_raster import BandInfo, StoredRaster
from .views import apply_palette, mask_reader, rescale_reader

MODIS_SCALE_DIVISOR = 10_000  # MODIS vegetation indices declare this divisor as their scale


@dataclass(frozen=True)
class InterpretationOverrides:
    """User settings that replace the automatic detection of nodata and clouds. See `Imagery`."""

    keep_collar: bool = False
    nodata: float | None = None
    keep_clouds: bool = False
    clear_values: Sequence[int] = ()


def interpret_raster(
    raster: StoredRaster,
    band_indices: Sequence[int],
    overrides: InterpretationOverrides,
    map_tiles: TileMapper,
    feedback: Feedback,
) -> tuple[Reader, SceneMetadata]:
    """Return a float32 reader of a raster's imagery with nodata and clouds masked, and its metadata.

    Nodata, clouds and band roles are determined from the entire raster, whichever bands are selected.

    Parameters
    ----------
    band_indices : sequence of int
        Zero-based indices of the bands to read. If empty, all bands except alpha and flags are read.
    """
    check_band_count(len(band_indices or raster.bands))
    flag_indices = [index for index in find_flag_band_indices(raster, map_tiles) if index not in band_indices]
    imagery_indices = [index for index in range(len(raster.bands)) if index not in flag_indices]
    flag_names = select_items(raster.band_names, flag_indices)
    if flag_indices and not band_indices:
        feedback.note(tr("Excluded as alpha or quality flag bands: {bands}.", bands=", ".join(flag_names)))
    band_indices = list(band_indices or imagery_indices)
    metadata = SceneMetadata.from_raster(raster)
    bands, imagery = select_items(raster.bands, band_indices), raster.with_bands(imagery_indices)
    if len(bands) == 1 and (palette := bands[0].palette):
        colours = np.array([palette[entry][:3] for entry in range(len(palette))], np.float32).T.copy()
        reader = apply_palette(raster.reader.with_bands(band_indices), colours)
        return reader, replace(metadata, roles=identify_bands(reader.band_names).roles)

    imagery = _mask_saturation(imagery)
    if overrides.keep_collar and overrides.nodata is None:
        reader = imagery.reader
    else:
        reader = mask_undeclared_nodata(imagery, overrides.nodata, map_tiles, feedback)
    selection = [imagery_indices.index(index) for index in band_indices]  # indices within `imagery`
    scales, offsets = zip(*(resolve_band_scaling(band, raster.name, feedback) for band in bands))
    reader = unmasked_reader = rescale_reader(reader.with_bands(selection), scales, offsets)

    cloud_flags = []
    if not overrides.keep_clouds:
        cloud_flags = find_cloud_flags(
            raster, flag_indices, overrides.clear_values, map_tiles=map_tiles, feedback=feedback
        )
    for flag_band in cloud_flags:
        reader = mask_reader(reader, flag_band.reader, flag_band.is_clear)
    identity = identify_bands(imagery.band_names, [raster.name, *flag_names])
    return reader, replace(
        metadata,
        roles={role: selection.index(index) for role, index in identity.roles.items() if index in selection},
        sensor=metadata.sensor or identity.sensor,
        has_cloud_mask=metadata.has_cloud_mask or any(band.is_clear.masks_clouds for band in cloud_flags),
        unmasked_reader=unmasked_reader if cloud_flags else None,
        band_numbers=tuple(band.number for band in bands),
    )


def _mask_saturation(raster: StoredRaster) -> StoredRaster:
    """Treat the integers above the valid range of a reflectance product as nodata."""
    reader, product = raster.reader, find_product(" ".join([raster.name, *raster.band_names]))
    if not (
        product and product.is_reflectance and isinstance(reader, FileReader) and raster.dtype.kind in "iu"
    ):
        return raster
    nodata_ranges = tuple((*ranges, product.nodata_ranges[1]) for ranges in reader.nodata_ranges)
    return replace(raster, reader=replace(reader, nodata_ranges=nodata_ranges))


def check_band_count(count: int) -> None:
    """Raise TerraSiftError if `count` exceeds MAX_BANDS."""
    check_limit(count, MAX_BANDS, tr("bands"), tr("choose fewer with BANDS"))


def resolve_band_scaling(band: BandInfo, name: str, feedback: Feedback) -> tuple[float, float]:
    """Return a band's declared scale and offset, converting MODIS's divisor to a factor.

    `name` identifies the raster in the log.
    """
    if band.scale != MODIS_SCALE_DIVISOR or np.dtype(band.dtype).kind not in "iu":
        return band.scale, band.offset
    feedback.note(
        tr(
            "The scale of {name}, {scale}, is interpreted as a divisor, following the MODIS convention.",
            name=name,
            scale=MODIS_SCALE_DIVISOR,
        )
    )
    return 1 / MODIS_SCALE_DIVISOR, -band.offset / MODIS_SCALE_DIVISOR
