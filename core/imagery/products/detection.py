"""Finding downloaded products and identifying their type."""

from __future__ import annotations

import re
from pathlib import Path

from ...base.errors import TerraSiftError
from ...base.feedback import SILENT
from ...i18n import tr
from . import landsat, sentinel1, sentinel2
from .product import OpticalProduct
from .product_files import ProductFiles, get_product_id, is_archive, make_damaged_metadata_error

_PARSERS_BY_PATTERN = {
    landsat.METADATA_PATTERN: landsat.read_landsat,
    sentinel2.METADATA_PATTERN: sentinel2.read_sentinel_2,
}


def read_product(files: ProductFiles) -> OpticalProduct:
    """Read the metadata of the only Landsat or Sentinel-2 product among `files`."""
    matches = [
        (name, parser)
        for pattern, parser in _PARSERS_BY_PATTERN.items()
        for name in files.find_files(pattern)
    ]
    if len(matches) != 1:
        raise TerraSiftError(
            tr(
                "{name} contains {count} Landsat or Sentinel-2 products; expected the directory or archive of "
                "one product, with its MTL.txt or MTD_MSIL2A.xml.",
                name=files.name,
                count=len(matches),
            )
        )
    [(metadata_name, parser)] = matches
    try:
        return parser(files, metadata_name)
    except (LookupError, ValueError, SyntaxError, ZeroDivisionError) as error:
        raise make_damaged_metadata_error(metadata_name) from error


def is_product(path: Path) -> bool:
    """Return whether `path` is the archive, directory or metadata file of a supported product."""
    if is_archive(path):
        files = ProductFiles(path, path, SILENT)
        return any(map(files.find_files, (*_PARSERS_BY_PATTERN, sentinel1.ANNOTATION_PATTERN)))
    if any((path.parent if path.name == "manifest.safe" else path).glob("**/annotation/s1?-??-grd-*.xml")):
        return True
    return any(map(_is_metadata_file, path.rglob("*") if path.is_dir() else [path])) and path.exists()


def find_products(directory: Path) -> list[Path]:
    """Return the metadata file or archive of each product under `directory`.

    An archive is omitted if its extracted product is also present.
    """
    paths = sorted(path for path in directory.rglob("*") if not path.name.startswith("."))
    metadata_paths = list(filter(_is_metadata_file, paths))
    extracted_ids = {
        get_product_id(name) for path in metadata_paths for name in path.relative_to(directory).parts
    }
    archives = [path for path in paths if is_archive(path) and get_product_id(path.name) not in extracted_ids]
    return [*metadata_paths, *archives]


def _is_metadata_file(path: Path) -> bool:
    return any(re.search(f"{pattern}$", path.name, re.IGNORECASE) for pattern in _PARSERS_BY_PATTERN)
