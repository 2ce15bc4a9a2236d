"""The files that belong to an output, and which of them contain the user's content."""

from __future__ import annotations

import filecmp
import os
from contextlib import suppress
from pathlib import Path

import rasterio

from ..base.checksums import is_generated_report, is_generated_style
from ..base.source_files import APPENDED_SUFFIXES, STYLE_SUFFIX, list_format_sidecars
from ..legend import Legend
from ..raster.gdal_errors import GDAL_ERRORS
from ..raster.mosaic import MOSAIC_SUFFIX, MOSAIC_TILE_GLOB, get_mosaic_directory
from ..raster.styles import is_generated_auxiliary_file

RASTER_SUFFIXES = (".tif", ".tiff", MOSAIC_SUFFIX)
# A mask, an attribute table and column types: TerraSift writes none, and none can be derived from the dataset.
_USER_SUFFIXES = (".msk", ".vat.dbf", ".vat.cpg", ".csvt")


def list_output_paths(destination: Path) -> list[Path]:
    """List `destination`, and the paths of the files that GDAL or QGIS would read with it, existing or not."""
    paths = [destination, *list_format_sidecars(destination)]
    paths += [destination.with_name(destination.name + suffix) for suffix in APPENDED_SUFFIXES]
    if destination.suffix.lower() in RASTER_SUFFIXES:
        paths.append(destination.with_suffix(STYLE_SUFFIX))
    if destination.suffix.lower() == MOSAIC_SUFFIX:
        for tile in sorted(get_mosaic_directory(destination).glob(MOSAIC_TILE_GLOB)):
            paths += [tile, *(tile.with_name(tile.name + suffix) for suffix in APPENDED_SUFFIXES)]
    return paths


def is_user_sidecar(path: Path, destination: Path) -> bool:
    """Return whether an existing sidecar of `destination` contains anything that TerraSift did not write.

    The parts of a multi-file dataset, and its overviews and indexes, go with that dataset. Without it they
    belong to something else, as a .dbf may.
    """
    name = path.name.lower()
    if name.endswith(STYLE_SUFFIX):
        return not is_generated_style(path)
    if name.endswith(".aux.xml"):
        tags, band_names = _read_metadata(destination)
        return not is_generated_auxiliary_file(path, Legend.from_tags(tags), band_names)
    is_mosaic_tile = path.parent != destination.parent and path.match(MOSAIC_TILE_GLOB)
    return name.endswith(_USER_SUFFIXES) or not (is_mosaic_tile or os.path.isfile(destination))


def is_generated_file(path: Path) -> bool:
    """Return whether a file is an unedited report, or a raster whose tags say that TerraSift chose its name."""
    if path.suffix.lower() == ".html":
        return is_generated_report(path)
    tags, _ = _read_metadata(path)
    return any(key.startswith("TERRASIFT_") and value == path.name for key, value in tags.items())


def has_same_content(path: Path, other: Path | None) -> bool:
    """Return whether replacing `path` by `other` would change no byte."""
    return other is not None and filecmp.cmp(path, other, shallow=False)


def _read_metadata(path: Path) -> tuple[dict[str, str], tuple[str, ...] | None]:
    """Return the tags and band descriptions inside a raster file; no tags and None if it cannot be read."""
    if path.suffix.lower() in RASTER_SUFFIXES and os.path.isfile(path):
        with suppress(*GDAL_ERRORS), rasterio.Env(GDAL_PAM_ENABLED="NO"), rasterio.open(path) as dataset:
            return dict(dataset.tags()), dataset.descriptions
    return {}, None
