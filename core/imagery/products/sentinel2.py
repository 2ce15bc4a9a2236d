"""Metadata of Sentinel-2 products in the SAFE format: Level 2A or 1C."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from ..cloud_flags import SCL, ZERO_IS_CLEAR
from ..scene import SURFACE, TOP_OF_ATMOSPHERE
from .product import OpticalProduct, ProductBand
from .product_files import ProductFiles, make_damaged_metadata_error

METADATA_PATTERN = r"MTD_MSIL(?:2A|1C)\.xml"
_BAND_IDS = {"B02": "1", "B03": "2", "B04": "3", "B08": "7", "B11": "11", "B12": "12"}


def read_sentinel_2(files: ProductFiles, metadata_name: str) -> OpticalProduct:
    """Read a product's MTD_MSIL2A.xml or MTD_MSIL1C.xml, selecting each band at its finest resolution."""
    root = files.read_xml(metadata_name)
    directory_pattern = re.escape(metadata_name.rpartition("/")[0])

    def require_text(*tags: str) -> str:
        for tag in tags:
            for element in root.iterfind(f".//{{*}}{tag}"):
                return element.text or ""
        raise LookupError(f"none of the elements {tags} exists")

    def require_image(band: str) -> str:
        # The names are sorted, so the finest resolution is first.
        pattern = rf"^{directory_pattern}.*IMG_DATA/.*_{band}(?:_\d0m)?\.(?:jp2|tiff?)"
        return files.require_file(pattern, band)

    quantification = float(
        require_text("BOA_QUANTIFICATION_VALUE", "L2A_BOA_QUANTIFICATION_VALUE", "QUANTIFICATION_VALUE")
    )
    # Products before processing baseline 04.00 have no offsets.
    offsets = {
        element.get("band_id"): float(element.text or "")
        for tag in ("BOA_ADD_OFFSET", "RADIO_ADD_OFFSET")
        for element in root.iterfind(f".//{{*}}{tag}")
    }
    bands = [
        ProductBand(
            file=require_image(band),
            scale=1 / quantification,
            offset=(offsets[band_id] if offsets else 0) / quantification,
        )
        for band, band_id in _BAND_IDS.items()
    ]
    sensor = next((element.text for element in root.iterfind(".//{*}SPACECRAFT_NAME")), None) or "Sentinel-2"
    date = require_text("PRODUCT_START_TIME")[:10]
    if metadata_name.upper().endswith("2A.XML"):
        return OpticalProduct(sensor, date, SURFACE, bands, flags_file=require_image("SCL"), flag_scheme=SCL)
    # The raster mask has one band each for cloud, cirrus and snow. Before baseline 04.00, the mask is GML.
    raster_masks = files.find_files(rf"^{directory_pattern}.*MSK_CLASSI_B00\.(?:jp2|tiff?)")
    vector_masks = files.find_files(rf"^{directory_pattern}.*MSK_CLOUDS_B00\.gml")
    flags_file = next(iter([*raster_masks, *vector_masks]), None)
    return OpticalProduct(
        sensor, date, TOP_OF_ATMOSPHERE, bands, flags_file=flags_file, flag_scheme=ZERO_IS_CLEAR
    )


def read_cloud_polygons(file: Path) -> list[dict[str, object]]:
    """Read MSK_CLOUDS_B00.gml as GeoJSON-like features, in the CRS of the product's tile."""
    from xml.etree.ElementTree import ParseError, parse  # nosec B405

    try:
        polygons = [
            [
                np.array((ring.text or "").split(), float).reshape(-1, int(ring.get("srsDimension", 2)))
                for ring in polygon.iterfind(".//{*}posList")
            ]
            for polygon in parse(file).iterfind(".//{*}Polygon")  # nosec B314
        ]
    except (ParseError, ValueError) as error:
        raise make_damaged_metadata_error(file.name) from error
    return [{"geometry": {"type": "Polygon", "coordinates": rings}} for rings in polygons]
