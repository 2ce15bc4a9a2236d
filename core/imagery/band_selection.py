"""Resolving the band names and numbers that a user specifies to band indices."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..legend import make_name_key
from .stored_raster import StoredRaster


def is_unnamed(band_name: str) -> bool:
    """Return whether `band_name` is a placeholder such as "Band 3"."""
    return re.fullmatch(r"band \d+", band_name.lower()) is not None


def find_band_indices(requested: Sequence[int | str], names: Sequence[str], raster_name: str) -> list[int]:
    """Return the zero-based indices of the `requested` bands.

    Parameters
    ----------
    requested : sequence of int or str
        One-based band numbers, or band names. A duplicated name refers to its first band.
    names : sequence of str
        Names of all bands.
    raster_name : str
        Identifies the raster in error messages.
    """
    indices_by_name = {make_name_key(name): index for index, name in reversed(list(enumerate(names)))}
    for band in requested:
        if isinstance(band, str) and make_name_key(band) not in indices_by_name:
            raise make_unknown_band_error(band, names)
        if not isinstance(band, str) and not 1 <= band <= len(names):
            raise TerraSiftError(
                tr(
                    "{name} has no band {band}; choose from 1 to {count}.",
                    name=raster_name,
                    band=band,
                    count=len(names),
                )
            )
    return [
        indices_by_name[make_name_key(band)] if isinstance(band, str) else int(band) - 1 for band in requested
    ]


def resolve_band_indices(requested: Sequence[int | str], raster: StoredRaster) -> list[int]:
    """Return the zero-based indices of the `requested` bands in a raster that may be a subset of its file.

    Numbers refer to the bands of the file.
    """
    subset_numbers: dict[int | str, int] = {band.number: index + 1 for index, band in enumerate(raster.bands)}
    bands = [subset_numbers.get(band, band) for band in requested]
    return find_band_indices(bands, raster.band_names, raster.name)


def make_unknown_band_error(band: object, names: Sequence[str]) -> TerraSiftError:
    """Return the error for a `band` that is not among `names`."""
    return TerraSiftError(
        tr('There is no band "{band}"; choose from: {names}.', band=band, names=", ".join(names[:30]))
    )
